"""The cache of stores that runs share: where a store lies, who is using it, and when it goes.

Each dataset, meaning a path and the options that it is read with, has a folder. That holds the
store of each state of its files, and a locked lease file for each user of a store. The operating
system holds the locks, so a lease ends with its process.
"""

import contextlib
import hashlib
import os
import shutil
import uuid
import weakref
from pathlib import Path

import filelock

from drivecore import cache, storage
from drivecore.errors import InputError
from drivecore.formats.tracks.csv_options import CsvOptions

_DATA_PATH = "data-path.txt"


def folder_for(data: Path, options: CsvOptions) -> Path:
    """Returns a dataset's folder in the cache."""
    root = cache.root()
    key = hashlib.blake2b(ascii((str(data.absolute()), options)).encode(), digest_size=8)
    folder = root / key.hexdigest()
    if not (folder / _DATA_PATH).exists():
        with (
            storage.sole_writer(folder, wait=True),
            storage.writing(folder / _DATA_PATH, vouched=True) as file,
        ):
            file.write(os.fsencode(data.absolute()))
    return folder


def lease(store: Path, user: object) -> None:
    """Keeps a store from being removed while `user` lives. Hold the lock of its dataset."""
    lock = filelock.FileLock(f"{store}.{uuid.uuid4().hex}.lease", thread_local=False)
    lock.acquire()
    weakref.finalize(user, _end_lease, lock)


def prune(current: Path) -> None:
    """Removes the unused stores of a dataset's other states, and those of data that is gone.

    Args:
        current: The store to keep. Hold the lock of its dataset.
    """
    _remove_unused(current.parent, keep=current)
    for record in current.parent.parent.glob(f"*/{_DATA_PATH}"):
        with contextlib.suppress(InputError, OSError):  # It is in use, or another user's.
            if Path(os.fsdecode(record.read_bytes())).exists():
                continue
            with storage.sole_writer(record.parent):
                empty = _remove_unused(record.parent)
            if empty:
                shutil.rmtree(record.parent)


def _remove_unused(folder: Path, keep: Path | None = None) -> bool:
    """Returns whether no store is left."""
    leased = {path.name.partition(".")[0] for path in folder.glob("*.lease") if _is_held(path)}
    for store in folder.iterdir():
        if store.is_dir() and store != keep and store.name not in leased:
            shutil.rmtree(store, ignore_errors=True)
    return not leased and keep is None


def _is_held(path: Path) -> bool:
    lock = filelock.FileLock(path, blocking=False)
    try:
        lock.acquire()
    except (filelock.Timeout, PermissionError):
        return True
    _end_lease(lock)
    return False


def _end_lease(lock: filelock.BaseFileLock) -> None:
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)
