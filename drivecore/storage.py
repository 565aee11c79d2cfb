"""Whole-or-nothing writes, to local or bucket paths."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import filelock
from upath import UPath

from drivecore.errors import InputError

PathLike = str | Path | UPath


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """Yields a binary file that takes the name `path` only once it is complete."""
    target = UPath(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.partial")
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
    finally:
        partial.unlink(missing_ok=True)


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
def sole_writer(folder: PathLike, *, wait: bool = False) -> Iterator[None]:
    """Keeps other processes out of a local folder, and clears what killed writers left.

    The operating system holds the lock, so it ends with its process. Buckets have no locks.
    If another process has it, that is an error unless `wait` is set.
    """
    root = UPath(folder)
    root.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        if isinstance(root, Path):
            try:
                lock = filelock.FileLock(str(root / ".lock"), blocking=wait)
                stack.enter_context(lock)
            except filelock.Timeout as error:
                raise InputError(folder, "another run is writing here") from error
        for pattern in (".*.partial", "*/.*.partial"):
            for leftover in root.glob(pattern):
                leftover.unlink()
        yield
