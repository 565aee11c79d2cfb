"""Synthetic heat maps whose modes are known, for testing a sampler.

A mode is a route and a range of speeds along it. The heat maps are blurred histograms of many
such drives, with the faults of a network's: noise, a halo, a uniform floor, and masses that
disagree between steps.
"""

import dataclasses
import itertools

import numpy as np
from scipy import ndimage

from drivecore.arrays import FloatArray
from drivecore.geometry import rotation

T_S = np.arange(1.0, 6.0)
LAYOUTS = ("junction", "fork", "lane change", "stop or go", "ridge")

_DRIVES = 1500
_PAPER_CELL_M = 50 / 128
_SEPARATION = 3.0  # Modes end at least this many deviations apart, or they would be one.
_ALONG_M = np.arange(0.0, 260.0, 0.5)


@dataclasses.dataclass(frozen=True, eq=False)
class Case:
    """One target. Positions are (column, row) in cells.

    Attributes:
        layout: One of `LAYOUTS`.
        heat_maps: [step, row, column] at the times `T_S`.
        origin_cell: [2].
        velocity_cells: [2] per second, with a tracker's error.
        cell_m: Metres per cell.
        drives: [mode, drive, step, 2] equally likely futures within each mode.
        mass: [mode] probabilities.
    """

    layout: str
    heat_maps: FloatArray
    origin_cell: FloatArray
    velocity_cells: FloatArray
    cell_m: float
    drives: FloatArray
    mass: FloatArray


def make_cases(rng: np.random.Generator, size: int, count: int) -> list[Case]:
    """Draws each layout in turn, on square grids: cells of 0.39 m at size 128, else 0.8 to 4 m."""
    return [_make_case(rng, size, LAYOUTS[index % len(LAYOUTS)]) for index in range(count)]


def _make_case(rng: np.random.Generator, size: int, layout: str) -> Case:
    while True:
        speed = rng.uniform(1.0, 8.0 if size == 128 else 14.0 if layout == "junction" else 28.0)
        world_from_road = rotation(rng.uniform(-np.pi, np.pi))
        drives = np.array(_modes(rng, layout, speed)) @ world_from_road.T
        corners = np.quantile(drives[:, ::5, -1], [0.01, 0.99], axis=1).reshape(-1, 2)
        low, high = corners.min(axis=0).clip(max=0), corners.max(axis=0).clip(min=0)
        needed_m = (high - low).max() / (size - 4)
        cell_m = _PAPER_CELL_M if size == 128 else np.clip(needed_m * rng.uniform(1, 1.6), 0.8, 4)
        origin = (size - 1) / 2 - (low + high) / 2 / cell_m
        drives = origin + drives / cell_m
        if needed_m <= cell_m and _separate(drives, cell_m):
            break
    mass = rng.dirichlet(np.full(len(drives), 0.8))
    velocity = (world_from_road[:, 0] * speed + rng.normal(0, 0.3, 2)) / cell_m
    heat_maps = _heat_maps(rng, drives, mass, size, cell_m)
    return Case(layout, heat_maps, origin, velocity, float(cell_m), drives, mass)


def deviations(paths: FloatArray, drives: FloatArray, cell_m: float) -> FloatArray:
    """Returns [path, step] Mahalanobis distances of [path, step, 2] from one mode's `drives`.

    The mode's spread is widened by half a cell, and by at least 0.5 m.
    """
    mean = drives.mean(axis=0)
    centred = (drives - mean).swapaxes(0, 1)
    covariance = centred.swapaxes(1, 2) @ centred / len(drives)
    precision = np.linalg.inv(covariance + max(0.5, 0.5 / cell_m) ** 2 * np.eye(2))
    return np.sqrt(np.einsum("psi,sij,psj->ps", paths - mean, precision, paths - mean))


def _separate(drives: FloatArray, cell_m: float) -> bool:
    return all(
        deviations(one.mean(axis=0)[None], other, cell_m)[0, -1] > _SEPARATION
        for one, other in itertools.permutations(drives, 2)
    )


def _modes(rng: np.random.Generator, layout: str, speed: float) -> list[FloatArray]:
    """[drive, step, xy] metres for each mode, starting at the origin along +x."""
    start_m, side = speed * rng.uniform(0.3, 2.0), rng.choice([-1, 1])

    def bend(angle_rad: float, length_m: float) -> FloatArray:
        return angle_rad * np.clip((_ALONG_M - start_m) / length_m, 0, 1)

    def go(heading_rad: FloatArray, lowest: float = -0.3, highest: float = 0.8) -> FloatArray:
        spread = rng.uniform(0.08, 0.6)  # In m/s²: up to 7.5 m along the lane after 5 s.
        return _drive(rng, heading_rad, speed, rng.uniform(lowest, highest), spread)

    def stop(heading_rad: FloatArray) -> FloatArray:
        braking = min(speed / rng.uniform(2.0, 5.0), 4.0)
        return _drive(rng, heading_rad, speed, -braking, braking * rng.uniform(0.02, 0.12))

    road = bend(side * rng.uniform(0, 0.5), 80.0)
    if layout == "junction":
        slower = min(0.0, (7.0 - speed) / 5)
        turns = [bend(sign * rng.uniform(1.2, 1.8), rng.uniform(9, 24)) for sign in (1, -1)]
        options = [
            go(0 * road),
            stop(0 * road),
            *(go(turn, slower, slower + 0.6) for turn in turns),
        ]
        return [options[index] for index in rng.permutation(4)[: rng.integers(2, 5)]]
    if layout == "fork":
        return [go(road), go(road - bend(side * rng.uniform(0.2, 0.7), 20.0))]
    if layout == "lane change":
        length_m = max(12.0, 3 * speed)
        swerve = np.sin(bend(np.pi, length_m)) * 3.7 * np.pi / (2 * length_m)
        return [go(0 * road), *(go(sign * swerve) for sign in (side, -side)[: rng.integers(1, 3)])]
    return [go(road), stop(road)] if layout == "stop or go" else [go(road)]


def _drive(
    rng: np.random.Generator, heading_rad: FloatArray, speed: float, mean: float, spread: float
) -> FloatArray:
    """[drive, step, xy] along a route, at accelerations of this mean and spread, or at rest."""
    acceleration = rng.normal(mean, spread, (_DRIVES, 1))
    moving_s = np.minimum(T_S, speed / np.maximum(-acceleration, 1e-9))
    along_m = speed * moving_s + acceleration * moving_s**2 / 2
    aside_m = rng.normal(0, rng.uniform(0.2, 0.8), (_DRIVES, 1)) * np.sqrt(T_S / T_S[-1])
    direction = np.exp(1j * heading_rad)
    route = (np.cumsum(direction) - direction) * _ALONG_M[1]
    xy = np.interp(along_m, _ALONG_M, route) + 1j * aside_m * np.interp(
        along_m, _ALONG_M, direction
    )
    return np.stack([xy.real, xy.imag], axis=-1)


def _heat_maps(
    rng: np.random.Generator, drives: FloatArray, mass: FloatArray, size: int, cell_m: float
) -> FloatArray:
    column, row = np.moveaxis(np.rint(drives).clip(0, size - 1).astype(int), -1, 0)
    counts = np.zeros((len(T_S), size, size))
    shares = mass[:, None] * rng.lognormal(0, 0.2, (len(mass), len(T_S)))
    shares[:, -1] = mass
    np.add.at(counts, (np.arange(len(T_S)), row, column), shares[:, None] / _DRIVES)
    core, halo = (
        ndimage.gaussian_filter(counts, max(least, blur_m / cell_m), axes=(1, 2))
        for least, blur_m in ((0.4, 0.35), (2.0, 3.0))
    )
    heat = core + rng.uniform(0.01, 0.06) * halo + rng.uniform(0.005, 0.06) / size**2
    heat *= rng.lognormal(0, 0.1, heat.shape)
    return (heat / heat.sum(axis=(1, 2), keepdims=True)).astype(np.float32)
