import numpy as np
import pytest
from scipy import stats

from rotr_tf import metrics
from rotr_tf.evaluation import baselines
from rotr_tf.forecasts import Modes


def score(modes, steps, valid=None):
    valid = np.ones((len(modes.xy), steps), bool) if valid is None else valid
    truth = np.where(valid[..., None], 0.0, np.full(2, 1e9))
    means = metrics.Means()
    means.add(metrics.case_metrics(modes, truth, valid, np.arange(1.0, steps + 1)))
    return means.result()


def test_argoverse_scores_the_mode_with_the_lowest_final_error():
    """Guards against scoring the wrong mode."""
    xy = np.zeros((1, 2, 60, 2))
    xy[0, 0, :, 0], xy[0, 1, :, 0], xy[0, 1, -1, 0] = 1.0, 3.0, 0.9
    result = score(Modes(xy, np.array([[0.9, 0.1]])), 60)
    names = ("min_fde", "min_ade", "brier_min_fde", "miss_rate")
    assert [result[f"k6/{name}"] for name in names] == pytest.approx([0.9, 2.965, 1.71, 0])
    assert result["k1/brier_min_fde"] == result["top1/rmse"] == result["best5/rmse"] == 1.0
    assert (result["top1/hit_60s"], result["best5/hit_60s"]) == (0, 1)


def test_best_of_five_drops_the_least_likely_mode():
    xy = np.zeros((1, 6, 1, 2))
    xy[0, :, 0, 0] = [0, 5, 4, 3, 2, 6]
    result = score(Modes(xy, np.array([[0.01, 0.1, 0.1, 0.1, 0.1, 0.59]])), 1)
    assert [result[key] for key in ("top1/l2_1s", "best5/l2_1s", "k6/min_fde")] == [6, 2, 0]


def test_steps_that_are_not_valid_do_not_count():
    """Guards against placeholders and gaps taken for positions."""
    xy = np.array([[[[3.0, 4], [6, 8]]], [[[0, 1], [0, 2]]]])
    result = score(Modes(xy, np.ones((2, 1))), 2, np.array([[False, True], [True, True]]))
    assert (result["top1/l2_1s"], result["top1/l2_2s"], result["k1/min_ade"]) == (1, 6, 5.75)


def test_likelihood_includes_the_constant_and_ellipses_hold_ninety_percent():
    covariance = np.array([[4, 0.7], [0.7, 0.25]])
    xy = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 4000)
    spread = np.broadcast_to(covariance, (4000, 1, 1, 2, 2))
    result = score(Modes(xy[:, None, None], np.ones((4000, 1)), spread), 1)
    expected = -stats.multivariate_normal.logpdf(xy, [0, 0], covariance).mean()
    assert result["final/nll"] == pytest.approx(expected)
    assert result["final/in_top_ellipse"] == pytest.approx(0.9, abs=0.015)


def test_the_fan_stops_at_rest_and_starts_with_constant_velocity():
    velocity, t_s = np.array([[0.0, 6.0]]), np.array([1.0, 5.0])
    fan = baselines.constant_acceleration(velocity, t_s)
    np.testing.assert_allclose(fan.xy[0, :, 1, 1], [30, 23.75, 36.25, 36 / 2.6, 43.75, 6])
    np.testing.assert_allclose(fan.xy[:, :1], baselines.constant_velocity(velocity, t_s).xy)
