"""The fields that `compact` should see in labelled lines, as whole numbers of one byte."""

import numpy as np

from drivecore.arrays import Arrays, FloatArray, IntArray
from drivecore.compiled import kernel
from drivecore.labels import LINE_TYPES, Labels
from hrnet_maps.config import FAMILIES, ModelConfig

REACH_M = 1.25
"""Cells farther than this from a line are told only that they are empty."""

OFFSET_UNIT_M, AXIS_UNIT = 0.01, 1 / 127
NO_LINE = -1
"""In place of a type: an index into `LINE_TYPES`, or its length where that is unknown."""

_AT_THE_BORDER_M = 0.5  # A line that ends there goes on beyond the view.


def field_targets(labels: Labels, config: ModelConfig) -> Arrays:
    """Describes to each cell the nearest line of each family.

    Returns:
        `lines` [family, row, column, (offset x, offset y, axis cos, axis sin, type)] int8, and
        `known` [family], whether that family was labelled.
    """
    grid = config.region_grid
    fields = np.zeros((len(FAMILIES), grid.rows, grid.columns, 5), np.int8)
    fields[..., -1] = NO_LINE
    distance_m = np.full(fields.shape[:-1], REACH_M)
    view = (float(grid.ahead_m), float(grid.side_m))
    for line, kind in zip(*labels.with_edges(), strict=True):
        line = np.asarray(line, np.float64)
        line = line[np.append(True, np.diff(line, axis=0).any(axis=1))] if len(line) else line
        if len(line) > 1:
            family, number = int(kind == "road_edge"), (*LINE_TYPES, kind).index(kind)
            _enter(_continued(line, *view), number, *view, distance_m[family], fields[family])
    return {"lines": fields, "known": np.array([True, labels.edges is not None])}


def _continued(line: FloatArray, ahead_m: float, side_m: float) -> FloatArray:
    """Lengthens a [point, xy] line at each end that lies on the view's border."""
    line = line.copy()
    for end, inner in ((0, 1), (-1, -2)):
        (x, y), outwards = line[end], line[end] - line[inner]
        if min(x, ahead_m - x, side_m - abs(y)) < _AT_THE_BORDER_M:
            line[end] += outwards * (REACH_M / np.hypot(*outwards))
    return line


@kernel
def _enter(
    line: FloatArray,
    number: int,
    ahead_m: float,
    side_m: float,
    distance_m: FloatArray,
    field: IntArray,
) -> None:
    """Enters a [point, xy] line of a type in the [row, column] cells that it is nearest to.

    Cells that lie beyond one of its ends are marked as empty.
    """
    rows, columns = distance_m.shape
    row_m, column_m = ahead_m / rows, 2 * side_m / columns
    for point in range(len(line) - 1):
        x, y = line[point, 0], line[point, 1]
        dx, dy = line[point + 1, 0] - x, line[point + 1, 1] - y
        squared = dx * dx + dy * dy
        top = int((ahead_m - max(x, x + dx) - REACH_M) / row_m)
        bottom = int((ahead_m - min(x, x + dx) + REACH_M) / row_m)
        left = int((side_m - max(y, y + dy) - REACH_M) / column_m)
        right = int((side_m - min(y, y + dy) + REACH_M) / column_m)
        for row in range(max(top, 0), min(bottom + 1, rows)):
            for column in range(max(left, 0), min(right + 1, columns)):
                u, v = ahead_m - (row + 0.5) * row_m - x, side_m - (column + 0.5) * column_m - y
                share = (u * dx + v * dy) / squared
                beyond = (point == 0 and share < 0) or (point == len(line) - 2 and share > 1)
                share = min(max(share, 0.0), 1.0)
                to_x, to_y = share * dx - u, share * dy - v
                distance = np.sqrt(to_x * to_x + to_y * to_y)
                if distance < distance_m[row, column]:
                    distance_m[row, column] = distance
                    cell = field[row, column]
                    cell[0], cell[1] = round(to_x / OFFSET_UNIT_M), round(to_y / OFFSET_UNIT_M)
                    cell[2] = round((dx * dx - dy * dy) / squared / AXIS_UNIT)
                    cell[3] = round(2 * dx * dy / squared / AXIS_UNIT)
                    cell[4] = NO_LINE if beyond else number
