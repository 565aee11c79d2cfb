"""The paper's diverse sampler as we recall it: max-sum decoding, and greedy masking.

A path of cells scores `sum_t log P_t(cell_t) - lambda * phi_t`, where phi is the squared distance
from the constant-velocity continuation, and infinite past a limit. A cell's velocity is that of
the best path into it (its back-pointer). That keeps the decoder first-order, and approximate.
"""

import numba
import numpy as np

from drivecore.arrays import FloatArray, IntArray
from rotr_tf.samplers.interface import checked, likeliest_first

_LAMBDA_PER_M2 = 0.1
_LIMIT_M_PER_S = 5.0
_LEAST_LIMIT_CELLS = 1.5  # Rounding to cells alone bends a straight path by about this much.
_LEAST_PROBABILITY = 1e-12
_BEAM = 1024  # Cells that are continued at each step.


def sample(
    heat_maps: FloatArray,
    origin_cell: FloatArray,
    velocity_cells: FloatArray,
    cell_m: FloatArray,
    t_s: FloatArray,
    modes: int,
    *,
    separation_m: float = 8.0,
) -> tuple[FloatArray, FloatArray]:
    """Decodes the best path, masks the cells near its end, and decodes again. See `Sampler`.

    Only the last step is masked, since true modes share their first cells. Paths end more than
    `separation_m` apart; once none is left, the best is repeated with probability 0.
    """
    heat_maps, origin_cell, velocity_cells, cell_m, t_s = checked(
        heat_maps, origin_cell, velocity_cells, cell_m, t_s, modes
    )
    cells = np.empty((len(heat_maps), modes, len(t_s), 2))
    scores = np.full((len(heat_maps), modes), -np.inf)
    rows, columns = np.indices(heat_maps.shape[2:])
    for target, heat in enumerate(heat_maps):
        log_heat = np.log(np.maximum(heat, _LEAST_PROBABILITY))
        # A mask on the last step changes nothing before it, so one forward pass serves all modes.
        score, previous = _forward(
            log_heat, origin_cell[target], velocity_cells[target], cell_m[target], t_s
        )
        for mode in range(modes):
            end = int(score.argmax())
            if score.flat[end] == -np.inf:
                cells[target, mode:] = cells[target, 0]
                break
            cells[target, mode], scores[target, mode] = _trace(previous, end), score.flat[end]
            column, row = cells[target, mode, -1]
            score[np.hypot(columns - column, rows - row) * cell_m[target] <= separation_m] = -np.inf
    # The steps are far from independent, so a path's weight is their geometric mean.
    weight = np.exp((scores - scores[:, :1]) / len(t_s))
    return likeliest_first(cells, weight / weight.sum(axis=1, keepdims=True))


@numba.njit(cache=True, nogil=True)
def _forward(
    log_heat: FloatArray, origin: FloatArray, velocity: FloatArray, cell_m: float, t_s: FloatArray
) -> tuple[FloatArray, IntArray]:
    """Returns the last step's [row, column] scores, and [step, row, column] flat back-pointers."""
    steps, rows, columns = log_heat.shape
    previous = np.zeros((steps, rows, columns), np.int32)
    stiffness = _LAMBDA_PER_M2 * cell_m**2
    score = np.full((rows, columns), -np.inf)
    limit = max(_LIMIT_M_PER_S * t_s[0] / cell_m, _LEAST_LIMIT_CELLS)
    x, y = origin + velocity * t_s[0]
    _continue(score, previous[0], 0, 0.0, x, y, stiffness, limit)
    score += log_heat[0]
    for step in range(1, steps):
        dt = t_s[step] - t_s[step - 1]
        stretch = dt / (t_s[step - 1] - (t_s[step - 2] if step > 1 else 0.0))
        limit = max(_LIMIT_M_PER_S * dt / cell_m, _LEAST_LIMIT_CELLS)
        before, score = score.ravel(), np.full((rows, columns), -np.inf)
        alive = np.flatnonzero(before > -np.inf)
        for cell in alive[np.argsort(-before[alive])[:_BEAM]]:
            row, column = divmod(cell, columns)
            back = previous[step - 1, row, column]
            x = column + stretch * (column - (back % columns if step > 1 else origin[0]))
            y = row + stretch * (row - (back // columns if step > 1 else origin[1]))
            _continue(score, previous[step], cell, before[cell], x, y, stiffness, limit)
        score += log_heat[step]
    return score, previous


@numba.njit(cache=True, nogil=True)
def _continue(
    score: FloatArray,
    previous: IntArray,
    cell: int,
    so_far: float,
    x: float,
    y: float,
    stiffness: float,
    limit: float,
) -> None:
    """Offers the path through `cell` to all cells within `limit` of its continuation (x, y)."""
    rows, columns = score.shape
    # A path that would leave the grid stays at its edge, so that one always exists.
    x, y = min(max(x, 0.0), columns - 1.0), min(max(y, 0.0), rows - 1.0)
    for row in range(int(max(y - limit, 0)), int(min(y + limit + 1, rows))):
        for column in range(int(max(x - limit, 0)), int(min(x + limit + 1, columns))):
            phi = (column - x) ** 2 + (row - y) ** 2
            offer = so_far - stiffness * phi
            if phi <= limit**2 and offer > score[row, column]:
                score[row, column], previous[row, column] = offer, cell


@numba.njit(cache=True, nogil=True)
def _trace(previous: IntArray, cell: int) -> FloatArray:
    """Returns [step, 2] the path into a flat cell of the last step."""
    path = np.empty((len(previous), 2))
    for step in range(len(previous) - 1, -1, -1):
        row, column = divmod(cell, previous.shape[2])
        path[step, 0], path[step, 1] = column, row
        cell = previous[step, row, column]
    return path
