"""Scores a sampler's trajectories against known modes."""

import dataclasses

import numpy as np
from scipy.optimize import linear_sum_assignment

from drivecore.arrays import FloatArray
from rotr_tf.samplers.known_modes import T_S, Case, deviations

LEAST_MASS = 0.05
"""Lighter modes need not be recovered."""

RECOVERED_WITHIN = 2.0
"""A mode is recovered by a trajectory of its own, within so many deviations at every step."""


@dataclasses.dataclass(frozen=True)
class Score:
    """How a sampler did on one case. Errors are expectations over the true drives.

    Attributes:
        modes: True modes with at least `LEAST_MASS`.
        missed: How many of those were not recovered.
        calibration: Total variation distance between the probabilities, and how often each
            trajectory is the one that ends nearest to the truth.
        top_1_m: Final error of the likeliest trajectory.
        best_m: Final error of the nearest trajectory.
        best_mean_m: Mean error over the steps of that same trajectory.
    """

    modes: int
    missed: int
    calibration: float
    top_1_m: float
    best_m: float
    best_mean_m: float


def arguments(
    cases: list[Case], modes: int = 6
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray, int]:
    """Returns a `Sampler`'s arguments for cases of one size, as one batch."""
    return (
        np.array([case.heat_maps for case in cases]),
        np.array([case.origin_cell for case in cases]),
        np.array([case.velocity_cells for case in cases]),
        np.array([case.cell_m for case in cases]),
        T_S,
        modes,
    )


def score(case: Case, cells: FloatArray, probability: FloatArray) -> Score:
    """Scores [mode, step, 2] trajectories with [mode] probabilities."""
    wanted = case.drives[case.mass >= LEAST_MASS]
    worst = np.array([deviations(cells, drives, case.cell_m).max(axis=1) for drives in wanted])
    fits = worst <= RECOVERED_WITHIN
    recovered = fits[linear_sum_assignment(fits, maximize=True)].sum()

    drives = np.concatenate(list(case.drives))
    weight = np.repeat(case.mass / case.drives.shape[1], case.drives.shape[1])
    final_m = np.linalg.norm(drives[:, None, -1] - cells[:, -1], axis=-1) * case.cell_m
    nearest = final_m.argmin(axis=1)
    mean_m = np.linalg.norm(drives - cells[nearest], axis=-1).mean(axis=1) * case.cell_m
    return Score(
        modes=len(wanted),
        missed=int(len(wanted) - recovered),
        calibration=float(np.abs(np.bincount(nearest, weight, len(cells)) - probability).sum() / 2),
        top_1_m=float(weight @ final_m[:, 0]),
        best_m=float(weight @ final_m.min(axis=1)),
        best_mean_m=float(weight @ mean_m),
    )
