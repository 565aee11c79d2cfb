import json

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from scipy import special

from drivecore.errors import UserError
from human_input.fleet import study, supervision
from human_input.fleet.choices import Choices, read_choices
from human_input.fleet.logs import write_choices
from human_input.fleet.operator import OperatorConfig, Urgency, temperature_for
from human_input.fleet.scorer import NetworkScorer
from human_input.fleet.supervision import SameLuck, ShiftConfig, supervise
from human_input.world.config import WorldConfig
from human_input.world.env import DrivingVectorEnv
from tests.commands.manual import run_command


def rng():
    return np.random.default_rng(0)


def command(*arguments):
    run_command("human-input", "fleet", *arguments)


def push(direction):
    return lambda states: np.full(len(states), direction)


def test_only_the_chosen_robot_of_each_fleet_is_driven_by_the_operator():
    env, config = gymnasium.make_vec("CartPole-v1", 6), ShiftConfig(steps=3, steps_per_choice=2)
    shift = supervise(env, 3, push(0), push(1), supervision.round_robin(), rng(), config)
    assert shift.choices.chosen.tolist() == [0, 0, 1, 1]
    moving_right = shift.choices.states[2:, :, 1] > 0
    assert moving_right.tolist() == [[True, False, False]] * 2
    assert shift.interventions.actions.tolist() == [1] * 6
    np.testing.assert_array_equal(shift.interventions.states[:2], shift.choices.states[:2, 0])
    assert shift.reward.tolist() == [9, 9]
    with pytest.raises(UserError, match="6 environments do not divide into fleets of 4"):
        supervise(env, 4, push(0), push(1), supervision.round_robin(), rng())


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_fallen_robots_are_counted_and_replaced_however_the_environment_restarts(mode):
    env = gymnasium.make_vec("CartPole-v1", 2, "sync", {"autoreset_mode": mode})
    shift = supervise(env, 1, push(0), push(1), supervision.round_robin(), rng(), ShiftConfig(25))
    assert set(shift.failures) <= {2, 3}  # Pushed one way, it falls within 8 to 11 steps.
    assert np.abs(shift.interventions.states[:, 2]).max() < 0.21  # The pole falls at 12 degrees.


def test_helping_one_robot_leaves_the_luck_of_the_others_as_it_was():
    def states_with(steering):
        def constant(value):
            return lambda states: np.tile([value, 0.0], (len(states), 1))

        env = SameLuck(DrivingVectorEnv(32, WorldConfig(cars_per_lane=0)))
        shift = supervise(env, 32, constant(0), constant(steering), push(0), rng(), ShiftConfig(40))
        assert shift.failures > 5
        return shift.choices.states

    calm, wild = states_with(0.0), states_with(1.0)
    np.testing.assert_allclose(calm[:, 1:], wild[:, 1:], atol=1e-5)
    assert np.abs(calm[:, 0] - wild[:, 0]).max() > 0.5


def test_the_noisy_operator_follows_the_luce_model_at_the_asked_rate():
    scores = rng().normal(size=(20_000, 4))
    temperature = temperature_for(0.75, scores)
    noisy = supervision.luce_sample(lambda states: states[:, 0], temperature, rng())
    assert np.mean(noisy(scores[..., None]) == scores.argmax(axis=1)) == pytest.approx(
        0.75, abs=0.01
    )
    shares = np.bincount(noisy(np.tile([[0.0], [0.3], [0.6]], (20_000, 1, 1)))) / 20_000
    np.testing.assert_allclose(shares, special.softmax(np.r_[0, 0.3, 0.6] / temperature), atol=0.01)
    with pytest.raises(UserError, match="no noise"):
        temperature_for(0.2, scores)


def test_urgency_by_hand():
    def state(offset_m=0.0, heading_rad=0.0, gap_m=70.0, closing_mps=0.0):
        own = [offset_m / 3.6, heading_rad / 0.1, 0, 0, 0]
        return [*own, 2.8, gap_m / 25, 2.8, 0, -closing_mps / 5, 0]

    states = np.array(
        [
            state(),  # The edges are 5.4 m away.
            state(3.6, np.arcsin(0.06)),  # 0.6 m over the edge in 2 s, 1.2 m from it in 0.5 s.
            state(5.0, np.arcsin(0.1)),  # 0.6 m over it in 0.5 s: too late.
            state(gap_m=14.5, closing_mps=6),  # 2 m into the car ahead in 2 s.
        ]
    )
    urgency = Urgency(WorldConfig(), OperatorConfig())
    np.testing.assert_allclose(urgency(states), [-5.4, 0.6, -0.6, 0.5], atol=1e-4)
    assert urgency.needs_help(states).tolist() == [False, True, False, True]


def test_the_command_fits_any_log_and_leaves_it_as_it_is(tmp_path):
    states = rng().normal(size=(400, 3, 2))
    log = tmp_path / "choices-1.csv"
    write_choices(log, Choices(states, np.abs(states[..., 0]).argmax(axis=1), ("tilt", "age")))
    before = log.read_bytes()
    command(f"--data={tmp_path}", f"--out={tmp_path}", "--seeds=2", "--set=steps=400")
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["luce"]["agreement"]["mean"] > 0.9 > results["luce_linear"]["agreement"]["mean"]
    assert results["random"]["log_likelihood"]["mean"] == pytest.approx(-np.log(3))
    assert results["random"]["agreement"]["mean"] == pytest.approx(1 / 3)
    assert NetworkScorer.load(tmp_path / "scorer.json")([[-2, 0], [0, 0], [2, 0]]).argmin() == 1
    assert log.read_bytes() == before and (tmp_path / "scorer.png").exists()


def test_the_command_runs_the_experiment_with_a_simulated_operator(tmp_path):
    sizes = (
        "cars_per_lane=0 labels=100 policy.steps=100 choices=400 recorded_robots=4 "
        "scorer.steps=400 curve_choices=50 fleet_sizes=8,16 fleets=4,2 shift.steps=24 "
        "recording_fleets=8 test_episodes=32"
    )
    command(f"--out={tmp_path}", "--seeds=1", *(f"--set={change}" for change in sizes.split()))
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["ceiling"]["agreement"]["mean"] == 1
    assert results["luce"]["agreement"]["mean"] > results["random"]["agreement"]["mean"] + 0.2
    assert results["ceiling"]["gain_share_16"]["mean"] == 1
    assert 0.65 < results["operator"]["first_choice_share"]["mean"] < 0.85
    assert read_choices([tmp_path / "simulated_choices.csv"]).states.shape == (400, 4, 5)
    pictures = {path.stem for path in tmp_path.glob("*.png")}
    assert pictures == {"gain_by_fleet_size", "agreement_by_choices"}


@pytest.mark.long
def test_choices_among_4_carry_over_to_large_fleets():
    summary = study.run(study.PRESETS["full"])[-1].summary()
    mean = {name: {k: v["mean"] for k, v in values.items()} for name, values in summary.items()}
    assert 0.7 <= mean["operator"]["first_choice_share"] <= 0.8
    assert mean["luce"]["agreement"] >= 0.9
    for robots in (12, 100, 1000):
        assert mean["luce"][f"gain_{robots}"] >= 0.9 * mean["ceiling"][f"gain_{robots}"] > 0
    before, after = (mean[f"robots_{when}"] for when in ("before", "after_luce"))
    assert after["unassisted_failure_rate"] < before["unassisted_failure_rate"]
