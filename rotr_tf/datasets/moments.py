"""Chooses the (track, moment) pairs that are trained on, forecast or scored."""

from collections.abc import Sequence

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.compiled import kernel
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, AgentClass, Scene
from rotr_tf.config import DataConfig, InputConfig
from rotr_tf.inputs import motion
from rotr_tf.inputs.table import TrackTable

PARKED_M = 2.0
"""A track that moves less than this is standing still."""

_RECENT_ROWS = 6
_USUAL_INTERVAL_S = 0.1
_JITTER = 0.2  # As a share of the interval between frames.
_HICCUP_S = 0.25


def is_of_class(tracks: TrackTable, classes: Sequence[str]) -> BoolArray:
    """Returns [track] whether it is of one of the named classes."""
    return np.isin(tracks.classes, [AgentClass[name.upper()] for name in classes])


def is_target(tracks: TrackTable, classes: Sequence[str]) -> BoolArray:
    """Returns [track] whether it is marked, or of one of the named classes."""
    return tracks.marked | is_of_class(tracks, classes)


def training_moments(
    tracks: TrackTable, wanted: BoolArray, inputs: InputConfig, data: DataConfig
) -> tuple[IntArray, FloatArray]:
    """Returns [example] tracks and times: every moment of the wanted tracks that has a future.

    Parked cars are thinned by their past alone. Thinning by their future would teach that a car
    at rest is about to leave.
    """
    every_s = np.where(tracks.marked, data.marked_every_s, data.every_s)
    track, now_s, parked = _moments(tracks, wanted, every_s, inputs.history_s, inputs.step_s)
    moving, resting = np.flatnonzero(~parked), np.flatnonzero(parked)
    if len(moving) and len(resting) > data.parked_share * len(track):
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
    is as soon as a frame that was due lacks it. A marked track counts from its first row on.
    """
    begun = np.arange(tracks.first_track[scene], tracks.first_track[scene + 1])
    begun = begun[tracks.start_s[begun] <= now_s + SAME_TIME_S]
    seen_s = _recent_times(tracks, begun, now_s)
    recent = now_s - seen_s[:, -1] <= LONGEST_GAP_S
    there = np.zeros(len(begun), bool)
    there[recent] = _not_overdue(seen_s[recent], now_s) if recent.any() else False
    return begun[there | tracks.marked[begun]]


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
    return ~missed & (now_s - last_s <= patience_s)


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


@kernel
def _recent_times(tracks: TrackTable, chosen: IntArray, now_s: float) -> FloatArray:
    time_s, offsets = tracks.time_s, tracks.offsets
    seen_s = np.empty((len(chosen), _RECENT_ROWS))
    for case, track in enumerate(chosen):
        end = motion.rows_until(time_s, offsets[track], offsets[track + 1], now_s)
        for row in range(_RECENT_ROWS):
            seen_s[case, row] = time_s[max(end - _RECENT_ROWS + row, offsets[track])]
    return seen_s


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
