"""Walks a dataset's folders, and reads its splits off their names."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from drivecore.errors import InputError
from drivecore.formats.common import json_file
from drivecore.formats.common.guards import reading

_FOLDERS_OF = {
    "train": "train training training_20s",
    "val": "val validation validation_interactive",
    "test": "test testing testing_interactive test_obs test_single-agent test_multi-agent "
    "test_conditional-single-agent test_conditional-multi-agent",
}
SPLIT_OF_FOLDER = {name: split for split, names in _FOLDERS_OF.items() for name in names.split()}

STORE_MANIFEST = "rotr-store.json"


def walk(root: Path, own: list[Path] | None = None) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder and its files' names, in sorted order.

    Links are followed, to each folder once. What is hidden, workdirs and stores are left out.

    Args:
        root: Where to start.
        own: Takes the workdirs and stores.
    """
    seen: set[object] = set()
    for folder, subfolders, names in os.walk(root, onerror=_refuse, followlinks=True):
        status = Path(folder).stat()
        identity = (status.st_dev, status.st_ino or os.path.realpath(folder))
        ours = identity not in seen and bool(seen) and _is_ours(Path(folder), names)
        if ours and own is not None:
            own.append(Path(folder))
        if identity in seen or ours:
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


def _is_ours(folder: Path, names: Sequence[str]) -> bool:
    """Other programs write a `progress.json` too, so a workdir is known by what is in it."""
    if "progress.json" in names:
        with contextlib.suppress(InputError), reading(folder / "progress.json", 100_000):
            return {"format_version", "step"} <= json_file.load(folder / "progress.json").keys()
    return STORE_MANIFEST in names


def _refuse(error: OSError) -> None:
    raise InputError(error.filename, f"cannot be listed: {error.strerror}") from error
