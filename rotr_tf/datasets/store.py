"""The prepared store: scenes as vectors in shards, and a manifest that is written last."""

import dataclasses
import hashlib
import importlib.metadata
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
import platformdirs
from tqdm import tqdm

from drivecore import storage
from drivecore.errors import InputError
from drivecore.formats import native
from drivecore.formats.csv_options import CsvOptions
from drivecore.formats.folders import STORE_MANIFEST as MANIFEST
from drivecore.formats.sources import Source, find_sources
from drivecore.scene import Scene
from rotr_tf.datasets.catalogue import Entry, catalogue

FORMAT_VERSION = 1
SHARD_POINTS = 400_000
"""A shard is closed once it holds this many track rows and map points."""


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
        return native.read_scenes(_shard_path(self.path, shard))


def open_store(data: str | Path, options: CsvOptions | None = None) -> Store:
    """Opens a prepared store; anything else is prepared first, in a cache that runs share.

    The cache is `$ROTR_CACHE`, else the user's cache folder. It may be deleted between runs.
    """
    if Path(data, MANIFEST).is_file():
        return _read_manifest(Path(data))
    sources, options = find_sources(data), options or CsvOptions()
    cache = Path(os.environ.get("ROTR_CACHE") or platformdirs.user_cache_dir("rotr-tf"))
    fingerprint = _fingerprint(sources, options)
    return _prepare(sources, options, cache / fingerprint, fingerprint)


def prepare(data: str | Path, out: str | Path, options: CsvOptions | None = None) -> Store:
    """Converts a dataset into a store in the folder `out`, unless that is already done."""
    folder = Path(out)
    ours = (".*", MANIFEST, f"shard-*{native.SUFFIX}")
    if any(not any(map(path.match, ours)) for path in folder.glob("*")):
        raise InputError(out, "holds other files; a store needs a folder of its own")
    if Path(data).resolve().is_relative_to(folder.resolve()):
        raise InputError(out, "holds the data itself; a store needs a folder of its own")
    sources = [s for s in find_sources(data) if s.path.resolve().parent != folder.resolve()]
    options = options or CsvOptions()
    return _prepare(sources, options, folder, _fingerprint(sources, options))


def _prepare(
    sources: Sequence[Source], options: CsvOptions, folder: Path, fingerprint: str
) -> Store:
    with storage.sole_writer(folder, wait=True):
        if (folder / MANIFEST).exists():
            store = _read_manifest(folder)
            if store.sources != fingerprint:
                raise InputError(folder, "holds a store of other data; choose another folder")
            if all(_shard_path(folder, n).exists() for n in range(store.entries[-1].shard + 1)):
                return store
        entries, bad_files = _write_shards(sources, options, folder)
        store = Store(folder, fingerprint, tuple(entries), tuple(bad_files), len(sources))
        fields = {name: value for name, value in vars(store).items() if name != "path"}
        with storage.writing(folder / MANIFEST) as file:
            file.write(msgspec.json.encode({"format_version": FORMAT_VERSION, **fields}))
        return store


def _write_shards(
    sources: Sequence[Source], options: CsvOptions, folder: Path
) -> tuple[list[Entry], list[str]]:
    entries: list[Entry] = []
    errors: list[InputError] = []
    waiting: list[Scene] = []
    shard = points = 0
    for source in tqdm(sources, "Preparing", unit="file", disable=None):
        try:
            for scene in source.read(options):
                if points >= SHARD_POINTS:
                    native.write_scenes(_shard_path(folder, shard), waiting)
                    shard, points, waiting = shard + 1, 0, []
                if not waiting or scene.road_map is not waiting[-1].road_map:
                    points += len(scene.road_map.xy)
                points += len(scene.tracks.xy)
                waiting.append(scene)
                entries.append(catalogue(scene, shard, source.split))
        except InputError as error:
            errors.append(error)
    if not waiting:
        raise errors[0] if errors else InputError(sources[0].path, "holds no scene")
    native.write_scenes(_shard_path(folder, shard), waiting)
    return entries, [str(error) for error in errors]


def _read_manifest(folder: Path) -> Store:
    fields = storage.read_versioned(folder / MANIFEST, FORMAT_VERSION)
    try:
        entries = msgspec.convert(fields["entries"], tuple[Entry, ...])
        return Store(
            folder, fields["sources"], entries, tuple(fields["bad_files"]), fields["files"]
        )
    except (msgspec.ValidationError, KeyError) as error:
        raise InputError(folder / MANIFEST, f"is damaged ({error})") from error


def _fingerprint(sources: Sequence[Source], options: CsvOptions) -> str:
    digest = hashlib.blake2b(
        repr((importlib.metadata.version("rotr-tf"), FORMAT_VERSION, options)).encode(),
        digest_size=12,
    )
    for source in sources:
        for path in source.files:
            stat = path.stat()
            facts = (
                str(path.absolute()),
                source.split,
                stat.st_size,
                stat.st_mtime_ns,
                stat.st_ctime_ns,
            )
            digest.update(repr(facts).encode())
    return digest.hexdigest()


def _shard_path(folder: Path, shard: int) -> Path:
    return folder / f"shard-{shard:05d}{native.SUFFIX}"
