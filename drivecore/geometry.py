"""Geometry. Frames are right-handed, and headings turn anticlockwise from +x."""

import numpy as np

from drivecore.arrays import FloatArray


def wrap_angle(angle_rad: FloatArray) -> FloatArray:
    """Returns the same angles in [-pi, pi)."""
    return (angle_rad + np.pi) % (2 * np.pi) - np.pi


def rotation(angle_rad: FloatArray | float) -> FloatArray:
    """Returns [..., 2, 2] matrices that turn column vectors anticlockwise."""
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.stack([np.stack([cos, -sin], -1), np.stack([sin, cos], -1)], -2)


def arc_length(polyline: FloatArray) -> FloatArray:
    """Returns [point] the distance along a [point, xy] polyline."""
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(polyline, axis=0), axis=1))])


def resample(polyline: FloatArray, count: int) -> FloatArray:
    """Returns [count, xy] points evenly spaced along a [point, xy] polyline."""
    along = arc_length(polyline)
    wanted = np.linspace(0.0, along[-1], count)
    return np.stack([np.interp(wanted, along, axis) for axis in polyline.T], axis=-1)


def distance_to_lines(points: FloatArray, *lines: FloatArray) -> FloatArray:
    """Returns [point] the distance from [point, xy] to the nearest of some [vertex, xy] lines."""
    starts = np.concatenate([points[:0], *(line[:-1] for line in lines)])
    dx, dy = (np.concatenate([points[:0], *(line[1:] for line in lines)]) - starts).T
    x, y = points[:, :1] - starts[:, 0], points[:, 1:] - starts[:, 1]
    share = np.clip((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-18), 0, 1)
    return np.sqrt(np.min((x - share * dx) ** 2 + (y - share * dy) ** 2, 1, initial=np.inf))


def transform(target_from_source: FloatArray, xyz: FloatArray) -> FloatArray:
    """Returns [point, xyz] moved by a [4, 4] rigid transform."""
    return np.einsum("ij,pj->pi", target_from_source[:3, :3], xyz) + target_from_source[:3, 3]
