"""What PLY and PCD share: a header of text, then rows as text or as packed records."""

import itertools
import warnings
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from drivecore.arrays import FloatArray
from drivecore.formats.lidar.fields import require_count

_LONGEST_TEXT = 100_000  # Of a header, and of a line.


def read_header(file: IO[bytes], last: str, kind: str) -> list[list[str]]:
    """Returns the words of each line, up to and including the one that starts with `last`."""
    lines = []
    while file.tell() < _LONGEST_TEXT and (line := file.readline(_LONGEST_TEXT)):
        if words := line.decode("latin-1").split():
            lines.append(words)
            if words[0].lower() == last.lower():
                return lines
    raise ValueError(f"is not a {kind} file, or its header is cut short: it has no {last} line")


def read_packed(file: IO[bytes], record: np.dtype[Any], count: int) -> NDArray[Any]:
    """Returns [count] records. Whatever follows them is ignored."""
    content = file.read()
    _require_rows(len(content) // record.itemsize, count)
    return np.frombuffer(content, record, count)


def read_text(file: IO[bytes], count: int) -> FloatArray:
    """Returns [count, column] numbers. Whatever follows them is ignored."""
    lines = _lines(file)
    first = next((line for line in lines if line.partition(b"#")[0].strip()), b"")
    require_count(count, np.dtype(np.float64).itemsize * len(first.split()))
    with warnings.catch_warnings(action="ignore"):  # About blank lines, which are harmless.
        rows = np.loadtxt(itertools.chain([first], lines), ndmin=2, max_rows=count)
    _require_rows(len(rows), count)
    return rows


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    while line := file.readline(_LONGEST_TEXT + 1):
        if len(line) > _LONGEST_TEXT:
            raise ValueError(f"has a line of over {_LONGEST_TEXT:,} characters")
        yield line


def _require_rows(found: int, declared: int) -> None:
    if found < declared:
        raise ValueError(f"is cut short: it holds {found:,} of its {declared:,} points")
