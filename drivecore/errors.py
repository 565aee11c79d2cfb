"""Errors that the user can put right. Commands print them without a traceback."""

import os


class UserError(Exception):
    """A request that cannot be carried out. The message says why, and what to do."""


class InputError(UserError):
    """A file or folder that cannot be used."""

    def __init__(self, path: str | os.PathLike[str] | object, cause: str) -> None:
        super().__init__(str(path), cause)
        self.path = str(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
