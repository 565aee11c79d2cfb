"""Whole-or-nothing writes, to local or bucket paths."""

import contextlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

import filelock
import fsspec
from upath import UPath

from drivecore.errors import InputError

PathLike = str | Path | UPath
AnyPath = TypeVar("AnyPath", Path, UPath)


def resolve(path: PathLike) -> UPath:
    """Returns a local or bucket path, or says which package its file system needs."""
    try:
        resolved = UPath(path)
        fsspec.get_filesystem_class(resolved.protocol)
    except (ImportError, ValueError) as error:
        raise InputError(path, str(error)) from error
    return resolved


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """Yields a binary file that takes the name `path` only once it is complete."""
    target = resolve(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_name(target)
    try:
        with partial.open("wb") as file:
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
        own_files: Relative paths of all that the caller writes, first one that nobody else would,
            and last the one that completes it. A folder that holds the first and nothing but these
            is replaced. Any other must be empty.
    """
    target = resolve(path)
    found = {file.path for file in (target, *target.rglob("*")) if file.is_file()}
    own = [(target / name).path for name in own_files]
    if found and not (own[0] in found and found <= set(own)):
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


def write_text(path: PathLike, text: str) -> None:
    """Writes UTF-8 text."""
    with writing(path) as file:
        file.write(text.encode())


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
    root = resolve(folder)
    root.mkdir(parents=True, exist_ok=True)
    lock, token = root / ".lock", uuid.uuid4().hex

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
        for pattern in (".*.partial", "*/.*.partial"):
            for leftover in root.glob(pattern):
                if leftover.is_file():
                    leftover.unlink()
        yield require_ownership


def _partial_name(path: AnyPath) -> AnyPath:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
