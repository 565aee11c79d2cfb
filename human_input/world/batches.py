"""Nested arrays with a leading batch axis, and compiled functions of them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

Nest = TypeVar("Nest")


def take(nest: Nest, index: Any) -> Nest:
    """Indexes every array of a nest."""
    return tf.nest.map_structure(lambda values: values[index], nest)


def concatenate(nests: Sequence[Nest]) -> Nest:
    """Joins batches."""
    return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *nests)


def stack(nests: Sequence[Nest]) -> Nest:
    """Turns a [batch, ...] nest for each step into one of [batch, step, ...]."""
    return tf.nest.map_structure(lambda *parts: np.stack(parts, axis=1), *nests)


def where(mask: np.ndarray, chosen: Nest, otherwise: Nest) -> Nest:
    """Takes the rows of `chosen` where a [batch] mask is set."""
    return tf.nest.map_structure(lambda a, b: np.where(mask, a.T, b.T).T, chosen, otherwise)


def size(nest: Any) -> int:
    """Returns the length of the batch axis."""
    return len(tf.nest.flatten(nest)[0])


def compiled(function: Callable[..., Any], chunk: int | None = None) -> Callable[..., Any]:
    """Compiles a function of batches with XLA. The result takes and returns NumPy arrays.

    Args:
        function: Takes float32 nests whose rows are independent.
        chunk: If given, batches above one are padded and cut to this size, so that no new batch
            size costs a compilation. Worth it for a costly function.
    """
    graph = tf.function(function, jit_compile=True, autograph=False)

    def whole(*arguments: Any) -> Any:
        arguments = tf.nest.map_structure(lambda a: np.asarray(a, np.float32), arguments)
        return tf.nest.map_structure(lambda values: values.numpy(), graph(*arguments))

    def in_chunks(*arguments: Any) -> Any:
        count = size(arguments)
        if chunk is None or count == 1:
            return whole(*arguments)
        rows = np.minimum(np.arange(count + -count % chunk), count - 1).reshape(-1, chunk)
        return take(concatenate([whole(*take(arguments, part)) for part in rows]), slice(count))

    return in_chunks
