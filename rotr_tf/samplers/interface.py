"""What every sampler takes and returns."""

from typing import Protocol

import numpy as np

from drivecore.arrays import FloatArray


class Sampler(Protocol):
    """Picks trajectories from heat maps: deterministically, and for each target on its own."""

    def __call__(
        self,
        heat_maps: FloatArray,
        origin_cell: FloatArray,
        velocity_cells: FloatArray,
        cell_m: FloatArray,
        t_s: FloatArray,
        modes: int,
    ) -> tuple[FloatArray, FloatArray]:
        """Samples. Positions are continuous (column, row), with cell centres at integers.

        Args:
            heat_maps: [target, step, row, column] probabilities; each step sums to 1.
            origin_cell: [target, 2] the present position.
            velocity_cells: [target, 2] the present velocity, in cells per second.
            cell_m: [target] metres per cell.
            t_s: [step] seconds after the present, increasing.
            modes: How many trajectories to return for each target.

        Returns:
            [target, mode, step, 2] positions and [target, mode] probabilities, which sum to 1.
            The likeliest mode is first.

        Raises:
            ValueError: If shapes disagree or a value is out of range.
        """


def checked(
    heat_maps: FloatArray,
    origin_cell: FloatArray,
    velocity_cells: FloatArray,
    cell_m: FloatArray,
    t_s: FloatArray,
    modes: int,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray]:
    """Returns a sampler's arrays as the kernels take them. Kernels check no bounds themselves."""
    heat_maps = np.ascontiguousarray(heat_maps, np.float32)
    origin_cell, velocity_cells, cell_m, t_s = (
        np.array(values, np.float64, order="C")
        for values in (origin_cell, velocity_cells, cell_m, t_s)
    )
    if heat_maps.ndim != 4 or 0 in heat_maps.shape[1:]:
        raise ValueError(f"heat_maps must be [target, step, row, column], not {heat_maps.shape}")
    targets, steps = heat_maps.shape[:2]
    for name, values, shape in (
        ("origin_cell", origin_cell, (targets, 2)),
        ("velocity_cells", velocity_cells, (targets, 2)),
        ("cell_m", cell_m, (targets,)),
        ("t_s", t_s, (steps,)),
    ):
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"{name} must be finite and of shape {shape}")
    if modes < 1 or (cell_m <= 0).any() or (np.diff(t_s, prepend=0.0) <= 0).any():
        raise ValueError("modes and cell_m must be positive, and t_s positive and increasing")
    totals = heat_maps.sum(axis=(2, 3))
    if not (np.abs(totals - 1) < 0.05).all() or heat_maps.min(initial=0) < 0:
        raise ValueError("each heat map must hold probabilities that sum to 1")
    return heat_maps, origin_cell, velocity_cells, cell_m, t_s


def likeliest_first(cells: FloatArray, probability: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Sorts [target, mode, step, 2] positions by their [target, mode] probabilities."""
    order = np.argsort(-probability, axis=1, kind="stable")
    targets = np.arange(len(order))[:, None]
    return cells[targets, order], probability[targets, order]
