"""Catches numbers that parse but cannot describe traffic, before they become a forecast."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.formats.common.guards import FARTHEST_M, require_at_most
from drivecore.scene import LONGEST_GAP_S, Scene, Tracks

LONGEST_SCENE_S = 366 * 86_400.0
MAX_TRACKS_AT_ONCE = 10_000

_SHORTEST_FRAME_S = 0.002  # Seconds or frame numbers read as milliseconds give 0.001 or less.
_FASTEST_M_S = 120.0
_FASTEST_DEGREES_S = 0.002  # 75 m/s eastwards at a latitude of 70 degrees.
_SAMPLE_ROWS = 200_000
_FEW_FRAMES = 10
_LEAP_M = 500.0
_CUT_M_S = 30.0  # A change of velocity within one frame that only a lost digit explains.


class UnitError(ValueError):
    """Timestamps or positions seem to be in another unit than the one assumed."""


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


def check_units(tracks: Tracks) -> None:
    """Raises an error unless frame times and speeds are those of road traffic.

    Raises:
        UnitError: If another unit of time or length would explain them.
        ValueError: If positions are in degrees, or ids number the rows.
    """
    if len(tracks) == len(tracks.time_s) and len(np.unique(tracks.time_s)) > _FEW_FRAMES:
        raise ValueError("has a different id in every row; an id must stay with its road user")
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


def check_radians(heading: FloatArray) -> None:
    """Raises `ValueError` if [row] headings are in degrees."""
    size = np.abs(heading[np.isfinite(heading)])
    if len(size) and size.max() <= 360 and np.quantile(size, 0.75) > 4 * np.pi:
        raise ValueError("headings look like degrees; convert them to radians, or leave them out")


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
    if before < _FASTEST_M_S and last > before + _CUT_M_S:
        raise ValueError("seems cut short: its last row has no line end, and leaps off its track")


def describe_leap(tracks: Tracks) -> str:
    """Describes the first leap that no road user makes, as to a placeholder position; else ""."""
    for axis in tracks.xy.T:
        steps_m = np.diff(axis)
        rows = np.flatnonzero(np.abs(steps_m, out=steps_m) > _LEAP_M)
        if len(rows):
            rows = rows[tracks.time_s[rows + 1] - tracks.time_s[rows] <= LONGEST_GAP_S]
            for row in rows[~np.isin(rows + 1, tracks.offsets)][:1]:
                name = tracks.ids[np.searchsorted(tracks.offsets, row, "right") - 1]
                return f"track {name!s} leaps {steps_m[row]:,.0f} m at {tracks.time_s[row + 1]:g} s"
    return ""
