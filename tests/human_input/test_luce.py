import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from drivecore.errors import UserError
from human_input.common.network import NetworkConfig
from human_input.fleet import luce
from human_input.fleet.choices import Choices
from human_input.fleet.scorer import choose, scores_of

SCORES = st.lists(st.floats(-20, 20), min_size=2, max_size=8).map(np.array)
LINEAR = NetworkConfig(hidden=(), steps=400, batch_size=512, learning_rate=0.1, weight_penalty=0)


def probabilities(scores, valid=None):
    valid = np.ones(np.shape(scores), bool) if valid is None else valid
    return np.exp(luce.log_probabilities(tf.constant(scores, tf.float64), valid))


def noisy_choices(weights, count, robots, rng):
    states = rng.normal(size=(count, robots, len(weights)))
    return Choices(states, np.argmax(states @ weights + rng.gumbel(size=(count, robots)), axis=1))


@given(SCORES)
def test_probabilities_follow_the_formula(scores):
    np.testing.assert_allclose(probabilities(scores), np.exp(scores) / np.exp(scores).sum())


@given(SCORES, st.floats(-1e3, 1e3))
def test_adding_a_constant_changes_nothing(scores, constant):
    np.testing.assert_allclose(probabilities(scores + constant), probabilities(scores))


@given(SCORES)
def test_other_robots_leave_the_odds_between_two_unchanged(scores):
    among_all, alone = probabilities(scores), probabilities(scores[:2])
    assert among_all[0] / among_all[1] == pytest.approx(alone[0] / alone[1])


@given(SCORES, st.integers(0, 99))
def test_permuting_robots_permutes_the_result(scores, seed):
    order = np.random.default_rng(seed).permutation(len(scores))
    np.testing.assert_allclose(probabilities(scores[order]), probabilities(scores)[order])


def test_huge_scores_and_padding_keep_the_loss_and_its_gradient_finite():
    scores = tf.constant([[1e4, -1e4, 5e4]])
    with tf.GradientTape() as tape:
        tape.watch(scores)
        loss = luce.luce_loss(tf.constant([[luce.PASSED_OVER, luce.CHOSEN, luce.ABSENT]]), scores)
    assert loss.numpy().tolist() == [2e4]
    assert tape.gradient(loss, scores).numpy().tolist() == [[1, -1, 0]]


def test_padded_robots_get_probability_zero_and_are_never_chosen():
    valid = np.array([True, False, True])
    assert probabilities([0, 99, 0], valid).tolist() == [0.5, 0, 0.5]
    assert choose(lambda states: states[:, 0], np.array([[-2.0], [np.nan], [-1]]), valid) == 2


def test_a_fleet_of_one():
    assert probabilities([-1e4]).tolist() == [1]
    assert choose(lambda states: states[:, 0], np.ones((1, 3))) == 0
    with pytest.raises(UserError, match="two or more"):
        luce.fit_scorer(Choices(np.ones((5, 1, 2)), np.zeros(5, int)), np.random.default_rng(0))


def test_the_fit_is_the_maximum_likelihood_and_padding_has_no_part_in_it():
    rng = np.random.default_rng(0)
    choices = noisy_choices(np.array([2.0, -1.0]), 1500, 4, rng)
    choices.states[(choices.chosen < 2) & (rng.random(1500) < 0.5), 2:] = np.nan

    def minus_log_likelihood(weights):
        scores = np.where(choices.valid, choices.states @ weights, -np.inf)
        return -special.log_softmax(scores, axis=1)[choices.is_chosen].mean()

    scorer = luce.fit_scorer(choices, rng, LINEAR)
    expected = optimize.minimize(minus_log_likelihood, [0, 0]).x
    np.testing.assert_allclose(scorer(np.eye(2)) - scorer(np.zeros(2)), expected, atol=0.03)


@pytest.mark.parametrize("loss", [luce.luce_loss, luce.classifier_loss])
def test_a_model_trained_on_4_robots_runs_on_12(loss):
    rng, weights = np.random.default_rng(1), np.array([2.0, -1.0])
    scorer = luce.fit_scorer(noisy_choices(weights, 1000, 4, rng), rng, LINEAR, loss)
    fleets = rng.normal(size=(300, 12, 2))
    assert np.mean(choose(scorer, fleets) == (fleets @ weights).argmax(axis=1)) > 0.9


def test_a_scorer_that_misbehaves_is_named():
    with pytest.raises(UserError, match=r"scorer gave shape \(4, 2\) for 4 robots"):
        scores_of(lambda states: states, np.ones((4, 2)))
    with pytest.raises(UserError, match="NaN"):
        choose(lambda states: states[:, 0], np.array([[1.0], [np.nan]]))
