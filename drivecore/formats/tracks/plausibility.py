"""Catches numbers that parse but cannot describe traffic, before they become a forecast."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.formats.common.guards import FARTHEST_M, require_at_most
from drivecore.scene import Scene
from drivecore.traffic import FASTEST_MPS

LONGEST_SCENE_S = 366 * 86_400.0
MAX_TRACKS_AT_ONCE = 10_000

_CUT_M_S = 30.0  # A change of velocity within one frame that only a lost digit explains.


def check_extent(scene: Scene) -> None:
    """Raises `ValueError` if a scene is larger than the Earth, longer than a year or too full."""
    for what, xy in (("a position", scene.tracks.xy), ("a map point", scene.road_map.xy)):
        farthest_m = max(xy.max(initial=0), -xy.min(initial=0))
        if farthest_m > FARTHEST_M:
            raise ValueError(f"has {what} {farthest_m:.3g} m from the origin")
    if scene.duration_s > LONGEST_SCENE_S:
        raise ValueError(f"has timestamps {scene.duration_s:.3g} s apart, which is over a year")
    if len(scene.tracks) > MAX_TRACKS_AT_ONCE:
        starts_s, ends_s = np.sort(scene.tracks.start_s), np.sort(scene.tracks.end_s)
        at_once = np.arange(1, len(starts_s) + 1) - np.searchsorted(ends_s, starts_s)
        require_at_most(int(at_once.max()), MAX_TRACKS_AT_ONCE, "tracks at one time")


def check_radians(heading: FloatArray) -> None:
    """Raises `ValueError` if [row] headings are in degrees."""
    size = np.abs(heading[np.isfinite(heading)])
    if len(size) and size.max() <= 360 and np.quantile(size, 0.95) > 4 * np.pi:
        raise ValueError("headings look like degrees; give --heading_unit=deg or compass")


def check_last_row(track: IntArray, time_s: FloatArray, value_m: FloatArray) -> None:
    """Raises `ValueError` if the number that ends a file has lost digits before its point.

    Args:
        track: [row] in the file's order, like the others.
        time_s: [row].
        value_m: [row] the coordinate that is the file's last column.
    """
    others = np.flatnonzero((track == track[-1]) & (time_s != time_s[-1]))
    rows = [*others[np.argsort(np.abs(time_s[others] - time_s[-1]))[1::-1]], -1]
    if len(rows) < 3 or not abs(value_m[-1]) < abs(value_m[rows[1]]) / 5:
        return
    with np.errstate(all="ignore"):
        before, last = np.abs(np.diff(value_m[rows]) / np.diff(time_s[rows]))
    if before < FASTEST_MPS and last > before + _CUT_M_S:
        raise ValueError("seems cut short: its last row has no line end, and leaps off its track")
