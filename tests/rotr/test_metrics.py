import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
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


def mixtures(rng, cases, modes=4):
    """Returns mixtures that are shifted so that a sample of each lies at (0, 0)."""
    root = np.tril(rng.normal(size=(cases, modes, 2, 2))) + 0.1 * np.eye(2)
    mean, weight = rng.normal(0, 3, (cases, modes, 2)), rng.dirichlet(np.ones(modes), cases)
    drawn = np.arange(cases), (rng.random((cases, 1)) > weight.cumsum(axis=1)).sum(axis=1)
    sample = mean[drawn] + (root[drawn] @ rng.normal(size=(cases, 2, 1)))[..., 0]
    covariance = root @ root.swapaxes(-1, -2)
    return Modes((mean - sample[:, None])[:, :, None], weight, covariance[:, :, None])


def test_a_mixtures_region_holds_nine_tenths_of_its_samples_and_fewer_if_it_is_too_sure():
    modes = mixtures(np.random.default_rng(0), 5000)
    honest = score(modes, 1)
    assert honest["final/coverage"] == pytest.approx(0.9, abs=0.012)
    assert honest["final/in_top_ellipse"] < 0.7
    assert score(modes._replace(covariance=modes.covariance / 4), 1)["final/coverage"] < 0.6


@given(seed=st.integers(0, 2**32))
def test_one_gaussians_region_is_its_ellipse(seed):
    result = score(mixtures(np.random.default_rng(seed), 50, modes=1), 1)
    assert result["final/coverage"] == result["final/in_top_ellipse"]


def test_calibration_compares_each_rank_with_how_often_it_is_nearest():
    xy = np.zeros((10, 2, 1, 2))
    xy[:3, 0], xy[3:, 1] = 5, 5  # The first mode is nearest seven times in ten.
    result = score(Modes(xy, np.tile([0.1, 0.9], (10, 1))), 1)
    assert (result["rank1/probability"], result["rank1/nearest"]) == pytest.approx((0.9, 0.3))
    assert result["modes/calibration_error"] == pytest.approx(0.6)
    honest = score(Modes(xy, np.tile([0.7, 0.3], (10, 1))), 1)
    assert honest["modes/calibration_error"] == pytest.approx(0)


def test_a_path_is_impossible_above_eight_metres_a_second_squared_in_any_direction():
    t_s = np.arange(1, 21) / 10
    braking = [np.outer(30 * t_s - mps2 * t_s**2 / 2, [1, 0]) for mps2 in (7.9, 8.1)]
    circles = [r * np.stack([np.sin(9 * t_s / r), 1 - np.cos(9 * t_s / r)], -1) for r in (11, 9)]
    modes = Modes(np.array([*braking, *circles])[:, None], np.ones((4, 1)))
    values = metrics.case_metrics(modes, modes.xy[:, 0], np.ones((4, 20), bool), t_s)
    assert values["modes/impossible"].tolist() == [0, 1, 0, 1]


def test_the_balanced_error_weighs_both_errors_and_the_likelihood_of_recorded_steps():
    xy = np.array([[[[3.0, 0], [9, 9]], [[0, 2.0], [9, 9]]]])  # The second step was not recorded.
    truth, valid, odds = np.zeros((1, 2, 2)), np.array([[True, False]]), np.array([[0.7, 0.3]])
    assert metrics.balanced_error(Modes(xy, odds), truth, valid) == pytest.approx(6**0.5)

    def with_spread(sigma):
        covariance = np.broadcast_to(sigma**2 * np.eye(2), (1, 2, 2, 2, 2))
        return metrics.balanced_error(Modes(xy, odds, covariance), truth, valid)

    density = odds[0] @ stats.multivariate_normal([0, 0], 4).pdf(xy[0, :, 0])
    assert with_spread(2) == pytest.approx((6 / density**0.5) ** (1 / 3))
    assert with_spread(0.5) > with_spread(2) < with_spread(20)
