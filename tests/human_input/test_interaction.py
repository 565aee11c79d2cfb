import numpy as np
import pytest
import tensorflow as tf

from drivecore import configs
from human_input.common.network import NetworkConfig
from human_input.common.results import Results
from human_input.interaction import human, predictors, robot, study
from human_input.interaction.config import PRESETS, GameConfig
from human_input.interaction.game import play
from human_input.interaction.human import Mind, Pair
from human_input.interaction.learning import Gatherer
from human_input.world import batches
from human_input.world.dynamics import Cars

GAME = GameConfig()
CUT_IN = np.stack([0.3 * np.cos(np.linspace(0, np.pi, 7)), np.full(7, 0.1)], axis=-1)


def side_by_side(gaps_m):
    zeros = np.zeros(len(gaps_m))
    cars = Cars(zeros, zeros + 1.8, zeros, zeros + 19)
    return Pair(cars._replace(x_m=np.array(gaps_m, float), y_m=zeros - 1.8), cars)


@pytest.fixture(scope="module")
def data():
    return Gatherer(GAME, Mind(), np.random.default_rng(0)).off_policy(384)


def test_implicit_gradients_agree_with_finite_differences():
    game, size = GameConfig(iterations=80), CUT_IN.size
    steps = 1e-4 * np.eye(size).reshape(size, *CUT_IN.shape)
    plans = tf.constant(np.concatenate([CUT_IN[None], CUT_IN + steps, CUT_IN - steps]))
    pair = tf.nest.map_structure(tf.constant, side_by_side([8.0] * len(plans)))
    direction = np.random.default_rng(0).normal(size=CUT_IN.shape)

    @tf.function(autograph=False)
    def respond(plans):
        with tf.GradientTape() as tape:
            tape.watch(plans)
            answers, _ = human.best_response(game, human.view_of(game, Mind(), pair, plans))
            along = tf.reduce_sum(answers * direction, axis=[1, 2])
        return along, tape.gradient(along, plans)

    along, gradients = respond(plans)
    differences = np.subtract(*along.numpy()[1:].reshape(2, size)) / 2e-4
    assert np.abs(differences).max() > 0.5
    np.testing.assert_allclose(np.ravel(gradients[0]), differences, atol=1e-3)


def test_only_positive_definite_matrices_are_inverted():
    matrices = np.array([[[2.0, 1.0], [1.0, 3.0]], -np.eye(2), [[1.0, 2.0], [2.0, 1.0]]])
    found = human._inverse(tf.constant(matrices))
    np.testing.assert_allclose(found, [np.linalg.inv(matrices[0]), *np.zeros((2, 2, 2))])


def test_the_human_makes_room_for_a_robot_that_it_sees():
    pair, plans = side_by_side([5.0, 5.0, 9.0]), np.array([CUT_IN * (0, 1), CUT_IN, CUT_IN])
    plain, blind = (
        robot.predict(GAME, predictors.best_responder(mind), pair, plans).x_m[:, -1]
        for mind in (Mind(), Mind(blind_spot_m=np.array(7.0)))
    )
    assert plain[1] < plain[0] - 1
    assert blind[1] == pytest.approx(blind[0]) and blind[2] == pytest.approx(plain[2])


def test_theory_of_mind_learns_from_few_samples_and_beats_expecting_no_reaction(data):
    learned = predictors.fit_theory_of_mind(GAME, batches.take(data, slice(24)))
    costs = [
        play(GAME, predictor, robot.MERGE, Mind(), 32, np.random.default_rng(1)).cost.mean()
        for predictor in (
            learned,
            predictors.best_responder(Mind()),
            predictors.constant_velocity(),
        )
    ]
    assert costs[0] < 1.1 * costs[1] < costs[2]


def test_only_the_conditional_network_answers_the_robots_plan(data):
    rng, config = np.random.default_rng(0), NetworkConfig(steps=400)
    pair, plans = side_by_side([8.0, 8.0]), np.array([CUT_IN * (0, 1), CUT_IN])
    black_box, unconditional = (
        robot.predict(
            GAME, predictors.fit_network(GAME, data, config, rng, conditional=sees), pair, plans
        )
        for sees in (True, False)
    )
    assert black_box.x_m[1, -1] < black_box.x_m[0, -1] - 0.5
    np.testing.assert_allclose(*unconditional.x_m)


def test_rounds_count_every_sample_and_half_of_the_idealised_ones_are_given(data):
    ideal, seen = data._replace(human_plan=np.full_like(data.human_plan, 9.0)), []

    def learn(exchanges):
        seen.append((batches.size(exchanges), int((exchanges.human_plan[:, 0, 0] == 9).sum())))
        return predictors.constant_velocity()

    gatherer = Gatherer(GAME, Mind(), np.random.default_rng(0))
    list(gatherer.in_rounds(learn, robot.MERGE, (1, 2, 10), ideal))
    assert seen == [(1, 0), (2, 1), (10, 5)]


def test_a_method_that_never_matches_is_marked():
    costs = {4: 3.0, 16: 2.0, 64: 1.5}
    assert study.samples_to_match(costs, 2.0) == (16, True)
    assert study.samples_to_match(costs, 1.0) == (64, False)
    results = Results()
    results.add("never", samples_to_match=[512, 512], matched=[0, 0])
    results.add("once", samples_to_match=[32, 512], matched=[1, 0])
    study._note_unmatched(results)
    table = results.table()
    assert "never matched" in table and "32 in 1 of 2 seeds" in table and "512" not in table


def test_the_experiment_scores_every_method_on_the_same_episodes():
    changes = {"seeds": 1, "samples": "8", "test_episodes": 4, "network.steps": 20}
    results = study.run(configs.override(PRESETS["quick"], changes))
    found = results.summary()
    assert found["ceiling"]["lost"]["seeds"] == [0]
    assert found["ceiling"]["error_m"]["mean"] < found["constant_velocity"]["error_m"]["mean"]
    assert set(results.charts["blind_spot"].curves) == set(found) - {"unconditional_retrained"}
    lost = {name: value["mean"] for name, value in found["theory_of_mind"].items()}
    assert lost["lost_overlooked"] + lost["lost_seen"] == pytest.approx(
        lost["lost_blind_spot"], 1e-3
    )
    assert len(results.animations["merge"]) == 22


def test_no_wrong_model_beats_the_ceiling_by_forcing_a_merge_that_it_puts_off():
    blind, wrong = Mind(blind_spot_m=np.array(4.0)), Mind()
    ceiling, forcing = (
        play(
            GAME, predictors.best_responder(mind), robot.MERGE, blind, 32, np.random.default_rng(1)
        )
        for mind in (blind, wrong)
    )
    assert ceiling.cost.mean() < min(forcing.cost.mean(), 3.8)


@pytest.mark.long
def test_theory_of_mind_wins_only_while_its_assumptions_hold():
    found = study.run(PRESETS["full"]).summary()
    mind, black_box = (
        {metric: value["mean"] for metric, value in found[method].items()}
        for method in ("theory_of_mind", "black_box_on_policy")
    )
    assert black_box["samples_to_match"] >= 10 * mind["samples_to_match"]
    assert mind["lost_new_goal"] < black_box["lost_new_goal"]
    assert found["unconditional"]["lost_blind_spot"]["mean"] < mind["lost_blind_spot"]
    assert all(each["lost_blind_spot"]["mean"] >= 0 for each in found.values() if "lost" in each)
