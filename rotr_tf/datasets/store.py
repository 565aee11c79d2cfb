"""The prepared store: scenes as vectors in shards, and a manifest that is written last."""

import dataclasses
import hashlib
import importlib.metadata
import itertools
from collections.abc import Sequence
from pathlib import Path

import msgspec

from drivecore import bad_files, storage
from drivecore.errors import InputError
from drivecore.formats.common.folders import STORE_MANIFEST as MANIFEST
from drivecore.formats.common.guards import reading
from drivecore.formats.sources import Source, find_sources
from drivecore.formats.tracks import native
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import Scene
from rotr_tf.datasets import cache
from rotr_tf.datasets.catalogue import Entry
from rotr_tf.datasets.sharding import SHARD_PATTERN, ShardSizes, shard_path, write_shards

FORMAT_VERSION = 1

# See `ShardSizes`. Training holds a fixed number of shards, so these bound its memory.
SHARD_POINTS = 400_000
SHARD_SCENES = 200
JOB_BYTES = 16_000_000


@dataclasses.dataclass(frozen=True)
class Store:
    """A prepared dataset.

    Attributes:
        path: Its folder.
        sources: Fingerprint of the files and options that it was made from.
        entries: Its scenes, in the order of the shards.
        bad_files: What could not be read, each with the cause.
        files: How many files were tried.
    """

    path: Path
    sources: str
    entries: tuple[Entry, ...]
    bad_files: tuple[str, ...]
    files: int

    def read_shard(self, shard: int) -> list[Scene]:
        """Returns the scenes of one shard."""
        try:
            return native.read_scenes(shard_path(self.path, shard))
        except InputError as error:
            advice = "delete this file, and preparing the data makes it again"
            raise InputError(error.path, f"{error.cause}; {advice}") from error


@dataclasses.dataclass(frozen=True)
class _Version:
    format_version: int


@dataclasses.dataclass(frozen=True)
class _Manifest(_Version):
    sources: str
    entries: tuple[Entry, ...]
    bad_files: tuple[str, ...]
    files: int


def open_store(data: str | Path, options: CsvOptions | None = None) -> Store:
    """Opens a prepared store; anything else is prepared first, in a cache that runs share.

    The cache is `$ROTR_CACHE`, else the user's cache folder. It may be deleted between runs.
    """
    path = Path(data).expanduser()
    if (path / MANIFEST).is_file():
        return _read_manifest(path)
    options = options or CsvOptions()
    sources = find_sources(path, options)
    fingerprint = _fingerprint(sources, options)
    folder = cache.folder_for(path, options) / fingerprint
    with storage.sole_writer(folder.parent, wait=True):
        if not (folder / MANIFEST).exists():
            cache.prune(folder)
        store = _prepare(path, sources, options, folder, fingerprint)
        cache.lease(folder, store)
    return store


def prepare(
    data: str | Path,
    out: str | Path,
    options: CsvOptions | None = None,
    *,
    workers: int | None = None,
) -> Store:
    """Converts a dataset into a store in the folder `out`, or finishes doing so.

    Args:
        data: Recordings.
        out: A new folder, or that of an earlier call.
        options: For plain CSV files.
        workers: The most processes to use; by default all cores. The store does not depend on it.
    """
    folder = Path(out)
    ours = (".*", MANIFEST, SHARD_PATTERN)
    if any(not any(map(path.match, ours)) for path in folder.glob("*")):
        raise InputError(out, "holds other files; a store needs a folder of its own")
    if Path(data).resolve().is_relative_to(folder.resolve()):
        raise InputError(out, "holds the data itself; a store needs a folder of its own")
    options = options or CsvOptions()
    found = find_sources(data, options)
    sources = [source for source in found if source.path.parent.resolve() != folder.resolve()]
    return _prepare(data, sources, options, folder, _fingerprint(sources, options), workers)


def _prepare(
    data: str | Path,
    sources: Sequence[Source],
    options: CsvOptions,
    folder: Path,
    fingerprint: str,
    workers: int | None = None,
) -> Store:
    with storage.sole_writer(folder, wait=True):
        if (folder / MANIFEST).exists():
            store = _read_manifest(folder)
            if store.sources != fingerprint:
                raise InputError(folder, "holds a store of other data; choose another folder")
            if all(shard_path(folder, n).exists() for n in range(store.entries[-1].shard + 1)):
                return store
            (folder / MANIFEST).unlink()
        sizes = ShardSizes(SHARD_POINTS, SHARD_SCENES, JOB_BYTES)
        entries, errors = write_shards(sources, options, folder, fingerprint, sizes, workers)
        if not entries:
            raise bad_files.nothing_usable(data, errors)
        fields = fingerprint, tuple(entries), tuple(map(str, errors)), len(sources)
        with storage.writing(folder / MANIFEST) as file:
            file.write(msgspec.json.encode(_Manifest(FORMAT_VERSION, *fields)))
        return Store(folder, *fields)


def _read_manifest(folder: Path) -> Store:
    """Decodes straight into entries: as dictionaries they would take five times the memory."""
    path = folder / MANIFEST
    with reading(path):
        content = path.read_bytes()
        try:
            version = msgspec.json.decode(content, type=_Version).format_version
            storage.require_version(path, version, FORMAT_VERSION)
            found = msgspec.json.decode(content, type=_Manifest)
        except msgspec.DecodeError as error:
            raise ValueError(f"is damaged ({error}); delete it and prepare again") from error
        shards = [shard for shard, _ in itertools.groupby(e.shard for e in found.entries)]
        if not shards or shards != list(range(len(shards))):
            raise ValueError("is damaged (shards out of order); delete it and prepare again")
    return Store(folder, found.sources, found.entries, found.bad_files, found.files)


def _fingerprint(sources: Sequence[Source], options: CsvOptions) -> str:
    release = importlib.metadata.version("rotr-tf")
    digest = hashlib.blake2b(ascii((release, FORMAT_VERSION, options)).encode(), digest_size=12)
    for source in sources:
        for path in source.files:
            digest.update(ascii((str(path.absolute()), source.split, _state(path))).encode())
    return digest.hexdigest()


def _state(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()  # A broken link, say, which is a bad file like any other.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
