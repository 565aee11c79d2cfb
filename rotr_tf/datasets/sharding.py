"""Converts recordings into shards, on all cores and resumably.

The files are dealt into jobs by their sizes alone, and no shard spans two jobs. So the shards are
the same whoever does which job, and a job that is done stays done.
"""

import dataclasses
import functools
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from tqdm import tqdm

from drivecore import parallel, storage
from drivecore.accounts import Account
from drivecore.errors import InputError
from drivecore.formats.sources import Container, Source
from drivecore.formats.tracks import native
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import Scene
from rotr_tf.datasets.catalogue import Entry, catalogue

SHARD_PATTERN = f"shard-*{native.SUFFIX}"

_STAGING = ".unfinished-"  # Hidden, so that half a store is never taken for a folder of scenes.
_OPENING_BYTES = 10_000  # Opening a file takes as long as reading this much.
_BYTES_AT_ONCE = 1_000_000_000  # Of files that workers parse whole, at three times their size.


@dataclasses.dataclass(frozen=True)
class ShardSizes:
    """How a dataset is cut up.

    Attributes:
        points: A shard is closed once it holds this many track rows and map points,
        scenes: or this many scenes.
        job_bytes: A job is closed once its files are this large.
    """

    points: int
    scenes: int
    job_bytes: int


@dataclasses.dataclass(frozen=True)
class _Job:
    stem: Path
    sources: Sequence[Source]

    @property
    def record(self) -> Path:
        return self.stem.with_suffix(".json")

    def part(self, number: int) -> Path:
        return self.stem.with_suffix(f".{number}{native.SUFFIX}")


@dataclasses.dataclass(frozen=True)
class _Done:
    parts: int
    entries: list[Entry]  # Their shards count within the job.
    errors: list[tuple[str, str]]
    account: Account


def shard_path(folder: Path, shard: int) -> Path:
    """Returns the file of a shard."""
    return folder / SHARD_PATTERN.replace("*", f"{shard:05d}")


def write_shards(
    sources: Sequence[Source],
    options: CsvOptions,
    folder: Path,
    fingerprint: str,
    sizes: ShardSizes,
    workers: int | None,
) -> tuple[list[Entry], list[InputError], Account]:
    """Fills a folder whose lock is held. Returns its scenes, the bad files, and the account.

    Args:
        sources: The files.
        options: How to read tables, and the map.
        folder: Its earlier shards are replaced.
        fingerprint: Jobs that an interrupted call did with the same one are kept.
        sizes: Of shards and jobs.
        workers: The most processes to use; by default all cores.
    """
    staging = folder / f"{_STAGING}{fingerprint}"
    for other in set(folder.glob(f"{_STAGING}*")) - {staging}:
        shutil.rmtree(other)
    staging.mkdir(exist_ok=True)
    groups = _groups(sources, sizes.job_bytes)
    jobs = [_Job(staging / str(number), group) for number, group in enumerate(groups)]
    left = [job for job in jobs if not _is_done(job)]
    files_left = sum(len(job.sources) for job in left)
    work = functools.partial(_run, options=options, sizes=sizes)
    with tqdm(
        desc="Preparing",
        total=len(sources),
        initial=len(sources) - files_left,
        unit="file",
        disable=None,
    ) as bar:
        for files in parallel.process_map(work, left, workers, _most_workers(sources)):
            bar.update(files)
    gathered = _gather(jobs, folder)
    shutil.rmtree(staging)
    return gathered


def _groups(sources: Sequence[Source], job_bytes: int) -> Iterator[Sequence[Source]]:
    first = total = 0
    for end, source in enumerate(sources, 1):
        total += _OPENING_BYTES + sum(map(_size, source.files))
        if total >= job_bytes or end == len(sources):
            yield sources[first:end]
            first, total = end, 0


def _most_workers(sources: Sequence[Source]) -> int:
    whole = (_size(one.path) for one in sources if one.container is not Container.TFRECORD)
    return max(1, _BYTES_AT_ONCE // (1 + max(whole, default=0)))


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # Reading it will say what is wrong.


def _run(job: _Job, options: CsvOptions, sizes: ShardSizes) -> int:
    """Writes a job's shards and then its record, and returns how many files it had."""
    entries, errors, account = [], [], Account()
    waiting: list[Scene] = []
    part = points = 0
    for source in job.sources:
        try:
            for scene in source.read(options, account):
                if points >= sizes.points or len(waiting) >= sizes.scenes:
                    native.write_scenes(job.part(part), waiting)
                    part, points, waiting = part + 1, 0, []
                if not waiting or scene.road_map is not waiting[-1].road_map:
                    points += len(scene.road_map.xy)
                points += len(scene.tracks.xy)
                waiting.append(scene)
                entries.append(catalogue(scene, part, source.split, str(source.path)))
        except InputError as error:
            errors.append((error.path, error.cause))
    if waiting:
        native.write_scenes(job.part(part), waiting)
    with storage.writing(job.record, vouched=True) as file:
        file.write(msgspec.json.encode(_Done(part + bool(waiting), entries, errors, account)))
    return len(job.sources)


def _read_record(job: _Job) -> _Done:
    return msgspec.json.decode(job.record.read_bytes(), type=_Done)


def _is_done(job: _Job) -> bool:
    try:
        return all(job.part(number).exists() for number in range(_read_record(job).parts))
    except (FileNotFoundError, msgspec.DecodeError):
        return False


def _gather(jobs: Sequence[_Job], folder: Path) -> tuple[list[Entry], list[InputError], Account]:
    """Numbers the shards of all jobs through, and moves them into place."""
    entries: list[Entry] = []
    errors: list[InputError] = []
    parts: list[Path] = []
    account = Account()
    for job in jobs:
        done = _read_record(job)
        entries += [dataclasses.replace(e, shard=len(parts) + e.shard) for e in done.entries]
        errors += [InputError(*error) for error in done.errors]
        account.add(done.account)
        parts += map(job.part, range(done.parts))
    for earlier in folder.glob(SHARD_PATTERN):
        earlier.unlink()
    for shard, part in enumerate(parts):
        part.replace(shard_path(folder, shard))
    return entries, errors, account
