"""Our sampler: trajectories that cover the probability mass, with calibrated probabilities."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from rotr_tf.samplers.ends import choose_ends
from rotr_tf.samplers.hills import hill_medians
from rotr_tf.samplers.interface import checked, likeliest_first
from rotr_tf.samplers.links import step_back
from rotr_tf.samplers.points import scatter, z_order

_POSITION_NOISE_CELLS = 0.29  # The deviation of a position that is known only to its cell.
_VELOCITY_DRIFT_M2_PER_S3 = 2.0  # How fast the variance of a driver's velocity grows.
_VELOCITY_AGE_S = 0.25  # The present velocity is an estimate, as good as a true one this old.


def sample(
    heat_maps: FloatArray,
    origin_cell: FloatArray,
    velocity_cells: FloatArray,
    cell_m: FloatArray,
    t_s: FloatArray,
    modes: int,
) -> tuple[FloatArray, FloatArray]:
    """Covers the last heat map with ends, and follows each back to the present. See `Sampler`.

    Each separate hill of the last heat map gets an end, and the other ends go where they cut the
    expected error most. A trajectory's probability is the mass nearest to its end.
    """
    heat_maps, origin_cell, velocity_cells, cell_m, t_s = checked(
        heat_maps, origin_cell, velocity_cells, cell_m, t_s, modes
    )
    order = z_order(*heat_maps.shape[2:])
    paths = np.empty((len(heat_maps), modes, len(t_s), 2))
    mass = np.empty((len(heat_maps), modes))
    for target, heat in enumerate(heat_maps):
        paths[target], mass[target] = _cover(heat, order, modes)
    cells, probability = likeliest_first(paths, mass)
    steady = origin_cell[:, None] + velocity_cells[:, None] * t_s[:, None]
    cells = _smooth(cells, steady, cell_m, t_s)
    _keep_standing(cells, steady, origin_cell)
    return cells, probability


def _cover(heat: FloatArray, order: IntArray, modes: int) -> tuple[FloatArray, FloatArray]:
    """Returns [mode, step, 2] paths and [mode] probabilities from [step, row, column]."""
    paths = np.empty((len(heat), modes, 2))
    later = scatter(heat[-1], order)
    paths[-1], mass = choose_ends(later, hill_medians(heat[-1], modes), modes)
    for step in reversed(range(len(heat) - 1)):
        earlier = scatter(heat[step], order)
        paths[step] = step_back(earlier, later, paths[step + 1], mass)
        later = earlier
    return paths.swapaxes(0, 1), mass


def _smooth(
    cells: FloatArray, steady: FloatArray, cell_m: FloatArray, t_s: FloatArray
) -> FloatArray:
    """Weighs each position against the acceleration it needs: a smoothing spline with fixed ends.

    Args:
        cells: [target, mode, step, 2] paths.
        steady: [target, step, 2] the path at constant velocity.
        cell_m: [target].
        t_s: [step].
    """
    identity, dt = np.eye(len(t_s)), np.diff(t_s, prepend=0.0)
    # Matrices that act on deviations from `steady`, which start at zero with zero velocity.
    velocity = np.diff(identity, axis=0, prepend=0.0) / dt[:, None]
    change = np.diff(velocity, axis=0, prepend=0.0)
    between_s = np.diff(t_s - dt / 2, prepend=-_VELOCITY_AGE_S)
    roughness = change.T @ (change / (_VELOCITY_DRIFT_M2_PER_S3 * between_s[:, None]))
    roughness[-1] = 0.0  # The ends stay, since the probabilities are theirs.
    system = identity + (_POSITION_NOISE_CELLS * cell_m[:, None, None]) ** 2 * roughness
    return steady[:, None] + np.linalg.inv(system)[:, None] @ (cells - steady[:, None])


def _keep_standing(cells: FloatArray, steady: FloatArray, origin_cell: FloatArray) -> None:
    """Pins the likeliest path to the origin where the grid cannot tell it from standing still."""
    paths = np.stack([cells[:, 0], steady], axis=1)
    standing = (np.abs(paths - origin_cell[:, None, None]) <= 0.5).all(axis=(1, 2, 3))
    cells[standing, 0] = origin_cell[standing, None]
