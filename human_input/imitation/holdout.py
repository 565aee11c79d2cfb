"""Splits rows that were logged in order, whose neighbours are nearly the same."""

import numpy as np

from drivecore.arrays import BoolArray, IntArray
from drivecore.errors import InputError

FOLDS = 5


def require_enough(source: object, count: int, what: str) -> None:
    """Refuses a file that cannot be split."""
    if count < 2 * FOLDS:
        raise InputError(
            source, f"has {count} {what}; fitting and testing need {2 * FOLDS} or more"
        )


def held_out(group: IntArray, seed: int) -> BoolArray:
    """Returns [row] one fifth, in one piece. Five seeds make a five-fold cross-validation.

    Args:
        group: [row] numbered from 0. Groups stay whole, if there are enough of them.
        seed: Says which fifth.
    """
    if group.max() + 1 < FOLDS:
        group = np.arange(len(group))
    return group * FOLDS // (group.max() + 1) == seed % FOLDS
