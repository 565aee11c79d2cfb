"""Lets lines that run side by side share what they show of the road's bend.

Far from the sensor a ring meets the paint of only some lines. Where two keep their distance on
the whole, a vertex is moved towards where its neighbour puts it, as far as that is the surer.
"""

from collections.abc import Sequence

import numpy as np

from drivecore.arrays import FloatArray

_WEIGHT_A_LOGIT, _SUREST_LOGIT = 1.3, 6.0
_OWN_WEIGHT = 2.0
_ABREAST_M, _ALONGSIDE_SIN, _FEWEST_ABREAST = 1.3, 0.2, 6
_STRAY_M = 0.2  # Vertices farther than this from the usual distance hardly count towards it.
_PARALLEL_M = 0.15  # Two lines are parallel if their distance varies by about this much.
_PARTING_M = 0.8  # Where it differs by much more, they part.


def aligned(
    places_m: Sequence[FloatArray], headings: Sequence[FloatArray], logits: Sequence[FloatArray]
) -> list[FloatArray]:
    """Returns each line's [vertex, xy] places moved sideways, given [vertex] how sure they are."""
    if len(places_m) < 2:
        return list(places_m)
    # Points of the plane are complex numbers here. Padding has no weight, and lies far away.
    shape = (len(places_m), max(map(len, places_m)))
    at, heading, weight = np.full(shape, 1e4j), np.zeros(shape, complex), np.zeros(shape)
    for line, (xy_m, forward, logit) in enumerate(zip(places_m, headings, logits, strict=True)):
        own = line, slice(len(xy_m))
        at[own], heading[own] = xy_m @ (1, 1j), forward @ (1, 1j)
        weight[own] = np.exp(_WEIGHT_A_LOGIT * logit.clip(-_SUREST_LOGIT, _SUREST_LOGIT))

    # Axes are [line, other line, vertex], with the other's nearest vertex.
    x, y = at.real.astype(np.float32), at.imag.astype(np.float32)
    squares = sum(np.square(axis[:, None, :, None] - axis[:, None]) for axis in (x, y))
    nearest = np.arange(len(at))[:, None], np.argmin(squares, -1)
    turn = heading[nearest] * heading[:, None].conj()
    apart = (at[nearest] - at[:, None]) * heading[nearest].conj()
    abreast = (np.abs(apart.real) < _ABREAST_M) & (np.abs(turn.imag) < _ALONGSIDE_SIN) & (turn != 0)
    abreast &= ~np.eye(len(at), dtype=bool)[..., None]
    abreast &= abreast.sum(-1, keepdims=True) >= _FEWEST_ABREAST
    left_m, theirs = apart.imag * np.sign(turn.real), abreast * weight[nearest]

    joint = theirs * weight[:, None] / (theirs + weight[:, None] + 1e-12)
    usual_m = _mean(left_m, joint * _bell(left_m - _mean(left_m, joint), _STRAY_M))
    off_m = left_m - usual_m
    pull = theirs * _bell(off_m, _PARTING_M) * _bell(np.sqrt(_mean(off_m**2, joint)), _PARALLEL_M)
    at += 1j * heading * (pull * off_m).sum(1) / (_OWN_WEIGHT * weight + pull.sum(1) + 1e-12)
    return [np.c_[z.real, z.imag][: len(xy_m)] for z, xy_m in zip(at, places_m, strict=True)]


def _mean(values: FloatArray, weights: FloatArray) -> FloatArray:
    return (values * weights).sum(-1, keepdims=True) / (weights.sum(-1, keepdims=True) + 1e-12)


def _bell(values: FloatArray, width: float) -> FloatArray:
    return np.exp(-np.square(values / width))
