"""Errors that the user can put right. Commands print them without a traceback."""

import os


class UserError(Exception):
    """A request that cannot be carried out. The message says why, and what to do."""


class InputError(UserError):
    """A file or folder that cannot be used."""

    def __init__(self, path: str | os.PathLike[str] | object, cause: str) -> None:
        self.path, self.cause = _encodable(str(path)), _encodable(cause)
        super().__init__(self.path, self.cause)

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def _encodable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, and the message is written to files."""
    return text.encode(errors="backslashreplace").decode()
