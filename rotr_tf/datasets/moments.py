"""Chooses the (track, moment) pairs that are trained on, forecast or scored."""

from collections.abc import Sequence

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.compiled import kernel
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, AgentClass
from rotr_tf.config import DataConfig, InputConfig
from rotr_tf.inputs import motion
from rotr_tf.inputs.table import TrackTable

PARKED_M = 2.0
"""A track that moves less than this is standing still."""

_RECENT_S = 0.5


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


def present_at(tracks: TrackTable, scene: int, now_s: float) -> IntArray:
    """Returns those of one scene's tracks that are there at `now_s`, judging by the past alone.

    That is the latest frame's tracks, or all seen lately if tracks do not share their timestamps.
    A marked track counts from its first observation on.
    """
    candidates = np.arange(tracks.first_track[scene], tracks.first_track[scene + 1])
    candidates = candidates[tracks.start_s[candidates] <= now_s + SAME_TIME_S]
    seen_s = _last_seen(tracks, candidates, np.full(len(candidates), now_s))
    frame_s = seen_s.max(initial=-np.inf)
    there = seen_s >= frame_s - SAME_TIME_S
    lately = ~there & (seen_s > frame_s - _RECENT_S)
    if lately.sum() >= there.sum() > 0:
        oldest = candidates[there][tracks.start_s[candidates[there]].argmin()]
        also_seen_s = _last_seen(tracks, np.full(lately.sum(), oldest), seen_s[lately])
        shared_clock = np.mean(np.abs(also_seen_s - seen_s[lately]) <= SAME_TIME_S) >= 0.5
        there |= lately & ~shared_clock
    return candidates[(there & (now_s - frame_s < LONGEST_GAP_S)) | tracks.marked[candidates]]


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
def _last_seen(tracks: TrackTable, chosen: IntArray, when_s: FloatArray) -> FloatArray:
    """Returns [case] the latest observation of each chosen track by its time, else its first."""
    time_s, offsets = tracks.time_s, tracks.offsets
    seen_s = np.empty(len(chosen))
    for case, track in enumerate(chosen):
        end = motion.rows_until(time_s, offsets[track], offsets[track + 1], when_s[case])
        seen_s[case] = time_s[max(end - 1, offsets[track])]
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
