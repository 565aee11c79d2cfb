"""Walks a dataset's folders, and reads its splits off their names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from drivecore.errors import InputError

_FOLDERS_OF = {
    "train": "train training training_20s",
    "val": "val validation validation_interactive",
    "test": "test testing testing_interactive test_obs test_single-agent test_multi-agent "
    "test_conditional-single-agent test_conditional-multi-agent",
}
SPLIT_OF_FOLDER = {name: split for split, names in _FOLDERS_OF.items() for name in names.split()}

STORE_MANIFEST = "rotr-store.json"
_OUR_FOLDER_MARKS = frozenset({"progress.json", STORE_MANIFEST})


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder and its files' names, in sorted order.

    Links are followed, to each folder once. What is hidden, workdirs and stores are left out.
    """
    seen: set[object] = set()
    for folder, subfolders, names in os.walk(root, onerror=_refuse, followlinks=True):
        status = Path(folder).stat()
        identity = (status.st_dev, status.st_ino or os.path.realpath(folder))
        if identity in seen or (seen and _OUR_FOLDER_MARKS.intersection(names)):
            subfolders.clear()
            continue
        seen.add(identity)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
        # "~$" starts the lock file of an open spreadsheet.
        yield Path(folder), sorted(name for name in names if not name.startswith((".", "~$")))


def split_of(folders: Sequence[str]) -> str:
    """Returns the split that the innermost of these nested folders names, or ""."""
    splits = (SPLIT_OF_FOLDER.get(name.lower()) for name in reversed(folders))
    return next(filter(None, splits), "")


def _refuse(error: OSError) -> None:
    raise InputError(error.filename, f"cannot be listed: {error.strerror}") from error
