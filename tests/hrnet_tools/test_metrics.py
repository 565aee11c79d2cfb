import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from drivecore.geometry import distance_to_lines
from drivecore.labels import Labels
from hrnet_maps.metrics import BoundaryMetrics, chamfer_distance, match_lines


def line(y_m, start_m=0.0, end_m=40.0):
    return np.array([[start_m, y_m], [end_m, y_m]])


def score(*frames):
    metrics = BoundaryMetrics()
    for frame in frames:
        metrics.add(*frame)
    return metrics.result()


def test_precision_and_recall_are_shares_of_length():
    scores = score(([line(0.12, end_m=20)], [1], [line(0), line(4)]), ([], [], []))
    assert scores.precision == {5: 0, 10: 0, 15: 1, 20: 1}
    assert scores.recall[15] == pytest.approx(0.25, abs=0.002)
    assert scores.right_count == 0.5 and scores.count_error_at_most[:2] == [0.5, 1]


def test_a_prediction_has_no_second_choice_as_in_maptr():
    scores = score(([line(0.2), line(0.1)], [0.8, 0.9], [line(0), line(0.6)]))
    assert scores.average_precision == {0.5: 0.5, 1.0: 0.5, 1.5: 0.5}


def test_frames_are_pooled_by_confidence():
    scores = score(([line(0)], [0.5], [line(0)]), ([line(0.8)], [0.9], [line(0)]))
    assert scores.average_precision == {0.5: 0.25, 1.0: 1, 1.5: 1}


def test_collinear_pieces_with_a_gap_never_match():
    one, other = line(0, 0, 0.3), line(0, 0.4, 0.7)
    assert chamfer_distance(one, other) < 0.5
    assert score(([one], [1], [other])).mean_average_precision == 0


@pytest.mark.parametrize("predicted", [[], [line(0, 5, 5)], [np.zeros((1, 2))], [line(0)]])
@pytest.mark.parametrize("truth", [[], [line(0, 5, 5)]])
def test_nothing_and_zero_lengths_can_be_scored_f24(predicted, truth):
    for scores in (score((predicted, [1] * len(predicted), truth)), score()):
        json.dumps(scores.to_dict(), allow_nan=False)
        assert scores.mean_average_precision == 0


@given(st.integers(0, 2**32))
def test_distances_agree_with_shapely_and_direction_does_not_matter(seed):
    points, polyline = np.random.default_rng(seed).normal(0, 5, (2, 6, 2))
    expected = shapely.distance(shapely.points(points), shapely.LineString(polyline))
    np.testing.assert_allclose(distance_to_lines(points, polyline), expected)
    scores = score(([polyline[::-1]], [1], [polyline]))
    assert scores.precision[5] == scores.recall[5] == scores.mean_average_precision == 1


def test_a_right_count_is_not_a_match_and_types_are_judged_only_where_known():
    truth = Labels([line(0), line(4), line(8)], ["solid", "dashed", "unknown"])
    whole = ([line(8.2), line(4.2), line(0.2)], [1, 1, 1], truth, ["solid", "double", "solid"])
    short = ([line(0, end_m=20), line(4), line(12)], [1, 1, 1], truth, ["solid", "dashed", "solid"])
    scores = score(whole, short)
    assert (scores.right_count, scores.all_matched) == (1, 0.5)
    assert (scores.f1, scores.type_accuracy) == pytest.approx((8 / 12, 2 / 3))


def test_a_label_is_matched_once_by_the_closest_line_in_either_direction():
    assert match_lines([line(0.4), line(0.1)[::-1], line(0.6)], [line(0)]) == [(1, 0)]
