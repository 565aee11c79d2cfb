"""What every reader does about bad files: size limits, and one kind of error."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from drivecore.errors import InputError

MAX_CSV_BYTES = 2_000_000_000
MAX_ROWS = 20_000_000
MAX_DOCUMENT_BYTES = 100_000_000
"""For what is parsed whole: an XML or JSON file, or a text file of poses."""

FARTHEST_M = 1e8
"""Beyond any map projection."""

_LONGEST_CAUSE = 400
_SURROGATE = re.compile("[\ud800-\udfff]")


@contextlib.contextmanager
def reading(path: Path, max_bytes: int | None = None) -> Iterator[None]:
    """Checks a file's size, and turns whatever its content provokes into an `InputError`.

    Within the block, a reader states a cause by raising `ValueError`. Blocks nest, so a bad map
    is blamed rather than the tracks that refer to it.
    """
    with blaming(path):
        if _SURROGATE.search(str(path)):
            raise ValueError("has a name that is not UTF-8; rename it")
        if path.exists() and not path.is_file():
            raise ValueError("is not a regular file")
        size = path.stat().st_size
        if size == 0:
            raise ValueError("is empty")
        if max_bytes is not None and size > max_bytes:
            raise ValueError(f"has {size / 1e6:.0f} MB, over the limit of {max_bytes / 1e6:.0f} MB")
        yield


@contextlib.contextmanager
def blaming(path: object) -> Iterator[None]:
    """Turns whatever data provokes within the block into an `InputError` that names it."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(path, one_line(f"cannot be read: {error.strerror or error}")) from error
    except MemoryError as error:
        raise InputError(path, "does not fit in memory") from error
    except ValueError as error:
        raise InputError(path, one_line(str(error))) from error
    except KeyError as error:
        raise InputError(path, one_line(f"lacks the entry {error}")) from error
    except Exception as error:  # Each parsing library has its own kinds.
        raise InputError(path, one_line(f"is malformed ({error})")) from error


def require_at_most(count: int, limit: int, what: str) -> None:
    """Raises `ValueError` if a file has more of something than its reader takes."""
    if count > limit:
        raise ValueError(f"has {count:,} {what}, over the limit of {limit:,}")


def one_line(cause: str) -> str:
    """Tidies a cause that quotes a file, which may hold control characters or endless lines."""
    shown = "".join(c if c.isprintable() else " " for c in cause[:_LONGEST_CAUSE]).strip()
    return shown + "..." if len(cause) > _LONGEST_CAUSE else shown
