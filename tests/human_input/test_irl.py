import numpy as np
import pytest
import tensorflow as tf
from scipy import stats

from drivecore import configs
from drivecore.errors import InputError, UserError
from human_input.irl import cioc, pieces, study
from human_input.irl.config import PRESETS
from human_input.irl.reward_file import load_reward
from human_input.world import batches, optimizer, rewards
from human_input.world.rewards import Features

TRUTH = np.array([-2.0, -0.5, -1.0, -3.0])


def chain(start, controls):
    """Three states in a row, each the running sum of the one before. Laplace is exact here."""
    states = [controls[..., 0]]
    for first in tf.unstack(start, axis=1):
        states.append(first[:, None] + 0.5 * tf.cumsum(states[-1], axis=1))
    return [state**2 for state in reversed(states)]


def exact_demonstrations(discount):
    """Returns starts and plans with exactly the mean and covariance of exp(reward), and those."""
    start = np.array([[1.0, -0.5, 0.3]])
    gradients, hessians = cioc.expand(chain, start, np.zeros((1, 5, 1)), discount)
    covariance = np.linalg.inv(-np.tensordot(TRUTH, hessians[0], 1))
    mean, root = covariance @ (TRUTH @ gradients[0]), np.linalg.cholesky(5 * covariance).T
    plans = mean + np.concatenate([root, -root])
    return start.repeat(10, axis=0), plans[..., None], stats.multivariate_normal(mean, covariance)


@pytest.mark.parametrize("discount", [0.9, 1.0])
def test_the_gradient_vanishes_at_the_true_reward_and_duplicates_change_nothing(discount):
    """Guards against feature counts on different scales."""
    starts, plans, density = exact_demonstrations(discount)
    expansion = cioc.expand(chain, starts, plans, discount)
    np.testing.assert_allclose(cioc.likelihood_derivatives(expansion, TRUTH)[0], 0, atol=1e-9)
    assert cioc.log_likelihood(expansion, TRUTH) == pytest.approx(
        density.logpdf(plans[..., 0]).mean()
    )
    once, twice = cioc.fit(expansion), cioc.fit(batches.concatenate([expansion] * 2))
    np.testing.assert_allclose(once.weights, TRUTH, rtol=1e-3)
    np.testing.assert_allclose(twice.weights, once.weights, rtol=1e-6)


def test_a_discount_weighs_each_step():
    hessians = cioc.expand(chain, np.zeros((1, 3)), np.zeros((1, 3, 1)), 0.9).hessians
    np.testing.assert_allclose(hessians[0, -1], 2 * np.diag([1, 0.9, 0.81]))


def test_the_likelihoods_derivatives_agree_with_finite_differences():
    expansion, weights = cioc.expand(chain, *exact_demonstrations(1.0)[:2]), TRUTH * [1, 2, 3, 0.5]
    slope, hessian = cioc.likelihood_derivatives(expansion, weights)
    for index, step in enumerate(1e-6 * np.eye(4)):
        above, below = weights + step, weights - step
        change = cioc.log_likelihood(expansion, above) - cioc.log_likelihood(expansion, below)
        assert slope[index] == pytest.approx(change / 2e-6, rel=1e-5)
        slopes = [cioc.likelihood_derivatives(expansion, at)[0] for at in (above, below)]
        np.testing.assert_allclose(hessian[index], np.subtract(*slopes) / 2e-6, rtol=1e-4)


def test_a_features_unit_makes_no_difference():
    starts, plans, _ = exact_demonstrations(1.0)
    units = np.array([1e4, 1.0, 1e-4, 1.0])
    expansion = cioc.expand(
        lambda *both: list(map(tf.multiply, chain(*both), units)), starts, plans
    )
    np.testing.assert_allclose(cioc.fit(expansion).weights * units, TRUTH, rtol=1e-3)


def test_episode_length_and_a_constant_reward_leave_the_policy_alone():
    """Guards against a reward that is biased by episode length."""
    rng = np.random.default_rng(0)
    episodes = [(rng.normal(size=(n, 3)), rng.normal(0, 0.3, (n, 1))) for n in (3, 50)]
    episodes[0][0][:, 2] = 4.0  # The short one ends in a crash.
    starts, controls = pieces.cut(episodes, 3)
    assert controls.shape == (17, 3, 1)

    def policy(constant):
        def features(start, plan):
            amounts = [amount + constant for amount in chain(start, plan)]
            crash = rewards.gaussian(amounts[0] - constant - 16, 8.0)
            return [*amounts, crash, tf.ones_like(crash) * constant]

        weights = cioc.fit(cioc.expand(features, starts, controls)).planning_weights
        assert weights[-1] == 0
        context = tf.constant(starts)

        def reward(plan):
            return tf.reduce_sum(rewards.weigh(features(context, plan), weights), axis=1)

        return optimizer.maximize(reward, tf.zeros_like(controls), 15)[0].numpy()

    plain = policy(0.0)
    assert np.abs(plain).max() > 1e-2
    np.testing.assert_allclose(policy(100.0), plain, atol=1e-4)


def test_a_hessian_is_tested_by_more_than_its_determinant():
    minimum = cioc.Expansion(np.zeros((1, 1, 2)), np.eye(2)[None, None])
    assert cioc.log_likelihood(minimum, np.ones(1)) == -np.inf
    saddle = cioc.Expansion(np.zeros((1, 1, 2)), np.diag([1.0, -1.0])[None, None])
    with pytest.raises(UserError, match="add a feature for the square of each control"):
        cioc.fit(saddle)


@pytest.mark.parametrize(
    ("starts", "controls", "message"),
    [
        (np.zeros((2, 3)), np.zeros((2, 5)), "controls must be"),
        (np.zeros((1, 3)), np.zeros((2, 5, 1)), "a row for each"),
        (np.full((2, 3), np.nan), np.zeros((2, 5, 1)), "not finite"),
        (np.zeros((50, 3)), np.zeros((50, 1000, 1)), "1 GiB"),
    ],
)
def test_bad_demonstrations_are_refused(starts, controls, message):
    with pytest.raises(UserError, match=message):
        cioc.expand(chain, starts, controls)


def test_the_experiment_recovers_the_weights_and_saves_them(tmp_path):
    changes = {"seeds": 1, "demonstrations": "32", "episode_steps": 4, "iterations": 30}
    found = study.run(configs.override(PRESETS["quick"], changes), tmp_path).summary()
    assert found["irl"]["cosine"]["mean"] > 0.95 > found["hand_written"]["cosine"]["mean"]
    weights = Features(*load_reward(tmp_path / "reward.json", Features._fields).weights)
    assert weights.cars < 0 < weights.lane
    with pytest.raises(InputError, match="has the features lane, fence"):
        load_reward(tmp_path / "reward.json", ["speed"])


@pytest.mark.long
def test_the_learned_reward_drives_like_the_expert_and_the_hand_written_one_is_exploited():
    found = study.run(configs.override(PRESETS["full"], {"demonstrations": "64"})).summary()
    for method in ("irl", "irl_noisy_demonstrator"):
        assert found[method]["cosine"]["mean"] >= 0.95
        assert found[method]["excess_cost_percent"]["mean"] <= 5
    shares = {method: metrics["over_a_line_share"]["mean"] for method, metrics in found.items()}
    assert shares["hand_written"] > 4 * shares["expert"]
