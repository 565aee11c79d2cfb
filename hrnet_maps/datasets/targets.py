"""What the network should say about labelled boundaries, as arrays of fixed shapes."""

from collections.abc import Sequence

import numpy as np

from drivecore.arrays import Arrays, FloatArray, IntArray
from drivecore.compiled import kernel
from hrnet_maps.birdseye import polylines, regions
from hrnet_maps.config import ModelConfig

SAMPLES_AN_EDGE = 2
FAR_M = 1.0
"""The map of distances stops here."""

# Where a boundary begins in mid-view is vague, so the model's own choice is often a row off.
_ROW_ERRORS = (-2, -1, 0, 1, 2)
_ROW_CHANCES = (0.05, 0.15, 0.6, 0.15, 0.05)
_LATE_FROM_THE_CAR = 0.03


def drawable(boundaries: Sequence[FloatArray], config: ModelConfig) -> list[FloatArray]:
    """Returns the parts that the network can draw. Of too many, the nearest to the car are kept."""
    parts = (polylines.clip_to_view(np.asarray(line, float), config.image) for line in boundaries)
    lines = [polylines.forward_part(part) for part in parts]
    lines = [line for line in lines if len(line) and np.ptp(line[:, 0]) >= config.step_m / 2]
    lines.sort(key=lambda line: np.linalg.norm(line, axis=1).min())
    return lines[: config.max_boundaries]


def make_targets(
    lines: Sequence[FloatArray], config: ModelConfig, noise_m: float, random: np.random.Generator
) -> Arrays:
    """Encodes `drawable` boundaries, in the order of their starting regions.

    Returns:
        `valid` [boundary]; `region` [boundary], the true start; `start` [boundary], a region near
        to it, to attend to and draw from; `last` [boundary], index of the last vertex; `y_m`
        [boundary, sample], the truth at `SAMPLES_AN_EDGE` points an edge, also beyond its ends.
    """
    slots, steps = config.max_boundaries, config.drawer.steps
    x_m = np.linspace(0, config.image.ahead_m, steps * SAMPLES_AN_EDGE + 1)
    y_m = np.zeros((slots, len(x_m)), np.float32)
    region, start, last = np.zeros((3, slots), np.int32)
    for slot, line in enumerate(lines):
        y_m[slot] = polylines.y_at(line, x_m)
        last[slot] = max(1, round(line[-1, 0] / config.step_m))
        region[slot], start[slot] = _starts(line, int(last[slot]), config, noise_m, random)
    valid = np.arange(slots) < len(lines)
    order = np.lexsort((region, ~valid))
    listed = {"valid": valid, "region": region, "start": start, "last": last, "y_m": y_m}
    return {name: a[order] for name, a in listed.items()}


def dense_targets(lines: Sequence[FloatArray], config: ModelConfig) -> Arrays:
    """Returns the [row, column] maps `distance_m` and `slope`, of the nearest boundary."""
    distance_m = np.full(config.map_shape, FAR_M, np.float32)
    slope = np.zeros(config.map_shape, np.float32)
    for line in lines:
        _paint(line, config, distance_m, slope)
    return {"distance_m": distance_m, "slope": slope}


def _starts(
    line: FloatArray, last: int, config: ModelConfig, noise_m: float, random: np.random.Generator
) -> list[int]:
    """Returns the true starting region, and one with an error such as the model makes."""
    row_m = config.region_grid.pixel_m[0]
    latest = (last - 1) * config.counter.regions[0] // config.drawer.steps
    row = min(round(line[0, 0] / row_m), latest)
    error = (
        random.choice(_ROW_ERRORS, p=_ROW_CHANCES) if row else random.random() < _LATE_FROM_THE_CAR
    )
    x_m = row_m * np.clip([row, row + error * (noise_m > 0)], 0, latest)
    y_m = polylines.y_at(line, x_m) + np.array([0, random.normal(0, noise_m)])
    return list(regions.region_at(np.stack([x_m + row_m / 2, y_m], -1), config))


def _paint(
    line: FloatArray, config: ModelConfig, distance_m: FloatArray, slope: FloatArray
) -> None:
    grid = config.map_grid
    row_m, column_m = grid.pixel_m
    x_m = grid.ahead_m - (np.arange(grid.rows) + 0.5) * row_m
    rows = np.flatnonzero((x_m >= line[0, 0]) & (x_m <= line[-1, 0]))
    behind, y_m, ahead = polylines.y_at(line, x_m[rows] + np.array([[-0.5], [0], [0.5]]))
    _nearest(
        rows, (grid.side_m - y_m) / column_m - 0.5, ahead - behind, column_m, distance_m, slope
    )


@kernel
def _nearest(
    rows: IntArray,
    columns: FloatArray,
    slopes: FloatArray,
    column_m: float,
    distance_m: FloatArray,
    slope: FloatArray,
) -> None:
    """Enters a line, given as a column and a slope for each of some rows, where it is nearest."""
    for point, row in enumerate(rows):
        across_m = column_m / np.sqrt(1 + slopes[point] ** 2)
        reach = FAR_M / across_m
        stop = min(distance_m.shape[1], int(columns[point] + reach) + 1)
        for column in range(max(0, int(columns[point] - reach)), stop):
            distance = abs(column - columns[point]) * across_m
            if distance < distance_m[row, column]:
                distance_m[row, column], slope[row, column] = distance, slopes[point]
