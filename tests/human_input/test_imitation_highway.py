"""The library on HighwayEnv, a simulator that knows nothing of it."""

import functools

import gymnasium
import numpy as np
import pytest

from human_input.common.network import NetworkConfig
from human_input.common.results import Results
from human_input.imitation.cloning import clone
from human_input.imitation.dagger import DaggerConfig, dagger
from human_input.imitation.rollouts import evaluate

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
def test_dagger_learns_to_keep_its_distance_on_the_highway():
    lidar = {"type": "LidarObservation", "cells": 32, "maximum_range": 80}
    env, results = highway(vehicles_count=10, observation=lidar), Results()
    expert = careful_driver(env)
    config = DaggerConfig(rounds=6, labels_per_round=300, validation_episodes=0)
    learner = functools.partial(clone, config=NetworkConfig(steps=4000))

    def record(name, policy):
        """Every driver meets the same traffic, with the expert watching."""
        agrees = []

        def drive(states):
            actions = policy(states)
            agrees.append(actions[0] == expert(None))
            return actions

        episodes = evaluate(env, drive, 12, np.random.default_rng(99))
        crashes = episodes.terminated.mean()
        results.add(name, crashes=crashes, reward=episodes.mean_return, agreement=np.mean(agrees))

    for seed in range(5):
        rng = np.random.default_rng(seed)
        record("dagger", dagger(env, expert, rng, config, learner=learner).policy)
    record("expert", lambda _: [expert(None)])
    record("never_brakes", lambda _: [IDLE])
    record("always_brakes", lambda _: [SLOWER])
    print(results.table())
    mean = {name: {k: v["mean"] for k, v in m.items()} for name, m in results.summary().items()}
    assert mean["dagger"]["crashes"] < mean["never_brakes"]["crashes"] / 3
    for constant in ("never_brakes", "always_brakes"):
        assert mean["dagger"]["agreement"] > mean[constant]["agreement"] + 0.2
