"""Sequences along a line. Points of the plane are complex numbers, so turning is multiplying."""

import numpy as np
import scipy.linalg
from scipy import ndimage

from drivecore.arrays import BoolArray, ComplexArray, FloatArray, runs

_THIRD_DIFFERENCE = np.array([-1.0, 3.0, -3.0, 1.0])


def plane(points: FloatArray) -> ComplexArray:
    """Returns x + iy of [..., xy] or [..., xyz]."""
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def in_space(xy: ComplexArray, z_m: FloatArray) -> FloatArray:
    """Returns [point, xyz]."""
    return np.column_stack([xy.real, xy.imag, z_m])


def tangents(xy: ComplexArray) -> ComplexArray:
    """Returns [point] unit directions along two or more points."""
    return np.asarray(np.exp(1j * np.angle(np.gradient(xy))))


def without_gaps(flags: BoolArray, longest: int) -> BoolArray:
    """Returns [point] flags that are also set in short gaps between two that are."""
    closed = flags.copy()
    for gap in runs(~flags):
        closed[gap] = gap.start > 0 and gap.stop < len(flags) and gap.stop - gap.start <= longest
    return closed


def straightened(points: FloatArray, wavelength: float, noise_m: float) -> FloatArray:
    """Also removes longer ripples from [point, xy], where they are no larger than the noise."""
    stiff = smoothed(points, wavelength)
    apart_m = ndimage.maximum_filter1d(np.abs(plane(points - stiff)), int(wavelength / 2))
    kept = ndimage.uniform_filter1d(np.clip(apart_m / noise_m - 1, 0, 1), int(wavelength / 4))
    return np.asarray(stiff + kept[:, None] * (points - stiff))


def smoothed(
    points: FloatArray, wavelength: float, weights: FloatArray | float = 1.0
) -> FloatArray:
    """Removes from evenly spaced [point, axis] the ripples shorter than so many points.

    This is Whittaker's smoother on third differences, so that a steady bend keeps its radius.
    """
    count = len(points)
    if count < len(_THIRD_DIFFERENCE):
        return points
    bands, stiffness = np.zeros((4, count)), (wavelength / (2 * np.pi)) ** 6
    for lag, band in enumerate(bands):
        products = _THIRD_DIFFERENCE[lag:] * _THIRD_DIFFERENCE[: 4 - lag]
        band[: count - lag] = stiffness * np.convolve(np.ones(count - 3), products)
    weights = np.broadcast_to(weights, count) + 1e-4
    bands[0] += weights
    pulled = weights[:, None] * (points - points[0])
    return np.asarray(points[0] + scipy.linalg.solveh_banded(bands, pulled, lower=True))
