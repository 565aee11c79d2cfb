"""The cases that a model is scored on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivecore import geometry
from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.roadmap import RoadMap
from drivecore.scene import SAME_TIME_S, Scene
from rotr_tf.challenges import CHALLENGES, Challenge
from rotr_tf.config import InputConfig
from rotr_tf.datasets import moments
from rotr_tf.datasets.splits import Subset
from rotr_tf.inputs.examples import Examples, Requests, make_requests
from rotr_tf.inputs.table import SceneTable, tabulate

_TURN_RAD = np.radians(30)
_STEADY_MPS = 1.0


class Cases(NamedTuple):
    """Targets of some scenes, at moments when their tracks last to the horizon."""

    scenes: list[Scene]
    table: SceneTable
    requests: Requests

    def locate(self, case: int) -> tuple[Scene, int, float]:
        """Returns the scene of a case, its track within that scene, and its present."""
        request, tracks = self.requests[case], self.table.tracks
        scene = tracks.scene[request["track"]]
        track = request["track"] - tracks.first_track[scene]
        return self.scenes[scene], int(track), float(request["now_s"])

    def road_maps(self, requests: Requests) -> list[RoadMap]:
        """Returns the map of each of some of the requests."""
        return [self.scenes[scene].road_map for scene in self.table.tracks.scene[requests["track"]]]


def find_cases(
    subset: Subset,
    inputs: InputConfig,
    classes: Sequence[str],
    now_s: Sequence[float] = (),
    every_s: float | None = None,
    shards: IntArray | None = None,
    *,
    challenge: Challenge | None = None,
) -> Iterator[Cases]:
    """Yields cases shard by shard.

    Args:
        subset: The scenes.
        inputs: Gives the history and the horizon.
        classes: Which road users are targets, besides the marked ones.
        now_s: Moments to score in each scene.
        every_s: Or their spacing. With neither: the dataset's present, else every second.
        shards: Which to read, by default all.
        challenge: Narrows the targets to its own. Waymo's need not last to the horizon.
    """
    for shard in subset.shards if shards is None else shards:
        scenes = subset.read(int(shard))
        table = tabulate(scenes)
        tracks = table.tracks
        wanted = subset.allowed(tracks)
        if challenge:
            wanted = wanted & np.concatenate([challenge.targets(scene.tracks) for scene in scenes])
        requests = [make_requests(inputs, [], 0.0)]
        for index, scene in enumerate(scenes):
            given_s = [float(scene.elapsed_s(when_s)) for when_s in now_s]
            for when_s in given_s or _default_times(scene, inputs, every_s):
                there = moments.targets_at(tracks, index, when_s, classes)
                requests.append(make_requests(inputs, there[wanted[there]], when_s))
        joined = np.concatenate(requests, dtype=requests[0].dtype)
        lasting = moments.has_label(tracks, joined["track"], joined["now_s"] + inputs.horizon_s)
        yield Cases(scenes, table, joined if challenge is CHALLENGES["waymo"] else joined[lasting])


def _default_times(scene: Scene, inputs: InputConfig, every_s: float | None) -> FloatArray:
    if every_s is None and scene.present_s is not None:
        return np.array([scene.present_s])
    last_s = scene.duration_s - inputs.horizon_s + SAME_TIME_S
    first_s = max(0.0, min(inputs.history_s, last_s - SAME_TIME_S))
    return moments.observed_times(scene, first_s, last_s, every_s or 1.0)


def in_world(paths: FloatArray, examples: Examples) -> FloatArray:
    """Returns [case, path, step, xy], given in the targets' frames, in their scenes'."""
    x, y, heading_rad = examples.pose.T[..., None]
    return paths @ geometry.rotation(-heading_rad) + np.stack([x, y], axis=-1)[:, None]


def is_moving(examples: Examples) -> BoolArray:
    """Returns [batch] whether the target has moved `PARKED_M` or more at the horizon."""
    return np.linalg.norm(examples.future[:, -1], axis=-1) >= moments.PARKED_M


def is_turning(examples: Examples, step_s: float) -> BoolArray:
    """Returns [batch] whether its last second heads 30 degrees or more away from its velocity."""
    path = np.pad(examples.future, [(0, 0), (1, 0), (0, 0)])
    steps = min(max(1, round(1 / step_s)), examples.future.shape[1])
    travel = path[:, -1] - path[:, -1 - steps]
    first, last = (v[:, 0] + 1j * v[:, 1] for v in (examples.velocity, travel / (steps * step_s)))
    # Near rest, a direction is only noise.
    steady = (np.abs(first) > _STEADY_MPS) & (np.abs(last) > _STEADY_MPS)
    return is_moving(examples) & steady & (np.abs(np.angle(last * first.conj())) >= _TURN_RAD)
