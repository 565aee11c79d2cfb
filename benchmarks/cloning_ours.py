"""This project's side of `cloning.py`, with its default training."""

import functools

import numpy as np
from cloning_tasks import FILTERS, HIDDEN, LABELS, ROUNDS, Policy, Task, serve

from human_input.common.network import NetworkConfig
from human_input.imitation import cloning
from human_input.imitation import dagger as aggregation
from human_input.imitation.demonstrations import Demonstrations

learner = functools.partial(cloning.clone, config=NetworkConfig(HIDDEN, filters=FILTERS))


def clone(task: Task, observations: np.ndarray, actions: np.ndarray, seed: int) -> Policy:
    """Clones the labels."""
    labels = Demonstrations.from_arrays(observations, actions, task.make().action_space)
    return learner(labels, np.random.default_rng(seed))


def dagger(task: Task, seed: int) -> Policy:
    """Runs DAgger, and like the peer returns the last policy without validating any."""
    env, rng = task.make(), np.random.default_rng(seed)
    config = aggregation.DaggerConfig(ROUNDS, LABELS // ROUNDS, validation_episodes=0)
    return aggregation.dagger(env, lambda _: task.expert(env), rng, config, learner=learner).policy


if __name__ == "__main__":
    serve(clone, dagger)
