"""Finds the separate modes of one heat map: hills with a deep valley between them."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from rotr_tf.samplers.points import FLOOR, kernel, median

_VALLEY = 0.6  # Two hills are separate if the pass between them is below this share of both peaks.
_LEAST_MASS = 0.03


def hill_medians(heat: FloatArray, most: int) -> FloatArray:
    """Returns [hill, 2] geometric medians of the heaviest hills, heaviest first.

    Args:
        heat: [row, column] float32 probabilities that sum to 1.
        most: How many to return at most. There is always one.
    """
    cells = np.flatnonzero(heat > FLOOR / heat.size)
    # Positive floats sort as their bits do. With the cell in the key, ties fall the same way on
    # every machine, and NumPy's vectorised sort beats a compiled argsort.
    keys = heat.ravel()[cells].view(np.int32).astype(np.int64) << 32 | cells
    cells = np.sort(keys)[::-1] & 0xFFFFFFFF
    return _heaviest(heat, cells, _flood(heat, cells), most)


@kernel
def _heaviest(heat: FloatArray, cells: IntArray, hill: IntArray, most: int) -> FloatArray:
    """Returns [hill, 2] medians, given [rank] flat cells and the hill of each."""
    flat = heat.ravel()
    mass = np.zeros(len(cells))
    for rank, cell in enumerate(cells):
        mass[hill[rank]] += flat[cell]

    medians = np.empty((most, 2))
    for found in range(most):
        heaviest = mass.argmax()
        if found and mass[heaviest] < _LEAST_MASS:
            return medians[:found]
        mass[heaviest] = 0.0
        members = cells[hill == heaviest]
        points, weight = np.empty((2, len(members))), np.empty(len(members))
        for index, cell in enumerate(members):
            points[1, index], points[0, index] = divmod(cell, heat.shape[1])
            weight[index] = flat[cell]
        medians[found, 0], medians[found, 1] = median(points, weight)
    return medians


@kernel
def _flood(heat: FloatArray, cells: IntArray) -> IntArray:
    """Watershed with merging by persistence.

    Args:
        heat: [row, column].
        cells: [rank] flat cells, from the highest down.

    Returns:
        [rank] for each cell, the rank of its hill's peak.
    """
    rows, columns = heat.shape
    flat, unseen = heat.ravel(), len(cells)
    ranks = np.full((rows + 2, columns + 2), unseen, np.int32)  # With a border.
    parent = np.arange(len(cells))
    for rank, cell in enumerate(cells):
        row, column = divmod(cell, columns)
        highest = rank
        for down in range(3):
            for right in range(3):
                highest = min(highest, ranks[row + down, column + right])
        own = parent[rank] = _peak(parent, highest)
        for down in range(3):
            for right in range(3):
                neighbour = ranks[row + down, column + right]
                if neighbour != unseen and parent[neighbour] != own:
                    other = _peak(parent, neighbour)
                    higher, lower = min(own, other), max(own, other)
                    if flat[cell] >= _VALLEY * flat[cells[lower]]:
                        own = parent[lower] = higher
        ranks[row + 1, column + 1] = rank
    for rank in range(len(cells)):
        parent[rank] = parent[parent[rank]]  # Parents come first, so they are already final.
    return parent


@kernel
def _peak(parent: IntArray, rank: int) -> int:
    """The root in a union-find forest, halving the path on the way."""
    while parent[rank] != rank:
        parent[rank] = parent[parent[rank]]
        rank = parent[rank]
    return rank
