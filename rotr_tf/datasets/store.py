"""The prepared store: scenes as vectors in shards, and a manifest that is written last."""

import dataclasses
import hashlib
import importlib.metadata
import itertools
import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from drivecore import bad_files, storage
from drivecore.accounts import Account
from drivecore.errors import InputError
from drivecore.formats.common.folders import STORE_MANIFEST as MANIFEST
from drivecore.formats.common.guards import reading
from drivecore.formats.scene_reader import list_sources, name_of
from drivecore.formats.sources import Source, find_sources
from drivecore.formats.tracks import native
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import Scene
from rotr_tf.datasets import cache
from rotr_tf.datasets.catalogue import Entry
from rotr_tf.datasets.sharding import SHARD_PATTERN, ShardSizes, shard_path, write_shards

FORMAT_VERSION = 2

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
        account: What was read, repaired, dropped and passed over. Version 1 did not record it.
        flags: The options that it was read with, as `--name=value`.
    """

    path: Path
    sources: str
    entries: tuple[Entry, ...]
    bad_files: tuple[str, ...]
    files: int
    account: Account = dataclasses.field(default_factory=Account)
    flags: tuple[str, ...] = ()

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
    account: Account = dataclasses.field(default_factory=Account)
    flags: tuple[str, ...] = ()


def open_store(data: Any, options: CsvOptions | None = None) -> Store:
    """Opens a prepared store. Anything else that `SceneReader` takes is prepared first.

    The store of a path is kept in a cache that runs share: `$ROTR_CACHE`, else the user's cache
    folder. It may be deleted between runs.
    """
    options = options or CsvOptions()
    if not isinstance(data, str | os.PathLike):
        return _temporary(data, options)
    path = Path(data).expanduser()
    if (path / MANIFEST).is_file():
        store = _read_manifest(path)
        if unheeded := [flag for flag in _flags(options) if flag not in store.flags]:
            cause = f"was prepared without {', '.join(unheeded)}"
            raise InputError(path, f"{cause}; leave that out, or prepare the recordings with it")
        return store
    # What is passed over is no part of the fingerprint, so it is accounted for anew each time.
    sources = find_sources(path, options, account := Account())
    fingerprint = _fingerprint(sources, options)
    folder = cache.folder_for(path, options) / fingerprint
    with storage.sole_writer(folder.parent, wait=True):
        if not (folder / MANIFEST).exists():
            cache.prune(folder)
        store = _prepare(path, sources, Account(), options, folder, fingerprint)
        store.account.add(account)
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
        options: How to read tables, and the map.
        workers: The most processes to use; by default all cores. The store does not depend on it.
    """
    folder = Path(out)
    ours = (".*", MANIFEST, SHARD_PATTERN)
    if any(not any(map(path.match, ours)) for path in folder.glob("*")):
        raise InputError(out, "holds other files; a store needs a folder of its own")
    if Path(data).resolve().is_relative_to(folder.resolve()):
        raise InputError(out, "holds the data itself; a store needs a folder of its own")
    if not (folder / MANIFEST).exists():
        storage.claim(folder, [path.name for path in folder.glob(SHARD_PATTERN)])
    options, passed = options or CsvOptions(), Account()
    found = find_sources(data, options, passed)
    sources = [source for source in found if source.path.parent.resolve() != folder.resolve()]
    store = _prepare(
        data, sources, passed, options, folder, _fingerprint(sources, options), workers
    )
    store.account.log()
    return store


def _temporary(data: Any, options: CsvOptions) -> Store:
    """Prepares data that has no path to be known by, for as long as the store is in use."""
    sources = list_sources(data, options, passed := Account())
    folder = Path(tempfile.mkdtemp(prefix="rotr-store-"))
    try:
        store = _prepare(name_of(data, sources), sources, passed, options, folder, "", workers=1)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(store, shutil.rmtree, folder, ignore_errors=True)
    return store


def _prepare(
    data: str | Path,
    sources: Sequence[Source],
    passed_over: Account,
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
        entries, errors, account = write_shards(
            sources, options, folder, fingerprint, sizes, workers
        )
        if not entries:
            raise bad_files.nothing_usable(data, errors)
        account.add(passed_over)
        causes = tuple(map(str, errors))
        fields = fingerprint, tuple(entries), causes, len(sources), account, _flags(options)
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
    return Store(
        folder,
        found.sources,
        found.entries,
        found.bad_files,
        found.files,
        found.account,
        found.flags,
    )


def _flags(options: CsvOptions) -> tuple[str, ...]:
    return tuple(ascii(f"--{name}={value}")[1:-1] for name, value in options.given().items())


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
