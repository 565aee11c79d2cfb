"""Errors that the user can put right. Commands print them without a traceback."""

import os
from collections.abc import Sequence
from typing import Any


class UserError(Exception):
    """A request that cannot be carried out. The message says why, and what to do."""


class InputError(UserError):
    """A file or folder that cannot be used."""

    def __init__(self, path: str | os.PathLike[str] | object, cause: str) -> None:
        self.path, self.cause = _encodable(str(path)), _encodable(cause)
        super().__init__(self.path, self.cause)

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class PartlyDone(UserError):
    """Some files could not be used, and the rest is done.

    Attributes:
        errors: Each bad file, with the cause.
        result: What the call would have returned, from the good files.
    """

    def __init__(self, errors: Sequence[object], result: Any = None) -> None:
        self.errors, self.result = list(errors), result
        super().__init__(self.errors, result)

    def __str__(self) -> str:
        return "\n  ".join(["the rest is done, but not these:", *map(str, self.errors)])


def _encodable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, and the message is written to files."""
    return text.encode(errors="backslashreplace").decode()
