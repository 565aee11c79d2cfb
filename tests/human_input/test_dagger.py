import functools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from drivecore.errors import UserError
from human_input.common.network import NetworkConfig
from human_input.imitation.cloning import clone
from human_input.imitation.dagger import DaggerConfig, dagger
from human_input.imitation.rollouts import collect, evaluate, evaluate_expert

small_clone = functools.partial(clone, config=NetworkConfig(hidden=(16,), steps=300))


class Line(gymnasium.Env):
    """Starts at 0, moves by the action, is rewarded for its position, and lasts `length` steps."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, length=5):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.steps = np.zeros(1, np.float32), 0
        return self.position, {}

    def step(self, action):
        assert self.steps < self.length and action in self.action_space
        self.position, self.steps = self.position + action, self.steps + 1
        return self.position, self.position[0], False, self.steps == self.length, {}


def always(value):
    return lambda states: np.full(np.shape(states), value)


def rng():
    return np.random.default_rng(0)


def lines(mode, lengths=(5, 5, 5)):
    return SyncVectorEnv([functools.partial(Line, n) for n in lengths], autoreset_mode=mode)


@pytest.mark.parametrize("make", [Line, functools.partial(lines, AutoresetMode.NEXT_STEP)])
def test_states_follow_the_learner_and_labels_the_expert(make):
    """Guards against DAgger without a usable expert."""
    config = DaggerConfig(rounds=3, labels_per_round=5, beta_decay=0)
    result = dagger(make(), always(1.0), rng(), config, learner=lambda *_: always(-1.0))
    by_expert, by_learner = [0, 1, 2, 3, 4], [0, -1, -2, -3, -4]
    assert result.demonstrations.states[:, 0].tolist() == by_expert + 2 * by_learner
    assert (result.demonstrations.actions == 1).all()
    assert [round.labels for round in result.rounds] == [5, 10, 15]


def test_recordings_without_an_expert_get_an_explanation():
    """Guards against DAgger without a usable expert."""
    recordings = collect(Line(), always(1.0), 5, rng())
    for expert in (None, recordings):
        with pytest.raises(UserError, match=r"an expert that it can ask.*cloning or inverse"):
            dagger(Line(), expert, rng(), recordings=recordings)


def test_recordings_take_the_place_of_the_first_round():
    recordings = collect(Line(), always(0.5), 3, rng())
    config = DaggerConfig(rounds=2, labels_per_round=2)
    result = dagger(
        Line(), always(1.0), rng(), config, learner=lambda *_: always(-1.0), recordings=recordings
    )
    assert result.demonstrations.states[:, 0].tolist() == [0, 0.5, 1, 0, -1]


def test_beta_is_the_share_of_steps_that_the_expert_drives():
    labelled = collect(Line(1000), always(1.0), 1000, rng(), policy=always(-1.0), beta=0.25)
    assert np.mean(np.diff(labelled.states[:, 0]) > 0) == pytest.approx(0.25, abs=0.04)


def test_the_best_policy_is_returned_and_a_satisfactory_one_ends_the_run():
    def run(**options):
        policies = iter(map(always, (0.25, 0.5, -1.0)))
        config = DaggerConfig(rounds=3, labels_per_round=2)
        return dagger(
            Line(), always(1), rng(), config, learner=lambda *_: next(policies), **options
        )

    result = run()
    assert [round.validation_return for round in result.rounds] == [3.75, 7.5, -15]
    assert (result.policy(0), result.best_of(1)(0)) == (0.5, 0.25)
    assert len(run(satisfactory_return=7).rounds) == 2


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_episodes_of_a_vector_environment_are_kept_apart_however_it_restarts(mode):
    labelled = collect(lines(mode, (2, 4)), always(1.0), 9, rng())
    assert labelled.states[:, 0].tolist() == [0, 1, 0, 1, 2, 3, 0, 1, 0]
    episodes = evaluate(lines(mode, (2, 4)), always(1.0), 3, rng(), max_steps=6)
    assert episodes.rewards.sum(axis=1).tolist() == [3, 10, 3]
    assert not episodes.terminated.any()


def test_discrete_actions_learn_to_balance_a_pole_and_a_seed_repeats():
    def expert(observations):
        return (observations @ [0.1, 0.3, 3.0, 1.0] > 0).astype(int)

    env = gymnasium.make_vec("CartPole-v1", 8)
    config = DaggerConfig(rounds=3, labels_per_round=300, validation_episodes=8, max_steps=150)
    first, again = (dagger(env, expert, rng(), config, learner=small_clone) for _ in range(2))
    assert evaluate(env, first.policy, 16, rng(), 150).mean_return > 140
    assert evaluate(env, lambda states: np.zeros(8, int), 16, rng(), 150).terminated.all()
    np.testing.assert_array_equal(first.demonstrations.states, again.demonstrations.states)


def test_the_expert_sees_observations_as_they_are_and_the_policy_sees_them_flat():
    space = spaces.Dict(position=Line.observation_space, side=spaces.Discrete(2))

    def make():
        return gymnasium.wrappers.TransformObservation(
            Line(), lambda position: {"position": position, "side": 1}, space
        )

    for env in (make(), SyncVectorEnv([make, make])):
        labelled = collect(env, lambda seen: 0.5 * seen["side"], 2, rng())
        assert labelled.states.tolist() == [[0, 0, 1], [0.5, 0, 1]]


@pytest.mark.parametrize(
    ("attribute", "space", "name"),
    [
        ("action_space", spaces.MultiDiscrete([2, 2]), "MultiDiscrete action"),
        ("action_space", spaces.MultiBinary(2), "MultiBinary action"),
        ("action_space", spaces.Dict(a=spaces.Discrete(2)), "Dict action"),
        ("action_space", spaces.Box(0, 3, (1,), np.int64), "Box of int64 action"),
        ("observation_space", spaces.Sequence(spaces.Discrete(2)), "Sequence observation"),
    ],
)
def test_other_spaces_are_refused_by_name(attribute, space, name):
    setattr(env := Line(), attribute, space)
    with pytest.raises(UserError, match=name):
        dagger(env, always(1.0), rng())


@pytest.mark.parametrize("answer", [None, [np.nan], [1.0, 1.0], "left", ([1.0], None)])
def test_an_expert_that_gives_no_usable_action_is_named(answer):
    """Guards against DAgger without a usable expert."""
    with pytest.raises(UserError, match="the expert gave"):
        evaluate_expert(Line(), lambda _: answer, 1, rng())
