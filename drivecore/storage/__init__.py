"""Whole-or-nothing writes to local or bucket paths, which never replace what we did not write.

Every write checks that. A job calls `claim` first, so that it is refused before its work starts.
"""

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import filelock
import fsspec
from upath import UPath

from drivecore.errors import InputError
from drivecore.storage.signatures import SEALED, is_ours, sealed

PathLike = str | Path | UPath

_PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]{32}\.partial")
_WITHOUT_BUCKETS = ("", "file", "local", "memory")


def resolve(path: PathLike) -> UPath:
    """Returns a local or bucket path, or says which package its file system needs."""
    try:
        resolved = UPath(path)
        fsspec.get_filesystem_class(resolved.protocol)
    except (ImportError, ValueError) as error:
        raise InputError(path, str(error)) from error
    return resolved


def claim(folder: PathLike, names: Iterable[str] = ()) -> None:
    """Checks that a job may write files into a folder, and clears what killed writers left there.

    Args:
        folder: Need not exist, and is not made.
        names: Paths below it of all that the job may write or delete.

    Raises:
        InputError: If one of them is not ours, or the folder is a file or in a missing bucket.
    """
    root = resolve(folder)
    _require_bucket(root)
    paths = [root / name for name in names]
    folders = {root, *(path.parent for path in paths)}
    for one in folders:
        if one.is_file():
            raise InputError(one, "is a file, and results need a folder")
    for path in paths:
        require_ours(path)
    for one in folders:
        _clear_partial_files(one)


def require_ours(path: PathLike) -> None:
    """Refuses a path at which there is something that we did not write."""
    if (target := resolve(path)).exists() and not is_ours(target):
        cause = "was not written by rotr-tf, or has been edited, so it stays"
        raise InputError(path, f"{cause}; move it or write elsewhere")


def discard(path: PathLike) -> None:
    """Deletes an earlier result, if there is one. Anyone else's file stays."""
    if is_ours(target := resolve(path)):
        target.unlink(missing_ok=True)


def make_folder(path: PathLike) -> None:
    """Makes a folder and its parents, but never a bucket."""
    _require_bucket(folder := resolve(path))
    folder.mkdir(parents=True, exist_ok=True)


@contextlib.contextmanager
def writing(path: PathLike, *, vouched: bool = False) -> Iterator[IO[bytes]]:
    """Yields a binary file that takes the name `path` only once it is complete.

    Args:
        path: May be an empty file, or one that `signatures.is_ours` knows.
        vouched: Whether the caller knows in another way that it is ours, as in a cache.
    """
    target = resolve(path)
    if not vouched and target.exists() and (target.is_dir() or target.stat().st_size):
        require_ours(target)
    make_folder(target.parent)
    partial = _partial_name(target)
    try:
        with partial.open("wb") as file:
            _take_lock(partial, file)
            yield file
            if isinstance(partial, Path):
                file.flush()
                os.fsync(file.fileno())
        if isinstance(partial, Path):
            partial.replace(str(target))
        else:
            partial.rename(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):  # A full disk names no file.
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def writing_folder(path: PathLike, own_files: Sequence[str]) -> Iterator[Path]:
    """Yields an empty local folder, whose content appears under `path` once it is complete.

    Args:
        path: Where it goes. A bucket has no renaming of folders, so it gets them file by file.
        own_files: Relative paths of all that the caller writes, first one that `is_ours` knows,
            and last the one that completes it. A folder that holds the first and nothing but these
            is replaced. Any other must be empty.
    """
    _require_bucket(target := resolve(path))
    found = {file.path for file in (target, *target.rglob("*")) if file.is_file()}
    own = [(target / name).path for name in own_files]
    if found and not (is_ours(target / own_files[0]) and found <= set(own)):
        raise InputError(path, "holds other files already; name a new folder")
    if not isinstance(target, Path):
        with tempfile.TemporaryDirectory() as staging:
            yield Path(staging)
            for name in reversed(own_files):
                (target / name).unlink(missing_ok=True)
            for name in own_files:
                with writing(target / name) as file:
                    file.write(Path(staging, name).read_bytes())
        return
    final = Path(target).resolve()
    partial, old = _partial_name(final), _partial_name(final)
    partial.mkdir(parents=True)
    try:
        yield partial
        if final.exists():
            final.rename(old)
        partial.rename(final)
    finally:
        if old.exists() and not final.exists():
            old.rename(final)
        for leftover in (partial, old):
            shutil.rmtree(leftover, ignore_errors=True)
    for leftover in final.parent.glob(".*.partial"):  # Of a writer that was killed.
        if (name_of := _PARTIAL.fullmatch(leftover.name)) and name_of[1] == final.name:
            shutil.rmtree(leftover, ignore_errors=True)


def write_text(path: PathLike, text: str) -> None:
    """Writes UTF-8 text. Markdown and maps end in a comment by which they are known to be ours."""
    with writing(path) as file:
        file.write(sealed(text.encode()) if str(path).endswith(SEALED) else text.encode())


def write_json(path: PathLike, content: Any) -> None:
    """Writes strict, indented JSON."""
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def read_versioned(path: PathLike, version: int) -> dict[str, Any]:
    """Reads a JSON object of ours, whose `format_version` must be at most `version`."""
    try:
        content = json.loads(UPath(path).read_bytes())
        require_version(path, content["format_version"], version)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror or 'no such file'}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(path, "is damaged, or was not written by rotr-tf") from error
    return dict(content)


def require_version(path: PathLike, found: int, version: int) -> None:
    """Refuses a stored format from a later release."""
    if found > version:
        cause = f"has format version {found}, and this release reads up to {version}"
        raise InputError(path, f"{cause}; upgrade rotr-tf")


@contextlib.contextmanager
def sole_writer(folder: PathLike, *, wait: bool = False) -> Iterator[Callable[[], None]]:
    """Keeps other processes out of a folder, and clears what killed writers left.

    The operating system holds a local folder's lock, so it ends with its process. If another
    process has it, that is an error unless `wait` is set. Buckets have no locks: there the latest
    writer takes over, and the one before finds out by calling the function that is yielded.
    """
    make_folder(root := resolve(folder))
    lock, token = root / ".lock", uuid.uuid4().hex
    with contextlib.suppress(FileNotFoundError, PermissionError):
        if not re.fullmatch(rb"[0-9a-f]*\s*", lock.read_bytes()):
            require_ours(lock)

    def require_ownership() -> None:
        if not isinstance(root, Path) and lock.read_text() != token:
            raise InputError(folder, "another run has taken it over")

    with contextlib.ExitStack() as stack:
        if isinstance(root, Path):
            try:
                stack.enter_context(filelock.FileLock(str(lock), blocking=wait))
            except filelock.Timeout as error:
                raise InputError(folder, "another run is writing here") from error
        else:
            lock.write_text(token)
        _clear_partial_files(root, (".*.partial", "*/.*.partial"))
        yield require_ownership


def _require_bucket(path: UPath) -> None:
    """Asked for a folder's parents, gcsfs and s3fs would create the bucket too."""
    if path.protocol in _WITHOUT_BUCKETS or not (bucket := re.match(r"/*[^/]+", path.path)):
        return
    if not path.fs.exists(bucket[0]):
        raise InputError(
            path, f"the bucket {bucket[0].lstrip('/')} does not exist; create it first"
        )


def _clear_partial_files(folder: UPath, patterns: Sequence[str] = (".*.partial",)) -> None:
    """Spares the files that other processes are still writing."""
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        if _PARTIAL.fullmatch(path.name):
            with contextlib.suppress(OSError):
                with path.open("rb") as file:
                    abandoned = _take_lock(path, file)
                if abandoned:
                    path.unlink()


def _take_lock(path: UPath, file: IO[bytes]) -> bool:
    """Locks a local file until it is closed. Returns False if its writer has done so already."""
    if sys.platform == "win32" or not isinstance(path, Path):  # Windows deletes no open file.
        return True
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Some network file systems have no locks.
        return not isinstance(error, BlockingIOError)
    return True


def _partial_name[AnyPath: (Path, UPath)](path: AnyPath) -> AnyPath:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
