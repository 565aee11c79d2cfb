"""Catches numbers that parse but cannot describe traffic, before they become a forecast."""

import numpy as np

from drivecore.roadmap import RoadMap
from drivecore.scene import LONGEST_GAP_S, Scene, Tracks

FARTHEST_M = 1e8
LONGEST_SCENE_S = 366 * 86_400.0

_SHORTEST_FRAME_S = 0.002  # Seconds or frame numbers read as milliseconds give 0.001 or less.
_FASTEST_M_S = 120.0
_FASTEST_DEGREES_S = 0.002  # 75 m/s eastwards at a latitude of 70 degrees.
_FARTHEST_FROM_MAP_M = 500.0
_SAMPLE_ROWS = 200_000


class UnitError(ValueError):
    """Timestamps or positions seem to be in another unit than the one assumed."""


def check_extent(scene: Scene) -> None:
    """Raises `ValueError` if a scene is larger than the Earth or longer than a year."""
    for what, xy in (("a position", scene.tracks.xy), ("a map point", scene.road_map.xy)):
        farthest_m = max(xy.max(initial=0), -xy.min(initial=0))
        if farthest_m > FARTHEST_M:
            raise ValueError(f"has {what} {farthest_m:.3g} m from the origin")
    if scene.duration_s > LONGEST_SCENE_S:
        raise ValueError(f"has timestamps {scene.duration_s:.3g} s apart, which is over a year")


def check_on_map(tracks: Tracks, road_map: RoadMap) -> None:
    """Raises `ValueError` if there is a map, and it lies nowhere near the tracks."""
    if not len(road_map):
        return
    below = road_map.xy.min(axis=0) - tracks.xy.max(axis=0)
    above = tracks.xy.min(axis=0) - road_map.xy.max(axis=0)
    if (gap_m := max(*below, *above)) > _FARTHEST_FROM_MAP_M:
        raise ValueError(f"its tracks lie {gap_m:.0f} m from its map; is the map's origin right?")


def check_units(tracks: Tracks) -> None:
    """Raises an error unless frame times and speeds are those of road traffic.

    Raises:
        UnitError: If another unit of time or length would explain them.
        ValueError: If positions are in degrees.
    """
    rows = np.arange(1, len(tracks.time_s), len(tracks.time_s) // _SAMPLE_ROWS + 1)
    rows = rows[~np.isin(rows, tracks.offsets)]
    if not len(rows):
        return
    frame_s = tracks.time_s[rows] - tracks.time_s[rows - 1]
    usual_s = np.median(frame_s)
    if not _SHORTEST_FRAME_S <= usual_s <= LONGEST_GAP_S:
        raise UnitError(
            f"timestamps are {usual_s:.3g} s apart, outside the usable {_SHORTEST_FRAME_S} to 1 s, "
            "so they may be in another unit"
        )

    with np.errstate(over="ignore"):
        speeds = np.hypot(*(tracks.xy[rows] - tracks.xy[rows - 1]).T) / frame_s
    if not speeds.any():
        return
    brisk = np.quantile(speeds[speeds > 0], 0.75, method="lower")
    if brisk > _FASTEST_M_S:
        raise UnitError(
            f"road users move at {brisk:.4g} m/s, so positions or timestamps may be in another unit"
        )
    sample = tracks.xy[rows]
    on_the_globe = np.abs(sample).max() <= 360 and np.abs(sample).max(axis=0).min() <= 90
    compact = np.quantile(np.abs(sample - np.median(sample, axis=0)), 0.9) < 0.5
    if brisk < _FASTEST_DEGREES_S and on_the_globe and compact:
        raise ValueError("positions look like degrees; project them to metres, in UTM for example")
