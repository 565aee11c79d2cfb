"""Nested arrays with a leading batch axis, and compiled functions of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf


def take[Nest](nest: Nest, index: Any) -> Nest:
    """Indexes every array of a nest."""
    return tf.nest.map_structure(lambda values: values[index], nest)


def concatenate[Nest](nests: Sequence[Nest]) -> Nest:
    """Joins batches."""
    return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *nests)


def stack[Nest](nests: Sequence[Nest], axis: int = 1) -> Nest:
    """Stacks nests. By default, a [batch, ...] nest for each step gives [batch, step, ...]."""
    return tf.nest.map_structure(lambda *parts: np.stack(parts, axis), *nests)


def where[Nest](mask: np.ndarray, chosen: Nest, otherwise: Nest) -> Nest:
    """Takes the rows of `chosen` where a [batch] mask is set."""
    return tf.nest.map_structure(lambda a, b: np.where(mask, a.T, b.T).T, chosen, otherwise)


def size(nest: Any) -> int:
    """Returns the length of the batch axis."""
    return len(tf.nest.flatten(nest)[0])


def compiled(function: Callable[..., Any], chunk: int | None = None) -> Callable[..., Any]:
    """Compiles a function of batches with XLA. The result takes and returns NumPy arrays.

    Args:
        function: Its positional arguments are float32 nests whose rows are independent. Its
            keyword arguments hold for all rows; each new value that is no array compiles again.
        chunk: If given, batches are padded and cut to this size, so that no new batch size
            costs a compilation. Worth it for a costly function.
    """
    graph = tf.function(function, jit_compile=True, autograph=False)

    def whole(rows: Any, shared: dict[str, Any]) -> Any:
        return tf.nest.map_structure(lambda values: values.numpy(), graph(*rows, **shared))

    def call(*rows: Any, **shared: Any) -> Any:
        rows = tf.nest.map_structure(lambda values: np.asarray(values, np.float32), rows)
        shared = tf.nest.map_structure(_as_float32, shared)
        count = size(rows)
        if chunk is None:
            return whole(rows, shared)
        parts = np.minimum(np.arange(count + -count % chunk), count - 1).reshape(-1, chunk)
        return take(concatenate([whole(take(rows, part), shared) for part in parts]), slice(count))

    return call


def _as_float32(value: Any) -> Any:
    return tf.constant(value, tf.float32) if isinstance(value, np.ndarray) else value
