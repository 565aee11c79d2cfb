"""Array aliases, and small helpers for ragged arrays (flat values plus offsets), flags, logits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
ComplexArray = NDArray[np.complex128]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
StrArray = NDArray[np.str_]
Arrays = dict[str, NDArray[Any]]


def offsets_of(lengths: Sequence[int] | IntArray) -> IntArray:
    """Returns [item + 1] offsets: item `i` owns the values `offsets[i]:offsets[i + 1]`."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def owners_of(offsets: IntArray) -> IntArray:
    """Returns [value] the item that owns each value."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def runs(flags: BoolArray) -> list[slice]:
    """Returns the stretches in which [point] flags are set."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in changes.reshape(-1, 2).tolist()]


# SciPy has these two, but importing it takes longer than a forecast does.
def softmax(logits: FloatArray, axis: int | tuple[int, ...] = -1) -> FloatArray:
    """Returns probabilities that sum to 1 over `axis`."""
    weights = np.exp(logits - logits.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def sigmoid(logits: FloatArray) -> FloatArray:
    """Returns the probability of each logit."""
    return np.exp(-np.logaddexp(0, -logits))
