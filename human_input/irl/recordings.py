"""Turns recorded tracks into demonstrations, each in the frame of its driver's lane."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, AgentClass, Scene, Tracks
from human_input.irl import following
from human_input.irl.drivers import label_drivers
from human_input.irl.following import HISTORY_STEPS, STEP_S, Situation
from human_input.irl.lanes import LaneFrame, Lanes
from human_input.world import batches
from human_input.world.config import CAR_LENGTH_M

_LEAST_SPEED_MPS = 1.0
_LATEST_S = 0.1
_VIEW_M = 100.0
_MOST_SCENES_BEFORE_A_MAP = 200


class Case(NamedTuple):
    """One driver at one moment. Only `future` knows what comes after it.

    Attributes:
        situation: What the driver could see, in the lane's frame with the driver at along = 0.
        history_xy: [step, xy] up to the present, in the source's frame.
        latest_velocity_mps: [xy] over the last tenth of a second.
        future_xy: [step, xy].
        future: [step, (along, left)] the same in the lane's frame.
        along_m: The driver's place in `frame`.
    """

    situation: Situation
    history_xy: FloatArray
    latest_velocity_mps: FloatArray
    future_xy: FloatArray
    future: FloatArray
    along_m: FloatArray


@dataclasses.dataclass(frozen=True, eq=False)
class Recordings:
    """Every moment at which a vehicle moves along a lane, and is seen for long enough.

    Attributes:
        cases: [case].
        frames: [case] the lanes.
        drivers: [case] labels.
    """

    cases: Case
    frames: list[LaneFrame]
    drivers: IntArray

    def world_from_lane(self, places: FloatArray, rows: IntArray) -> FloatArray:
        """Maps [row, step, (along, left)] of some cases to [row, step, xy]."""
        shifts = ((self.cases.along_m[row], 0) for row in rows)
        triples = zip(rows, places, shifts, strict=True)
        return np.array([self.frames[row].world_from_lane(p + shift) for row, p, shift in triples])


class NothingToLearnError(ValueError):
    """The scenes hold no demonstration. The message says why."""


def collect(scenes: Iterable[Scene], horizon_steps: int, every_s: float, most: int) -> Recordings:
    """Takes a case from each vehicle every so many seconds, until there are `most`.

    Raises:
        NothingToLearnError: If there is none.
    """
    cases, frames, owners, paths, mapped = [], [], [], [], 0
    names: list[tuple[str | int, str]] = []
    for number, scene in enumerate(scenes):
        lanes, tracks = Lanes(scene.road_map), scene.tracks
        if not len(lanes):
            if not mapped and number >= _MOST_SCENES_BEFORE_A_MAP:
                break
            continue
        mapped += 1
        index_of: dict[int, int] = {}
        for track, frame, case in _cases(scene, lanes, horizon_steps, every_s):
            if track not in index_of:
                index_of[track] = len(names)
                names.append((scene.place or number, tracks.ids[track]))
                paths.append(tracks.xy[tracks.rows(track)])
            cases.append(case)
            frames.append(frame)
            owners.append(index_of[track])
            if len(cases) == most:
                break
        if len(cases) == most:
            break
    if not mapped:
        raise NothingToLearnError(
            "has no lane map, which inverse RL needs; CommonRoad, Argoverse 2, Waymo, "
            "INTERACTION's layout with a Lanelet2 map, and .scenes files have one"
        )
    if not cases:
        seconds = (HISTORY_STEPS + horizon_steps) * STEP_S
        raise NothingToLearnError(f"has no vehicle that drives along a lane for {seconds:g} s")
    stacked = batches.stack(cases, axis=0)
    return Recordings(stacked, frames, label_drivers(names, paths)[owners])


def _cases(
    scene: Scene, lanes: Lanes, horizon_steps: int, every_s: float
) -> Iterator[tuple[int, LaneFrame, Case]]:
    tracks = scene.tracks
    past_s = np.append(STEP_S * np.arange(-HISTORY_STEPS, 1), -_LATEST_S)
    future_s = STEP_S * np.arange(1, horizon_steps + 1)
    length_m = np.nan_to_num(tracks.size_m[:, 0], nan=CAR_LENGTH_M)
    clock_s, start_s, end_s = np.unique(tracks.time_s), tracks.start_s, tracks.end_s
    wanted_s = np.arange(-past_s[0], scene.duration_s - future_s[-1] + SAME_TIME_S, every_s)
    # A moment is a recorded one, so that the present needs no later observation.
    for now_s in np.unique(clock_s[np.searchsorted(clock_s, wanted_s - SAME_TIME_S)]):
        present = np.flatnonzero((start_s <= now_s + SAME_TIME_S) & (end_s >= now_s - SAME_TIME_S))
        past = np.array(
            [_positions(tracks, track, now_s + past_s, now_s) for track in present.tolist()]
        )
        history, latest = past[:, :-1], (past[:, -2] - past[:, -1]) / _LATEST_S
        seen = np.isfinite(history[:, -2:]).all(axis=(1, 2))
        for row in np.flatnonzero(tracks.classes[present] == AgentClass.VEHICLE):
            future_xy = _positions(tracks, present[row], now_s + future_s)
            dx, dy = (history[row, -1] - history[row, -2]) / STEP_S
            whole = np.isfinite(past[row]).all() and np.isfinite(future_xy).all()
            if not whole or np.hypot(dx, dy) < _LEAST_SPEED_MPS:
                continue
            if (frame := lanes.frame_at(history[row, -1], np.arctan2(dy, dx))) is None:
                continue
            near = seen & (np.linalg.norm(history[:, -1] - history[row, -1], axis=1) < _VIEW_M)
            near[row] = False
            own = frame.lane_from_world(np.concatenate([past[row], future_xy]))
            origin = np.array([own[HISTORY_STEPS, 0], 0.0])
            own, future = np.split(own - origin, [len(past_s)])
            others = frame.lane_from_world(history[near, -2:]) - origin
            clearance_m = (length_m[present[near]] + length_m[present[row]]) / 2
            situation = following.situation(own[:-1], -own[-1, 0] / _LATEST_S, others, clearance_m)
            yield (
                present[row],
                frame,
                Case(situation, history[row], latest[row], future_xy, future, origin[0]),
            )


def _positions(
    tracks: Tracks, track: int, times_s: FloatArray, until_s: float = np.inf
) -> FloatArray:
    """Returns [time, xy] from observations up to `until_s`: NaN beyond them and in long gaps."""
    time_s, xy = tracks.time_s[tracks.rows(track)], tracks.xy[tracks.rows(track)]
    count = np.searchsorted(time_s, until_s + SAME_TIME_S, side="right")
    time_s, xy = time_s[:count], xy[:count]
    after = np.searchsorted(time_s, times_s - SAME_TIME_S)
    later, earlier = time_s[np.minimum(after, len(time_s) - 1)], time_s[np.maximum(after - 1, 0)]
    between = (after > 0) & (after < len(time_s)) & (later - earlier < LONGEST_GAP_S)
    known = between | (np.abs(later - times_s) <= SAME_TIME_S)
    points = np.stack([np.interp(times_s, time_s, axis) for axis in xy.T], axis=-1)
    return np.where(known[:, None], points, np.nan)
