"""The metrics of the Waymo Open Motion challenge, but for its overlap rate.

They are defined in "Large Scale Interactive Motion Forecasting for Autonomous Driving: The Waymo
Open Motion Dataset". `benchmarks/challenges.py` compares them with the publisher's scorer.
"""

import enum
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from drivecore import geometry
from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, AgentClass, Scene, Tracks
from rotr_tf.challenges import CHALLENGES
from rotr_tf.datasets import moments
from rotr_tf.datasets.cases import Cases, in_world
from rotr_tf.evaluation.baselines import BASELINES
from rotr_tf.evaluation.reports import GroupScores
from rotr_tf.forecasts import Modes
from rotr_tf.inputs.examples import Examples
from rotr_tf.predictor import Predictor

LIMITS_M = {3: (2.0, 1.0), 5: (3.6, 1.8), 8: (6.0, 3.0)}
"""At each scored second, how far off a match may be, along and across the recorded heading."""

_MODES = 6
_FRAME_S = 0.1
_LIMIT_SCALE = ((1.4, 11.0), (0.5, 1.0))  # The present speed in m/s, and the scale that it gives.
_STATIONARY_MPS = 2.0
_STATIONARY_M = 3.0
_STRAIGHT_RAD = np.pi / 6
_STRAIGHT_M = 2.5


class Manoeuvre(enum.IntEnum):
    """The buckets over which precision is averaged. A right U-turn counts as a right turn."""

    STATIONARY = enum.auto()
    STRAIGHT = enum.auto()
    STRAIGHT_LEFT = enum.auto()
    STRAIGHT_RIGHT = enum.auto()
    LEFT_TURN = enum.auto()
    RIGHT_TURN = enum.auto()
    LEFT_U_TURN = enum.auto()


class Truth(NamedTuple):
    """What was recorded of some cases.

    Attributes:
        xy: [case, step, xy], NaN where the target was not seen.
        heading_rad: [case, step].
        speed_mps: [case] at the present.
        manoeuvre: [case] `Manoeuvre` values.
    """

    xy: FloatArray
    heading_rad: FloatArray
    speed_mps: FloatArray
    manoeuvre: IntArray


class Outcomes(NamedTuple):
    """How some cases fared at one time. An error is NaN where nothing was recorded.

    Attributes:
        min_ade: [case].
        min_fde: [case].
        matches: [case, mode] whether the mode is within the limits.
        probability: [case, mode], falling.
        manoeuvre: [case].
    """

    min_ade: FloatArray
    min_fde: FloatArray
    matches: BoolArray
    probability: FloatArray
    manoeuvre: IntArray


class WaymoScoreboard:
    """Scores a model and the baselines for each class. Ranking needs every case, so it is kept."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._t_s = predictor, np.array(predictor.inputs.t_s)
        self._kinds: list[IntArray] = []
        self._outcomes: dict[tuple[str, int], list[Outcomes]] = defaultdict(list)

    def add(self, cases: Cases, examples: Examples) -> None:
        """Forecasts cases, which were drawn as `examples`."""
        parts = (recorded(*cases.locate(case), self._t_s) for case in range(len(cases.requests)))
        truth = Truth._make(map(np.concatenate, zip(*parts, strict=True)))
        tracks, now_s = cases.requests["track"], cases.requests["now_s"]
        kinds = moments.classes_at(cases.table.tracks, tracks, now_s)
        self._kinds.append(np.where(np.isnan(truth.xy).all(axis=(1, 2)), AgentClass.OTHER, kinds))
        forecasts = {"model": self._predictor.modes(examples)}
        forecasts |= {name: run(examples.velocity, self._t_s) for name, run in BASELINES.items()}
        for name, modes in forecasts.items():
            placed = modes._replace(xy=in_world(modes.xy, examples))
            for second in LIMITS_M:
                self._outcomes[name, second].append(judge(placed, truth, self._t_s, second))

    def result(self) -> dict[str, GroupScores]:
        """Returns each class's metrics at each second and their mean, and the classes' mean."""
        kinds, groups = np.concatenate([[], *self._kinds]), {}
        for kind in (AgentClass.VEHICLE, AgentClass.PEDESTRIAN, AgentClass.CYCLIST):
            if count := int((kinds == kind).sum()):
                scores = {name: self._scores(name, kinds == kind) for name in ("model", *BASELINES)}
                groups[kind.name.lower()] = GroupScores(count, scores)
        if classes := list(groups.values()):
            means = {name: _mean([one.scores[name] for one in classes]) for name in scores}
            groups["mean"] = GroupScores(sum(one.cases for one in classes), means)
        return groups

    def _scores(self, forecaster: str, chosen: BoolArray) -> dict[str, float]:
        by_second = {}
        for second in LIMITS_M:
            fields = zip(*self._outcomes[forecaster, second], strict=True)
            by_second[second] = summarise(Outcomes._make(np.concatenate(f)[chosen] for f in fields))
        scores = {f"{k}_{t}s": v for t, values in by_second.items() for k, v in values.items()}
        return scores | _mean(list(by_second.values()))


def recorded(scene: Scene, track: int, now_s: float, t_s: FloatArray) -> Truth:
    """Returns one case. Where its source has no heading or speed, its motion gives them."""
    tracks, rows = scene.tracks, scene.tracks.rows(track)
    is_own, time_s, xy = CHALLENGES["waymo"].owns(tracks), tracks.time_s[rows], tracks.xy[rows]
    time_s = _by_frames(tracks, time_s, now_s) if is_own else time_s - now_s
    velocity = np.gradient(xy, time_s, axis=0) if len(xy) > 1 else np.zeros((1, 2))
    heading_rad = tracks.heading_rad[rows]
    heading_rad = np.where(np.isnan(heading_rad), np.arctan2(*velocity.T[::-1]), heading_rad)
    speed_mps = tracks.speed_mps[rows] if is_own else np.full(len(xy), np.nan)
    speed_mps = np.where(np.isnan(speed_mps), np.hypot(*velocity.T), speed_mps)

    present, *later = np.searchsorted(time_s, np.append(0, t_s) + SAME_TIME_S) - 1
    # The challenge bridges no missed frame. Other data has no frames at its times.
    longest_gap_s = 0.0 if is_own else LONGEST_GAP_S
    bridged = np.diff(time_s, append=np.inf)[later] <= longest_gap_s
    seen = bridged | (t_s - time_s[later] < SAME_TIME_S)
    path = np.stack([np.interp(t_s, time_s, axis) for axis in xy.T], axis=-1)
    ends = [present, later[-1]]
    return Truth(
        np.where(seen[:, None], path, np.nan)[None],
        heading_rad[None, later],
        speed_mps[[present]],
        np.array([manoeuvre_of(xy[ends], heading_rad[ends], speed_mps[ends])]),
    )


def manoeuvre_of(xy: FloatArray, heading_rad: FloatArray, speed_mps: FloatArray) -> Manoeuvre:
    """Classifies a path by its states at the present and when it was last seen."""
    ahead_m, left_m = (xy[1] - xy[0]) @ geometry.rotation(heading_rad[0])
    if speed_mps.max() < _STATIONARY_MPS and np.hypot(ahead_m, left_m) < _STATIONARY_M:
        return Manoeuvre.STATIONARY
    if abs(geometry.wrap_angle(heading_rad[1] - heading_rad[0])) < _STRAIGHT_RAD:
        if abs(left_m) < _STRAIGHT_M:
            return Manoeuvre.STRAIGHT
        return Manoeuvre.STRAIGHT_RIGHT if left_m < 0 else Manoeuvre.STRAIGHT_LEFT
    if left_m < 0:
        return Manoeuvre.RIGHT_TURN
    return Manoeuvre.LEFT_U_TURN if ahead_m < 0 else Manoeuvre.LEFT_TURN


def judge(modes: Modes, truth: Truth, t_s: FloatArray, second: int) -> Outcomes:
    """Compares the first six modes with the truth, up to one of the scored seconds."""
    steps = int(np.searchsorted(t_s, second + SAME_TIME_S))
    offset = modes.xy[:, :_MODES, :steps] - truth.xy[:, None, :steps]
    errors = np.linalg.norm(offset, axis=-1)
    seen = np.isfinite(errors).sum(axis=-1)
    average = np.nansum(errors, axis=-1) / np.where(seen, seen, np.nan)
    along_across = offset[:, :, -1] @ geometry.rotation(truth.heading_rad[:, steps - 1])
    limits_m = np.outer(np.interp(truth.speed_mps, *_LIMIT_SCALE), LIMITS_M[second])
    return Outcomes(
        min_ade=average.min(axis=1),
        min_fde=errors[..., -1].min(axis=1),
        matches=np.asarray((np.abs(along_across) <= limits_m[:, None]).all(axis=-1)),
        probability=modes.probability[:, :_MODES].astype(np.float32),  # As a submission holds it.
        manoeuvre=truth.manoeuvre,
    )


def summarise(outcomes: Outcomes) -> dict[str, float]:
    """Returns minADE, minFDE, the miss rate and mAP, as far as they have a case."""
    if np.isnan(outcomes.min_ade).all():
        return {}
    scores, seen = {"min_ade": np.nanmean(outcomes.min_ade)}, np.isfinite(outcomes.min_fde)
    if seen.any():
        _, min_fde, matches, probability, manoeuvre = (field[seen] for field in outcomes)
        buckets = (manoeuvre == kind for kind in np.unique(manoeuvre))
        precisions = [average_precision(matches[own], probability[own]) for own in buckets]
        scores |= {"min_fde": min_fde.mean(), "miss_rate": 1 - matches.any(axis=1).mean()}
        scores["map"] = np.mean(precisions)
    return {name: float(value) for name, value in scores.items()}


def average_precision(matches: BoolArray, probability: FloatArray) -> float:
    """Returns the area under the interpolated precision-recall curve of [case, mode] forecasts.

    Only a case's likeliest match is a true positive. Of equally likely modes, the false come first.
    """
    positive = (matches & (matches.cumsum(axis=1) == 1)).ravel()
    positive = positive[np.lexsort((positive, -probability.ravel()))]
    precision = positive.cumsum() / np.arange(1, len(positive) + 1)
    interpolated = np.maximum.accumulate(precision[::-1])[::-1]
    return float(interpolated[positive].sum() / len(matches))


def _by_frames(tracks: Tracks, time_s: FloatArray, now_s: float) -> FloatArray:
    """Returns [row] seconds after the present as the challenge counts them: timestamps drift."""
    frames_s = np.unique(tracks.time_s)
    even_s = np.append(0, np.rint(np.diff(frames_s) / _FRAME_S).clip(1).cumsum()) * _FRAME_S
    return np.interp(time_s, frames_s, even_s) - np.interp(now_s, frames_s, even_s)


def _mean(scores: list[dict[str, float]]) -> dict[str, float]:
    """Averages the metrics that all have."""
    shared = (name for name in scores[0] if all(name in one for one in scores))
    return {name: float(np.mean([one[name] for one in scores])) for name in shared}
