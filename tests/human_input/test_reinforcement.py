import gymnasium
import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv

from drivecore.errors import UserError
from human_input.imitation.reinforcement import ReinforcementConfig, clipped_surrogate, reinforce
from human_input.imitation.rollouts import drive_and_label


class Ledge(gymnasium.Env):
    """Pays a step late for an action near 7 plus the observation. Over 15 falls off."""

    observation_space, action_space = spaces.Box(-9, 9, (2,)), spaces.Box(0, 20, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen, self.steps = np.float32([self.np_random.uniform(-2, 2), 0]), 0
        return self.seen, {}

    def step(self, action):
        reward, self.steps = 9 - self.seen[1], self.steps + 1
        miss = min(abs(action[0] - 7 - self.seen[0]), 9)
        self.seen = np.float32([self.np_random.uniform(-2, 2), miss])
        return self.seen, reward, action[0] > 15, self.steps == 4, {}


def test_the_surrogate_by_hand():
    targets = tf.constant([[1.0, 0.0, 1.0, 2.0], [1.0, 0.0, 1.0, -2.0]])
    loss = clipped_surrogate(targets, tf.ones((2, 1)))  # The action became e^0.5 times as likely.
    np.testing.assert_allclose(loss, [-1.2 * 2, np.exp(0.5) * 2], rtol=1e-6)


def test_a_late_reward_is_enough_to_learn_from_but_costs_falls():
    config = ReinforcementConfig(updates=12, experience_per_update=512, policy_rate=0.003)
    *_, last = reinforce(SyncVectorEnv([Ledge] * 8), np.random.default_rng(0), config, (16,))
    np.testing.assert_allclose(last.policy([[-1.5, 0], [1.5, 0]]), [[5.5], [8.5]], atol=0.8)
    assert 0 < last.terminations < last.experience < 12 * 512  # Restarts are no experience.


def test_only_the_falls_among_the_kept_labels_are_counted():
    env, rng = SyncVectorEnv([Ledge] * 8), np.random.default_rng(0)
    labels, falls = drive_and_label(env, lambda _: np.full(8, 19.0), 3, rng, None, 0, 9)
    assert (len(labels), falls) == (3, 3)


def test_discrete_actions_are_refused():
    with pytest.raises(UserError, match="bounded Box"):
        next(reinforce(gymnasium.make("CartPole-v1"), np.random.default_rng(0)))
