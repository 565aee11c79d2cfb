"""Polylines and smooth random signals."""

import numpy as np
from scipy import ndimage

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length

_ARC_STEP_RAD = 0.1


def direction(heading_rad: FloatArray | float) -> FloatArray:
    """Returns [..., xy] unit vectors."""
    return np.stack([np.cos(heading_rad), np.sin(heading_rad)], axis=-1)


def arc(start: FloatArray, heading_rad: float, length_m: float, bend_rad: float) -> FloatArray:
    """Returns [point, xy] on a circular arc that turns left by `bend_rad` in all."""
    pieces = max(1, int(np.ceil(abs(bend_rad) / _ARC_STEP_RAD)))
    headings = heading_rad + bend_rad * (np.arange(pieces) + 0.5) / pieces
    steps = direction(headings) * length_m / pieces
    return start + np.concatenate([np.zeros((1, 2)), np.cumsum(steps, axis=0)])


def headings_of(polyline: FloatArray) -> FloatArray:
    """Returns [point] the unwrapped direction of a [point, xy] polyline, in radians."""
    tangent = np.gradient(polyline, axis=0)
    return np.unwrap(np.arctan2(tangent[:, 1], tangent[:, 0]))


def shifted(polyline: FloatArray, left_m: FloatArray | float) -> FloatArray:
    """Returns a [point, xy] polyline moved to its left, by one distance or by one a point."""
    return polyline + np.reshape(left_m, (-1, 1)) * direction(headings_of(polyline) + np.pi / 2)


def interpolate(at: FloatArray, known: FloatArray, points: FloatArray) -> FloatArray:
    """Returns [at, xy] between the [known, xy] `points`."""
    return np.stack([np.interp(at, known, axis) for axis in points.T], axis=-1)


def section(polyline: FloatArray, start_m: float, end_m: float) -> FloatArray:
    """Returns [point, xy] the part of a polyline between two distances along it."""
    along = arc_length(polyline)
    corners = along[(along > start_m + 0.5) & (along < end_m - 0.5)]
    return interpolate(np.concatenate([[start_m], corners, [end_m]]), along, polyline)


def smoothed(values: FloatArray, sigma: float) -> FloatArray:
    """Smooths [sample, ...] values with a Gaussian of `sigma` samples, keeping the end slopes."""
    pad = int(4 * sigma) + 1
    widths = [(pad, pad)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, widths, mode="reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(padded, sigma, axis=0)[pad:-pad]


def smooth_noise(shape: tuple[int, ...], sigma: float, rng: np.random.Generator) -> FloatArray:
    """Returns noise of unit variance that varies along the last axis over `sigma` samples."""
    pad = int(4 * sigma) + 1
    white = rng.standard_normal((*shape[:-1], shape[-1] + 2 * pad))
    kernel = np.exp(-0.5 * (np.arange(-pad, pad + 1) / sigma) ** 2)
    return ndimage.correlate1d(white, kernel / np.linalg.norm(kernel))[..., pad:-pad]
