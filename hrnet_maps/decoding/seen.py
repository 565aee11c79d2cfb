"""Which stretches of a traced line show in the sweep, and which are inferred."""

import dataclasses
import math

import numpy as np

from drivecore.arrays import BoolArray, FloatArray
from hrnet_maps.birdseye import BirdseyeConfig, Channel, to_pixels
from hrnet_maps.tracing import Tracing

_ACROSS_M = np.linspace(-0.2, 0.2, 5)  # Wide enough for both stripes of a double line.
# A pixel over such a level shows the line. For paint that is 2.6 standard deviations of the noise.
_PAINT_LEVELS: dict[Channel, float] = {"contrast": 0.55, "intensity": 0.64, "brightness": 0.55}
_GROUND_LEVELS: dict[Channel, float] = {"occupancy": 0.5, "density": 0.06}


def mark_seen(tracing: Tracing, image: FloatArray, config: BirdseyeConfig) -> Tracing:
    """Marks where paint, or for a road edge the ground, gave returns in a bird's-eye image."""
    seen = []
    for line, kind in zip(tracing.boundaries, tracing.types, strict=True):
        levels = _GROUND_LEVELS if kind == "road_edge" else _PAINT_LEVELS | _GROUND_LEVELS
        name = next((name for name in levels if name in config.channels), config.channels[0])
        seen.append(
            _over(line, image[..., config.channels.index(name)], levels.get(name, 0), config)
        )
    return dataclasses.replace(tracing, seen=seen)


def _over(line: FloatArray, plane: FloatArray, level: float, config: BirdseyeConfig) -> BoolArray:
    """Returns [segment] whether a pixel of a [row, column] plane under it is over a level."""
    edges_m = np.diff(line, axis=0)
    across = edges_m[:, ::-1] * (-1, 1) / (np.hypot(*edges_m.T)[:, None] + 1e-9)
    count = math.ceil((np.abs(edges_m) / config.pixel_m).max() + 1e-6)
    along_m = line[:-1, None] + edges_m[:, None] * ((np.arange(count) + 0.5) / count)[:, None]
    points = along_m[:, :, None] + (across[:, None] * _ACROSS_M[:, None])[:, None]
    row, column = np.clip(np.rint(to_pixels(points, config)), 0, np.array(plane.shape) - 1).T
    return (plane[row.astype(int), column.astype(int)] > level).any(axis=(0, 1))
