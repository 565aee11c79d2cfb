"""Tells which tracks belong to one driver, so that no driver is on both sides of a split."""

import itertools
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy import sparse

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.overlap import moving_runs

_RUN = 8  # Steps of a track that make one signature.
_LEAST_DISTINCT = 5  # Steady tracks look alike everywhere.
_LEAST_SHARED = 10


def label_drivers(names: Sequence[Hashable], paths: Sequence[FloatArray]) -> IntArray:
    """Returns [track] labels, equal for tracks that share a name or a stretch of their motion.

    Snippets cut from one recording often repeat a driver under another id, origin and clock.

    Args:
        names: [track] such as (place, id).
        paths: [track] of [row, xy] positions.
    """
    same_name = _shared([name] for name in names)
    same_motion = _shared(map(_signatures, paths)) >= _LEAST_SHARED
    return sparse.csgraph.connected_components(same_name + same_motion, directed=False)[1]


def hold_out(drivers: IntArray, share: float, rng: np.random.Generator) -> BoolArray:
    """Returns [case] whether its driver is among a random share: at least one, and never all."""
    labels = rng.permutation(np.unique(drivers))
    return np.isin(drivers, labels[: np.clip(round(share * len(labels)), 1, len(labels) - 1)])


def _signatures(xy: FloatArray) -> set[int]:
    runs = moving_runs(xy, _RUN).tolist()
    return {hash(tuple(run)) for run in runs if len(set(run)) >= _LEAST_DISTINCT}


def _shared(keys: Iterable[Iterable[Hashable]]) -> sparse.csr_array:
    """Returns [track, track] how many keys two tracks have in common."""
    column_of: dict[Hashable, int] = {}
    rows = [[column_of.setdefault(key, len(column_of)) for key in own] for own in keys]
    columns = np.fromiter(itertools.chain(*rows), np.int64)
    offsets = np.cumsum([0, *map(len, rows)])
    has = sparse.csr_array((np.ones(len(columns)), columns, offsets), (len(rows), len(column_of)))
    return has @ has.T
