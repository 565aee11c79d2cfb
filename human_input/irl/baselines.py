"""What a learned reward is compared with on recorded drivers."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from human_input.irl.following import STEP_S, Situation
from human_input.irl.recordings import Recordings
from human_input.world import batches


def extrapolations(
    recordings: Recordings, rows: IntArray, time_s: FloatArray
) -> dict[str, FloatArray]:
    """Returns [row, step, xy] for each forecaster that learns nothing."""
    cases = batches.take(recordings.cases, rows)
    now_xy, ahead_s = cases.history_xy[:, -1:], time_s[:, None]
    velocity = (now_xy - cases.history_xy[:, -2:-1]) / STEP_S
    along_m = cases.situation.latest_speed_mps[:, None, None] * ahead_s * (1, 0)
    return {
        "constant_velocity": now_xy + velocity * ahead_s,
        "latest_velocity": now_xy + cases.latest_velocity_mps[:, None] * ahead_s,
        "along_the_lane": recordings.world_from_lane(
            cases.situation.place_m[:, None] + along_m, rows
        ),
    }


def regression(recordings: Recordings, train: IntArray, test: IntArray) -> FloatArray:
    """Returns [test row, step, xy] by least squares, from all that the reward sees."""
    situation = recordings.cases.situation
    inputs, moves_m = _columns(situation), recordings.cases.future - situation.place_m[:, None]
    weights = np.linalg.lstsq(inputs[train], moves_m[train].reshape(len(train), -1))[0]
    expected_m = (inputs[test] @ weights).reshape(len(test), -1, 2)
    return recordings.world_from_lane(situation.place_m[test, None] + expected_m, test)


def _columns(situation: Situation) -> FloatArray:
    speed_mps = situation.latest_speed_mps
    pulls = (
        situation.leader_share * (situation.leader_speed_mps - speed_mps),
        situation.flow_share * (situation.flow_speed_mps - speed_mps),
    )
    return np.column_stack([*situation, *pulls, np.ones_like(speed_mps)])
