"""How much paint each ray's footprint covers."""

import math

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.compiled import kernel
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M
from hrnet_maps.simulation.markings import (
    ALONG,
    DASH,
    HALF_WIDTH,
    OWNER,
    PATCH,
    PERIOD,
    STRENGTH,
    SYMBOL,
)

# Strokes are filed in cells, which are narrow because most strokes run ahead.
_CELL_X_M, _CELL_Y_M = 2.0, 0.5
_FIRST_X_M, _FIRST_Y_M = -2.0, -SIDE_M - 2.0
_ROWS, _COLUMNS = round((AHEAD_M + 4) / _CELL_X_M), round((2 * SIDE_M + 4) / _CELL_Y_M)
_PER_CELL = 15
_WIDEST_BEAM_M = 0.25


@kernel
def paint_hits(
    strokes: FloatArray,
    xyz: FloatArray,
    range_m: FloatArray,
    paved: BoolArray,
    surface: FloatArray,
    divergence_rad: float,
) -> tuple[FloatArray, IntArray]:
    """Looks up the strokes under hits.

    Args:
        strokes: [stroke, 10], as in `markings`.
        xyz: [hit, xyz], all in view or within its margin.
        range_m: [hit].
        paved: [hit] whether it is on the road.
        surface: [hit] brightness, which patches change in place.
        divergence_rad: How a beam widens.

    Returns:
        [hit] the share of good paint's contrast, and [hit] the line that it belongs to or `SYMBOL`.
    """
    filed, frames = _file(strokes)
    paint, owner = np.zeros(len(xyz), np.float32), np.full(len(xyz), SYMBOL, np.int16)
    for i in range(len(xyz)):
        row = int((xyz[i, 0] - _FIRST_X_M) / _CELL_X_M)
        column = int((xyz[i, 1] - _FIRST_Y_M) / _CELL_Y_M)
        for slot in range(filed[row, column, 0] * paved[i]):
            j = filed[row, column, slot + 1]
            dx, dy = xyz[i, 0] - strokes[j, 0], xyz[i, 1] - strokes[j, 1]
            along_m = dx * frames[j, 0] + dy * frames[j, 1]
            if not 0 <= along_m < frames[j, 2]:
                continue
            aside_m, half_m = abs(dy * frames[j, 0] - dx * frames[j, 1]), strokes[j, HALF_WIDTH]
            beam_m = min(0.015 + divergence_rad * range_m[i], _WIDEST_BEAM_M)
            cover = min(half_m + beam_m / 2 - aside_m, 2 * half_m, beam_m) / beam_m
            if cover <= 0 or (along_m + strokes[j, ALONG]) % strokes[j, PERIOD] >= strokes[j, DASH]:
                continue
            if strokes[j, OWNER] == PATCH:
                surface[i] *= 1 + cover * (strokes[j, STRENGTH] - 1)
            elif cover * strokes[j, STRENGTH] > paint[i]:
                paint[i], owner[i] = cover * strokes[j, STRENGTH], strokes[j, OWNER]
    return paint, owner


@kernel
def _file(strokes: FloatArray) -> tuple[IntArray, FloatArray]:
    """Returns [row, column, (count, strokes...)] and [stroke, (cos, sin, length)]."""
    filed = np.zeros((_ROWS, _COLUMNS, _PER_CELL + 1), np.int32)
    frames = np.empty((len(strokes), 3))
    for j in range(len(strokes) - 1, -1, -1):  # Boundaries come last, and must find room.
        x0, y0 = strokes[j, 0] - _FIRST_X_M, strokes[j, 1] - _FIRST_Y_M
        x1, y1 = strokes[j, 2] - _FIRST_X_M, strokes[j, 3] - _FIRST_Y_M
        length_m = math.hypot(x1 - x0, y1 - y0) + 1e-9
        frames[j] = (x1 - x0) / length_m, (y1 - y0) / length_m, length_m
        reach_m = strokes[j, HALF_WIDTH] + _WIDEST_BEAM_M / 2
        rows = _cells(x0, x1, reach_m * abs(frames[j, 1]), _CELL_X_M, _ROWS)
        columns = _cells(y0, y1, reach_m * abs(frames[j, 0]), _CELL_Y_M, _COLUMNS)
        for row in range(*rows):
            for column in range(*columns):
                if filed[row, column, 0] < _PER_CELL:
                    filed[row, column, 0] += 1
                    filed[row, column, filed[row, column, 0]] = j
    return filed, frames


@kernel
def _cells(one_m: float, other_m: float, reach_m: float, cell_m: float, n: int) -> tuple[int, int]:
    first, last = min(one_m, other_m) - reach_m, max(one_m, other_m) + reach_m
    return max(math.floor(first / cell_m), 0), min(math.floor(last / cell_m) + 1, n)
