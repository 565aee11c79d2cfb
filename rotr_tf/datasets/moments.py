"""Chooses the (track, moment) pairs that are trained on, forecast or scored."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.compiled import kernel
from drivecore.errors import UserError
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, AgentClass, Scene
from rotr_tf.config import DataConfig, InputConfig
from rotr_tf.inputs import motion
from rotr_tf.inputs.table import TrackTable

PARKED_M = 2.0
"""A track that moves less than this is standing still."""

PEOPLE = ("cyclist", "pedestrian")
"""The default targets in data without vehicles."""

_RECENT_ROWS = 6
_USUAL_INTERVAL_S = 0.1
_JITTER = 0.2  # As a share of the interval between frames.
_HICCUP_S = 0.25


def is_of_class(
    tracks: TrackTable,
    classes: Sequence[str],
    chosen: IntArray | None = None,
    now_s: ArrayLike = np.inf,
) -> BoolArray:
    """Returns [case] whether a track is of one of the named classes, as known at its time.

    Args:
        tracks: The table.
        classes: Names of `AgentClass`, or one name.
        chosen: [case] tracks, by default all.
        now_s: [case] times, or one for all. The default is each track's end.
    """
    chosen = np.arange(len(tracks.classes)) if chosen is None else chosen
    return np.isin(classes_at(tracks, chosen, now_s), _class_values(classes))


def classes_at(tracks: TrackTable, chosen: IntArray, now_s: ArrayLike) -> IntArray:
    """Returns [case] the `AgentClass` of each chosen track, as known at its time."""
    if not len(tracks.row_classes):
        return tracks.classes[chosen]
    cases = zip(chosen.tolist(), np.broadcast_to(now_s, len(chosen)), strict=True)
    return tracks.row_classes[[_latest_row(tracks, *case) for case in cases]]


def is_target(
    tracks: TrackTable,
    classes: Sequence[str],
    chosen: IntArray | None = None,
    now_s: ArrayLike = np.inf,
) -> BoolArray:
    """Like `is_of_class`, but a marked track is a target whatever its class."""
    marked = tracks.marked if chosen is None else tracks.marked[chosen]
    return marked | is_of_class(tracks, classes, chosen, now_s)


def targets_at(tracks: TrackTable, scene: int, now_s: float, classes: Sequence[str]) -> IntArray:
    """Returns those of one scene's tracks that are present at `now_s`, and are targets then."""
    there = present_at(tracks, scene, now_s)
    return there[is_target(tracks, classes, there, now_s)]


def _class_values(classes: Sequence[str]) -> list[int]:
    known = {kind.name.lower(): kind for kind in AgentClass}
    names = classes.split(",") if isinstance(classes, str) else classes
    if unknown := [name for name in names if name.lower() not in known]:
        raise UserError(f"unknown class {unknown[0]!r}; choose from {', '.join(known)}")
    return [known[name.lower()] for name in names]


def _latest_row(tracks: TrackTable, track: int, now_s: float) -> int:
    first, end = tracks.offsets[track : track + 2]
    return int(
        first + max(1, tracks.time_s[first:end].searchsorted(now_s + SAME_TIME_S, "right")) - 1
    )


def training_moments(
    tracks: TrackTable, wanted: BoolArray, inputs: InputConfig, data: DataConfig
) -> tuple[IntArray, FloatArray]:
    """Returns [example] tracks and times: every moment of the wanted tracks that has a future.

    A track must also be of `data.targets` at that moment, or marked. Parked cars are thinned by
    their past alone. Thinning by their future would teach that a car at rest is about to leave.
    """
    if not len(tracks.row_classes):
        wanted = wanted & is_target(tracks, data.targets)
    every_s = np.where(tracks.marked, data.marked_every_s, data.every_s)
    track, now_s, parked = _moments(tracks, wanted, every_s, inputs.history_s, inputs.step_s)
    target = is_target(tracks, data.targets, track, now_s)
    moving, resting = np.flatnonzero(target & ~parked), np.flatnonzero(target & parked)
    if len(moving) and len(resting) > data.parked_share * target.sum():
        count = int(len(moving) * data.parked_share / (1 - data.parked_share))
        resting = resting[np.linspace(0, len(resting) - 1, count).astype(int)]
    kept = np.concatenate([moving, resting])
    return track[kept], now_s[kept]


def observed_times(scene: Scene, first_s: float, end_s: float, every_s: float) -> FloatArray:
    """Returns `np.arange(first_s, end_s, every_s)`, less the times in pauses of the recording.

    One stray timestamp can make a scene months long, nearly all of it empty.
    """
    seen_s = np.unique(scene.tracks.time_s)
    pauses = np.flatnonzero(np.diff(seen_s) > LONGEST_GAP_S + 3 * SAME_TIME_S)
    starts_s = seen_s[[0, *(pauses + 1)]] - SAME_TIME_S
    ends_s = np.minimum(seen_s[[*pauses, -1]] + LONGEST_GAP_S + SAME_TIME_S, end_s)
    steps = np.maximum(np.ceil((np.stack([starts_s, ends_s], axis=1) - first_s) / every_s), 0)
    return first_s + every_s * np.concatenate([np.arange(*span) for span in steps])


def present_at(tracks: TrackTable, scene: int, now_s: float) -> IntArray:
    """Returns those of one scene's tracks that are there at `now_s`, judging by the past alone.

    A track is there until its next observation is overdue. Where all tracks share a clock, that
    is as soon as a frame that was due lacks it. A marked track counts from its first row on. A row
    whose position was dropped still shows that the track is there, and of the pieces of a split
    track only the latest is.
    """
    begun = np.arange(tracks.first_track[scene], tracks.first_track[scene + 1])
    begun = begun[tracks.start_s[begun] <= now_s + SAME_TIME_S]
    seen_s = _recent_times(tracks, begun, now_s)
    recent = now_s - seen_s[:, -1] <= LONGEST_GAP_S
    there = np.zeros(len(begun), bool)
    if recent.any():
        there[recent] = _not_overdue(_with_dropped(tracks, begun, seen_s, now_s)[recent], now_s)
    by_age = np.lexsort((seen_s[:, -1], tracks.identity[begun]))
    latest = by_age[np.diff(tracks.identity[begun][by_age], append=-1) != 0]
    return begun[latest[(there | tracks.marked[begun])[latest]]]


def _with_dropped(
    tracks: TrackTable, chosen: IntArray, seen_s: FloatArray, now_s: float
) -> FloatArray:
    """Adds to [track, row] recent times those of the dropped rows that follow them.

    A track of one row gets none, since it has no velocity to be carried on with.
    """
    first, end = tracks.dropped_s.searchsorted(now_s + np.array([-LONGEST_GAP_S, SAME_TIME_S]))
    cases = chosen.searchsorted(tracks.dropped_tracks[first:end]).clip(max=len(chosen) - 1)
    own = chosen[cases] == tracks.dropped_tracks[first:end]
    seen_s = seen_s.copy()
    for case, when_s in zip(cases[own], tracks.dropped_s[first:end][own], strict=True):
        if seen_s[case, -2] < seen_s[case, -1] < when_s - SAME_TIME_S:
            seen_s[case] = [*seen_s[case, 1:], when_s]
    return seen_s


def _not_overdue(seen_s: FloatArray, now_s: float) -> BoolArray:
    """Judges [track, row] recent times, which repeat a track's first where it has too few."""
    steps_s = np.diff(seen_s, axis=1)
    counts = (steps_s > 0).sum(axis=1)
    usual_s = float(np.median(steps_s[steps_s > 0])) if counts.any() else _USUAL_INTERVAL_S
    # The median of each track's steps, of which those that it lacks sort first.
    own_s = np.sort(steps_s, axis=1)[np.arange(len(counts)), -1 - counts // 2]
    own_s[counts == 0] = usual_s
    apart_s = np.diff(np.sort(seen_s, axis=None))
    shared_clock = not ((apart_s > SAME_TIME_S) & (apart_s < _JITTER * usual_s)).any()
    last_s = seen_s[:, -1]
    missed = shared_clock & (last_s.max() - last_s > (1 - _JITTER) * own_s)
    # In the latest frame, a track also outlasts a hiccup of the recorder.
    patience_s = np.maximum(1.5 * own_s, np.where(last_s == last_s.max(), _HICCUP_S, 0))
    return ~missed & (now_s - last_s <= patience_s + SAME_TIME_S)


@kernel
def has_label(tracks: TrackTable, chosen: IntArray, when_s: FloatArray) -> BoolArray:
    """Returns [case] whether each chosen track has a known position at its time."""
    time_s, xy, offsets = tracks.time_s, tracks.xy, tracks.offsets
    known = np.empty(len(chosen), np.bool_)
    for case, track in enumerate(chosen):
        known[case] = motion.label_at(time_s, xy, offsets[track], offsets[track + 1], when_s[case])[
            2
        ]
    return known


def _recent_times(tracks: TrackTable, chosen: IntArray, now_s: float) -> FloatArray:
    """Returns [track, row] the latest times, the first repeated where a track has too few."""
    first, end = tracks.offsets[chosen], tracks.offsets[chosen + 1]
    seen = _rows_until(tracks.time_s, first, end, float(now_s))
    return tracks.time_s[np.maximum(seen[:, None] + np.arange(-_RECENT_ROWS, 0), first[:, None])]


@kernel
def _rows_until(time_s: FloatArray, first: IntArray, end: IntArray, now_s: float) -> IntArray:
    for track in range(len(end)):
        end[track] = motion.rows_until(time_s, first[track], end[track], now_s)
    return end


@kernel
def _moments(
    tracks: TrackTable, wanted: BoolArray, every_s: FloatArray, history_s: float, step_s: float
) -> tuple[IntArray, FloatArray, BoolArray]:
    time_s, xy, offsets = tracks.time_s, tracks.xy, tracks.offsets
    found = []
    for track in np.flatnonzero(wanted):
        first, end = offsets[track], offsets[track + 1]
        oldest = first
        # Staggered, so that tracks differ in how much history their first example has.
        due_s = time_s[first] + every_s[track] * (track % 5) / 5
        for row in range(first, end):
            if time_s[row] < due_s - 0.2 * every_s[track]:
                continue
            due_s = time_s[row] + every_s[track]
            while time_s[oldest] < time_s[row] - history_s:
                oldest += 1
            if motion.label_at(time_s, xy, first, end, time_s[row] + step_s)[2]:
                moved_m = np.hypot(xy[row, 0] - xy[oldest, 0], xy[row, 1] - xy[oldest, 1])
                slow = moved_m <= PARKED_M * (time_s[row] - time_s[oldest]) / history_s
                found.append((track, time_s[row], slow))
    track_of = np.array([moment[0] for moment in found])
    return track_of, np.array([m[1] for m in found]), np.array([m[2] for m in found])
