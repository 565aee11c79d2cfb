"""Chooses where the trajectories end, by local search on the errors that they are scored by.

The cost of a set of ends is the expected distance to the nearest of them, plus `_TOP_1_WEIGHT`
times the expected distance to the likeliest. Without the second term a wide, dominant mode is cut
into slivers, and a sharp minor one comes out on top.
"""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from rotr_tf.samplers.points import distances, kernel, median

_TOP_1_WEIGHT = 0.3
_CANDIDATE_STRIDE = 4
_SWEEPS = 3


@kernel
def choose_ends(points: FloatArray, fixed: FloatArray, modes: int) -> tuple[FloatArray, FloatArray]:
    """Adds ends to the fixed ones greedily, then moves each in turn while that helps.

    Args:
        points: [2, point] of equal mass.
        fixed: [end, 2] at least one and at most `modes`.
        modes: How many ends to return.

    Returns:
        [mode, 2] ends, and [mode] the mass nearest to each.
    """
    count = points.shape[1]
    candidates = np.ascontiguousarray(points.T[_CANDIDATE_STRIDE // 2 :: _CANDIDATE_STRIDE])
    offers = _distance_table(points, candidates)
    ends = np.zeros((modes, 2))
    for mode in range(len(fixed)):
        ends[mode, 0], ends[mode, 1] = fixed[mode]
    table = _distance_table(points, ends)
    for sweep in range(_SWEEPS):
        for mode in range(len(fixed), modes):
            placed = table if sweep else table[: mode + 1]
            if sweep:
                # Two more candidates: where it is, and the middle of the mass that it holds.
                candidates[0, 0], candidates[0, 1] = ends[mode]
                held = _nearest(placed, -1)[0] == mode
                if held.any():
                    candidates[1, 0], candidates[1, 1] = median(points, held.astype(np.float64))
                for index in range(2):
                    distances(points, candidates[index, 0], candidates[index, 1], offers[index])
            best = _best_offer(placed, mode, offers)
            ends[mode, 0], ends[mode, 1] = candidates[best]
            distances(points, ends[mode, 0], ends[mode, 1], table[mode])
    mass = np.zeros(modes)
    for owner in _nearest(table, -1)[0]:
        mass[owner] += 1 / count
    return ends, mass


@kernel
def _best_offer(table: FloatArray, mode: int, offers: FloatArray) -> int:
    """Returns which of the [candidate, point] offers best fills row `mode` of [end, point]."""
    owner, nearest = _nearest(table, mode)
    best_of_k, alone = np.empty(len(offers)), np.empty(len(offers))
    for offer in range(len(offers)):
        both, own = 0.0, 0.0
        for point in range(len(nearest)):
            both += min(nearest[point], offers[offer, point])
            own += offers[offer, point]
        best_of_k[offer], alone[offer] = both, own
    top_1 = np.array([row.sum() for row in table])
    top_1[mode] = np.inf
    least_top_1 = top_1.min()

    best, least = 0, np.inf
    held = np.empty(len(table), np.int64)
    for place in np.argsort(best_of_k):
        offer = int(place)
        if best_of_k[offer] + _TOP_1_WEIGHT * min(least_top_1, alone[offer]) >= least:
            continue
        held[:] = 0
        for point in range(len(nearest)):
            held[mode if offers[offer, point] < nearest[point] else owner[point]] += 1
        top_1[mode] = alone[offer]
        cost = best_of_k[offer] + _TOP_1_WEIGHT * top_1[held.argmax()]
        if cost < least:
            best, least = offer, cost
    return best


@kernel
def _nearest(table: FloatArray, without: int) -> tuple[IntArray, FloatArray]:
    """Returns [point] the nearest end in an [end, point] table, but one, and its distance."""
    owner, nearest = np.zeros(table.shape[1], np.int64), np.full(table.shape[1], np.inf)
    for end in range(len(table)):
        if end != without:
            for point in range(table.shape[1]):
                if table[end, point] < nearest[point]:
                    owner[point], nearest[point] = end, table[end, point]
    return owner, nearest


@kernel
def _distance_table(points: FloatArray, places: FloatArray) -> FloatArray:
    """Returns [place, point] distances from [place, 2]."""
    table = np.empty((len(places), points.shape[1]))
    for place in range(len(places)):
        distances(points, places[place, 0], places[place, 1], table[place])
    return table
