"""Files that may be packed with gzip, which their name says."""

import gzip
from pathlib import Path
from typing import IO, cast

SUFFIX = ".gz"


def is_packed(path: Path) -> bool:
    """Returns whether a file's name says that it is packed."""
    return path.suffix.lower() == SUFFIX


def plain_name(path: Path) -> Path:
    """Returns the path without `.gz`."""
    return path.with_suffix("") if is_packed(path) else path


def open_binary(path: Path) -> IO[bytes]:
    """Opens a file for reading its unpacked content."""
    return cast(IO[bytes], gzip.open(path)) if is_packed(path) else path.open("rb")
