"""The paper's precision, recall and topology, MapTR's Chamfer AP, and matched lines."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from drivecore import geometry
from drivecore.arrays import BoolArray, FloatArray
from drivecore.labels import Labels, LineType

DISTANCES_CM = (5, 10, 15, 20)
CHAMFER_THRESHOLDS_M = (0.5, 1.0, 1.5)
MATCH_M, MATCH_SHARE = 0.5, 0.75
"""Two lines match if this share of each one's length lies this near to the other."""

_MATCH_POINTS = 40
_SPACING_M = 0.05  # The paper's pixel.
_CHAMFER_POINTS = 100
_CHAMFER_REACH_M = 2.0
_LARGEST_COUNT_ERROR = 4


@dataclasses.dataclass(frozen=True)
class Scores:
    """Figures over a set of frames. A share of nothing is None.

    Attributes:
        frames: How many were scored.
        predicted: Boundaries predicted in all.
        true: Boundaries labelled in all.
        precision: By distance in cm, the share of predicted length that near a true boundary.
        recall: Likewise, the share of true length near a predicted boundary.
        right_count: Share of frames with the right number of boundaries.
        count_error_at_most: [error] share of frames whose number is off by at most 0, 1, 2...
        average_precision: By Chamfer threshold in metres; 0 without any truth, as in MapTR.
        mean_average_precision: Over the thresholds.
        all_matched: Share of frames in which every true line is matched, and none is extra.
        f1: Over lines: twice the matches, divided by the predicted and the true lines together.
        type_accuracy: Share of the matches with the right type, where both types are known.
    """

    frames: int
    predicted: int
    true: int
    precision: dict[int, float | None]
    recall: dict[int, float | None]
    right_count: float | None
    count_error_at_most: list[float | None]
    average_precision: dict[float, float]
    mean_average_precision: float
    all_matched: float | None = None
    f1: float | None = None
    type_accuracy: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Returns values that strict JSON can hold."""
        return dataclasses.asdict(self)


class BoundaryMetrics:
    """Accumulates frames. Length is pooled over frames, so a long boundary weighs more."""

    def __init__(self) -> None:
        self._precision = np.zeros(len(DISTANCES_CM) + 1, np.int64)  # Near ones, then all.
        self._recall = np.zeros_like(self._precision)
        self._counts: list[tuple[int, int, int]] = []  # Predicted, true and matched.
        self._right_types: list[bool] = []
        self._confidences: list[float] = []
        self._matched: list[BoolArray] = []

    def add(
        self,
        predicted: Sequence[FloatArray],
        confidences: Sequence[float] | FloatArray,
        truth: Sequence[FloatArray],
        types: Sequence[LineType] | None = None,
    ) -> None:
        """Scores one frame. Lines are [point, xy] in metres; those under two points are dropped.

        `types` are those of the predicted lines. They are judged if `truth` is `Labels`.

        Raises:
            ValueError: If there is not one confidence for each predicted line.
        """
        matches = match_lines(predicted, truth)
        named = ((types[i], Labels.of(truth).types[j]) for i, j in matches) if types else ()
        self._right_types += [one == other for one, other in named if "unknown" not in (one, other)]
        pairs = [pair for pair in zip(predicted, confidences, strict=True) if len(pair[0]) > 1]
        pairs.sort(key=lambda pair: -pair[1])
        predicted = [np.asarray(line, np.float64) for line, _ in pairs]
        truth = [np.asarray(line, np.float64) for line in truth if len(line) > 1]
        self._precision += _near_counts(predicted, truth)
        self._recall += _near_counts(truth, predicted)
        self._counts.append((len(predicted), len(truth), len(matches)))
        self._confidences += [float(confidence) for _, confidence in pairs]
        self._matched += list(_match(predicted, truth))

    def result(self) -> Scores:
        """Returns the figures so far."""
        counts = np.reshape(self._counts, (-1, 3)).astype(int)
        errors = np.abs(counts[:, 0] - counts[:, 1])
        at_most = [
            _share(np.sum(errors <= n), len(errors)) for n in range(_LARGEST_COUNT_ERROR + 1)
        ]
        predicted, true, matches = counts.sum(axis=0).tolist()
        order = np.argsort(-np.array(self._confidences), kind="stable")
        matched = np.reshape(self._matched, (-1, len(CHAMFER_THRESHOLDS_M)))[order]
        areas = [_average_precision(column, true) for column in matched.T]
        return Scores(
            frames=len(counts),
            predicted=predicted,
            true=true,
            precision=_shares(self._precision),
            recall=_shares(self._recall),
            right_count=at_most[0],
            count_error_at_most=at_most,
            average_precision=dict(zip(CHAMFER_THRESHOLDS_M, areas, strict=True)),
            mean_average_precision=float(np.mean(areas)),
            all_matched=_share(np.sum(np.ptp(counts, axis=1) == 0), len(counts)),
            f1=_share(2 * matches, predicted + true),
            type_accuracy=_share(sum(self._right_types), len(self._right_types)),
        )


def match_lines(
    predicted: Sequence[FloatArray], truth: Sequence[FloatArray]
) -> list[tuple[int, int]]:
    """Pairs [point, xy] lines one to one, the closest first, and returns their indices."""
    ours, theirs = (
        {i: np.asarray(line, np.float64) for i, line in enumerate(lines) if len(line) > 1}
        for lines in (predicted, truth)
    )
    candidates = []
    for i, line in ours.items():
        points = geometry.resample(line, _MATCH_POINTS)
        for j, label in theirs.items():
            if (
                np.mean((apart_m := geometry.distance_to_lines(points, label)) <= MATCH_M)
                >= MATCH_SHARE
            ):
                back_m = geometry.distance_to_lines(geometry.resample(label, _MATCH_POINTS), line)
                if np.mean(back_m <= MATCH_M) >= MATCH_SHARE:
                    candidates.append((apart_m.mean() + back_m.mean(), i, j))
    pairs: dict[int, int] = {}
    for _, i, j in sorted(candidates):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return sorted(pairs.items())


def chamfer_distance(one: FloatArray, other: FloatArray) -> float:
    """Returns MapTR's distance of two polylines: point to point, and averaged over both ways."""
    a, b = (geometry.resample(line, _CHAMFER_POINTS) for line in (one, other))
    distances = np.hypot(a[:, :1] - b[:, 0], a[:, 1:] - b[:, 1])
    return float(distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2


def _near_counts(lines: Sequence[FloatArray], others: Sequence[FloatArray]) -> list[int]:
    """Counts samples along `lines` within each distance of `others`, and then all of them."""
    reach_m = max(DISTANCES_CM) / 100 + 1e-6
    nearest = [np.empty(0)]
    for line in lines:
        points = geometry.resample(line, math.ceil(geometry.arc_length(line)[-1] / _SPACING_M) + 1)
        distance_m = np.full(len(points), np.inf)
        for other in others:
            boxed = (points >= other.min(axis=0) - reach_m) & (
                points <= other.max(axis=0) + reach_m
            )
            near = boxed.all(axis=1)
            distance_m[near] = np.minimum(
                distance_m[near], geometry.distance_to_lines(points[near], other)
            )
        nearest.append(distance_m)
    distance_cm = 100 * np.concatenate(nearest)
    return [*(int(np.sum(distance_cm <= cm + 1e-6)) for cm in DISTANCES_CM), len(distance_cm)]


def _match(predicted: Sequence[FloatArray], truth: Sequence[FloatArray]) -> BoolArray:
    """Returns [prediction, threshold] true positives. Each tries only its nearest true line."""
    matched = np.zeros((len(predicted), len(CHAMFER_THRESHOLDS_M)), bool)
    claimed = np.zeros((len(truth), len(CHAMFER_THRESHOLDS_M)), bool)
    for i, line in enumerate(predicted):
        for distance_m, j in sorted((chamfer_distance(line, t), j) for j, t in enumerate(truth)):
            if distance_m <= max(CHAMFER_THRESHOLDS_M) and _widened_meet(line, truth[j]):
                matched[i] = (distance_m <= np.array(CHAMFER_THRESHOLDS_M)) & ~claimed[j]
                claimed[j] |= matched[i]
                break
    return matched


def _widened_meet(one: FloatArray, other: FloatArray) -> bool:
    """Says whether two lines overlap once widened, with flat ends: a test of separating axes."""
    b = _rectangles(other)
    for a in _rectangles(one):
        pairs = np.stack([np.broadcast_to(a, b.shape), b], axis=1)  # [pair, 2, corner, xy]
        axes = (pairs[:, :, 1:3] - pairs[:, :, :2]).reshape(-1, 4, 2)
        shadows = np.einsum("prcx,pax->prac", pairs, axes)
        if (shadows.min(axis=3).max(axis=1) <= shadows.max(axis=3).min(axis=1)).all(axis=1).any():
            return True
    return False


def _rectangles(line: FloatArray) -> FloatArray:
    """Returns [edge, corner, xy] round each edge that has a length."""
    steps = np.diff(line, axis=0)
    long = steps.any(axis=1)
    start, end, steps = line[:-1][long], line[1:][long], steps[long]
    aside = _CHAMFER_REACH_M * steps[:, ::-1] * (-1, 1) / np.hypot(*steps.T)[:, None]
    return np.stack([start + aside, end + aside, end - aside, start - aside], axis=1)


def _average_precision(matched: BoolArray, true: int) -> float:
    """Returns the area under the monotone precision envelope, for matches by falling score."""
    precision = np.cumsum(matched) / np.arange(1, len(matched) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope @ matched / true) if true else 0.0


def _share(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _shares(counts: Any) -> dict[int, float | None]:
    return {cm: _share(n, counts[-1]) for cm, n in zip(DISTANCES_CM, counts[:-1], strict=True)}
