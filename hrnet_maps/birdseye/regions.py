"""Starting regions: numbered from left to right, and from near to far within a column."""

from typing import Any

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from hrnet_maps.birdseye import to_metres
from hrnet_maps.config import ModelConfig


def region_at(xy: FloatArray, config: ModelConfig) -> IntArray:
    """Returns [...] the region that holds each [..., xy] point, or else the nearest one."""
    grid = config.region_grid
    row = np.clip(xy[..., 0] // grid.pixel_m[0], 0, grid.rows - 1)
    column = np.clip((grid.side_m - xy[..., 1]) // grid.pixel_m[1], 0, grid.columns - 1)
    return (column * grid.rows + row).astype(np.int32)


def region_centres(config: ModelConfig) -> FloatArray:
    """Returns [region, xy] metres."""
    grid = config.region_grid
    column, row = np.divmod(np.arange(grid.rows * grid.columns), grid.rows)
    return to_metres(np.stack([grid.rows - 1 - row, column], -1), grid)


def first_vertex(region: Any, config: ModelConfig) -> Any:
    """Returns the index of the vertex on the near edge of each region, given as array or tensor."""
    rows = config.counter.regions[0]
    return region % rows * (config.drawer.steps // rows)


def as_image(values: FloatArray, config: ModelConfig) -> FloatArray:
    """Lays [..., region] values out as [..., row, column], like the bird's-eye image."""
    rows, columns = config.counter.regions
    return np.flip(values.reshape(*values.shape[:-1], columns, rows).swapaxes(-1, -2), -2)
