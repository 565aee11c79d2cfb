"""The library on HighwayEnv, a simulator that knows nothing of it."""

import functools

import gymnasium
import numpy as np
import pytest

from human_input.imitation.cloning import clone
from human_input.imitation.dagger import DaggerConfig, dagger
from human_input.imitation.rollouts import evaluate, evaluate_expert
from human_input.networks.network import NetworkConfig

pytest.importorskip("highway_env")

LEFT, IDLE, RIGHT, FASTER, SLOWER = range(5)


def highway(**config):
    return gymnasium.make("highway-fast-v0", config=config)


def careful_driver(env):
    """Keeps its lane, and its distance from the car ahead. It reads the simulator."""

    def gap_m(lane):
        ego = env.unwrapped.vehicle
        others = (v for v in env.unwrapped.road.vehicles if v is not ego)
        ahead = [v.position[0] - ego.position[0] for v in others if v.lane_index[2] == lane]
        return min((gap for gap in ahead if gap > 0), default=np.inf)

    def expert(_):
        gap = gap_m(env.unwrapped.vehicle.lane_index[2])
        return SLOWER if gap < 40 else FASTER if gap > 60 else IDLE

    return expert


def test_a_few_steps_on_the_highway():
    env = highway(vehicles_count=3, duration=4)
    learner = functools.partial(clone, config=NetworkConfig(hidden=(16,), steps=200))
    config = DaggerConfig(rounds=2, labels_per_round=8, validation_episodes=0)
    result = dagger(env, careful_driver(env), np.random.default_rng(0), config, learner=learner)
    labelled = result.demonstrations
    assert labelled.states.shape == (16, 25) and len(set(labelled.actions)) > 1
    np.testing.assert_array_equal(result.policy(labelled.states), labelled.actions)


@pytest.mark.long
def test_dagger_learns_to_avoid_crashes_on_the_highway():
    env = highway(vehicles_count=10)
    expert = careful_driver(env)
    config = DaggerConfig(rounds=3, labels_per_round=300, validation_episodes=0)
    policy = dagger(env, expert, np.random.default_rng(0), config).policy
    crashes = {
        name: run(env, driver, 20, np.random.default_rng(1)).terminated.mean()
        for name, run, driver in [
            ("expert", evaluate_expert, expert),
            ("dagger", evaluate, policy),
            ("never brakes", evaluate_expert, lambda _: IDLE),
        ]
    }
    print(crashes)
    assert crashes["dagger"] <= crashes["expert"] + 0.1 < crashes["never brakes"] - 0.4
