"""What a command does about the files of a folder that cannot be used."""

import logging
from collections.abc import Sequence

from upath import UPath

from drivecore import storage
from drivecore.errors import InputError, PartlyDone

LIST_NAME = "bad_files.txt"

_TRAINING_SHARE = 0.01
_MOST_SHOWN = 10

log = logging.getLogger(__name__)


def nothing_usable(data: object, errors: Sequence[InputError]) -> InputError:
    """Returns the error for data of which every file is bad."""
    if len(errors) == 1:
        return errors[0]
    return InputError(data, _listed("has no file that can be used", errors))


def require_none(errors: Sequence[object], result: object = None) -> None:
    """Ends a job with `PartlyDone` if it left any file out."""
    if errors:
        raise PartlyDone(errors, result)


def leave_out(data: object, errors: Sequence[object], files: int) -> None:
    """Logs the bad files that training goes on without, or raises if they are over 1% of all."""
    if len(errors) > _TRAINING_SHARE * files:
        count = f"{len(errors):,} of {files:,} files cannot be used"
        raise InputError(data, _listed(f"{count}, which is over {_TRAINING_SHARE:.0%}", errors))
    for error in errors:
        log.warning("Left out %s", error)


def write_list(workdir: storage.PathLike, errors: Sequence[object]) -> None:
    """Lists in a workdir the files that were left out. Without any, there is no list."""
    path = UPath(workdir) / LIST_NAME
    if errors:
        storage.write_text(path, "".join(f"{error}\n" for error in errors))
    else:
        storage.discard(path)


def _listed(heading: str, errors: Sequence[object]) -> str:
    more = [f"and {len(errors) - _MOST_SHOWN:,} more"] if len(errors) > _MOST_SHOWN else []
    return "\n  ".join([f"{heading}:", *map(str, errors[:_MOST_SHOWN]), *more])
