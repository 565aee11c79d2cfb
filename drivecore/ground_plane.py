"""The plane of the ground under a sensor that may be tilted by up to 45 degrees.

Each cell near the sensor is represented by its lowest point, so that walls count for little. Of
planes through three of those, as in RANSAC, the ground holds the most and has the fewest beneath
it. Points are picked by a hash of their place, so their order or a mirror makes no difference.
"""

import math
from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray

_LEVEL_RAD = math.radians(4)  # Less tilt is no more than a hill's.
_NEARLY_LEVEL_RAD = math.radians(8)
_STEEPEST_RAD = math.radians(48)  # Of pitch, and of roll.
_NEAREST_M, _FARTHEST_M, _CELL_M = 1.5, 18.0, 1.0
_SAMPLE, _FEWEST_CELLS, _CANDIDATES = 5000, 30, 250
_ON_M, _BENEATH_M = 0.12, 0.5
_LEAST_SHARE = 0.1  # Of the cells: those on the plane, less those beneath it.
_USUAL_HEIGHT_M = 3.2  # A plane that is farther from the sensor may well be a wall.
_HASH = np.uint32(2654435761), np.uint32(2246822519)


class Tilt(NamedTuple):
    """How a sensor stands over its ground.

    Attributes:
        level_from_sensor: [3, 3] rotation into a level frame, whose x leads where the sensor looks.
        ground_z_m: The ground's z in that frame.
    """

    level_from_sensor: FloatArray
    ground_z_m: float


def find_tilt(xyz: FloatArray) -> Tilt | None:
    """Returns the tilt of [point, xyz] metres; None if they are level, or show no clear ground."""
    lowest = _lowest_points(xyz)
    if len(lowest) < _FEWEST_CELLS or (plane := _likeliest_ground(lowest)) is None:
        return None
    up, ground_z_m = plane
    for _ in range(3):
        near = lowest[np.abs(lowest @ up - ground_z_m) < 1.5 * _ON_M]
        up = np.linalg.eigh(np.cov(near.T))[1][:, 0]
        up *= np.sign(up[2])
        ground_z_m = float(near.mean(axis=0) @ up)
    if up[2] > math.cos(_LEVEL_RAD):
        return None
    ahead = np.array([1.0, 0.0, 0.0]) - up[0] * up
    ahead /= np.linalg.norm(ahead)
    return Tilt(np.array([ahead, np.cross(up, ahead), up]), ground_z_m)


def _lowest_points(xyz: FloatArray) -> FloatArray:
    """Returns [cell, xyz], in an order that depends only on |x| and |y|."""
    x, y = (np.abs(xyz[:, axis], dtype=np.float32).view(np.uint32) for axis in range(2))
    keys = (x * _HASH[0] ^ y) * _HASH[1]
    chosen = np.flatnonzero(keys <= (2**32 - 1) * _SAMPLE // max(len(keys), _SAMPLE))
    xyz, keys = xyz[chosen].astype(np.float64), keys[chosen]
    range_m = np.hypot(xyz[:, 0], xyz[:, 1])
    near = np.flatnonzero((range_m > _NEAREST_M) & (range_m < _FARTHEST_M) & np.isfinite(xyz[:, 2]))
    near = near[np.lexsort((keys[near], xyz[near, 2]))]
    rows, columns = np.rint(xyz[near, :2] / _CELL_M).astype(int).T
    first = near[np.unique(rows * 1000 + columns, return_index=True)[1]]
    return xyz[first[np.argsort(keys[first], kind="stable")]]


def _likeliest_ground(xyz: FloatArray) -> tuple[FloatArray, float] | None:
    """Returns the best plane's upward normal, and its height along that."""
    first, second, third = xyz[np.random.default_rng(0).integers(len(xyz), size=(3, _CANDIDATES))]
    up = np.cross(second - first, third - first)
    up *= (np.sign(up[:, 2]) / np.maximum(np.linalg.norm(up, axis=1), 1e-9))[:, None]
    pitch_rad, roll_rad = np.arcsin(np.abs(up[:, 0]).clip(0, 1)), np.arctan2(up[:, 1], up[:, 2])
    possible = (up[:, 2] > 0) & (np.maximum(pitch_rad, np.abs(roll_rad)) < _STEEPEST_RAD)
    if not possible.any():
        return None
    up, heights_m = up[possible], np.sum(up * first, axis=1)[possible]
    above_m = np.einsum("ci,ip->cp", up, np.ascontiguousarray(xyz.T)) - heights_m[:, None]
    on = np.abs(above_m) < _ON_M
    # The car stands on the ground, so that passes close by it on all sides.
    weights = 1 / (1 + (xyz[:, 0] ** 2 + xyz[:, 1] ** 2) / 50)
    share = np.einsum("cp,p->c", on - 1.0 * (above_m < -_BENEATH_M), weights / weights.sum())
    # A level plane has the benefit of the doubt, against a bank beside the road.
    trust = np.where(np.abs(heights_m) < _USUAL_HEIGHT_M, 1.0, 0.3)
    trust[up[:, 2] > math.cos(_NEARLY_LEVEL_RAD)] = 2.0
    best = int(np.argmax(share * trust))
    return (up[best], float(heights_m[best])) if share[best] > _LEAST_SHARE else None
