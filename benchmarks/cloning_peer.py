"""The `imitation` library's side of `cloning.py`. It runs in an environment of its own."""

import tempfile

import gymnasium
import numpy as np
import torch
from cloning_tasks import FILTERS, HIDDEN, LABELS, ROUNDS, Policy, Task, serve
from imitation.algorithms import bc
from imitation.algorithms.dagger import SimpleDAggerTrainer
from imitation.data.types import Transitions
from imitation.policies.base import NonTrainablePolicy
from imitation.util import logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import nn

EPOCHS = 20
"""Of cloning, which has no default. DAgger keeps the library's 4 a round."""

_QUIET = {"progress_bar": False, "log_rollouts_n_episodes": 0}


class Convolutions(BaseFeaturesExtractor):
    """The layers that `human_input` puts before its dense ones, for 64 by 64 pixels."""

    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, 8 * 8 * FILTERS[1])
        first = nn.Conv2d(space.shape[-1], FILTERS[0], 4, stride=4)
        second = nn.Conv2d(*FILTERS, 3, stride=2, padding=1)
        self.layers = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Flatten())

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.layers(images.permute(0, 3, 1, 2))


class Expert(NonTrainablePolicy):
    """A task's expert, as the library wants it."""

    def __init__(self, task: Task, env: gymnasium.Env) -> None:
        super().__init__(env.observation_space, env.action_space)
        self.ask = lambda: task.expert(env)

    def _choose_action(self, obs: np.ndarray) -> np.ndarray:
        return self.ask()


def trainer(env: gymnasium.Env, folder: str, seed: int) -> bc.BC:
    """Returns the library's cloning with its defaults, on our network and with no value layers."""
    torch.manual_seed(seed)
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    pixels = {"features_extractor_class": Convolutions} if env.observation_space.shape[1:] else {}
    policy = ActorCriticPolicy(
        **spaces,
        **pixels,
        lr_schedule=lambda _: 0.0,
        net_arch={"pi": list(HIDDEN), "vf": []},
        activation_fn=nn.ReLU,
    )
    rng, log = np.random.default_rng(seed), logger.configure(folder, [])
    return bc.BC(**spaces, policy=policy, rng=rng, custom_logger=log)


def clone(task: Task, observations: np.ndarray, actions: np.ndarray, seed: int) -> Policy:
    """Clones the labels."""
    with tempfile.TemporaryDirectory() as folder:
        cloning = trainer(task.make(), folder, seed)
        infos, dones = np.array([{}] * LABELS), np.zeros(LABELS, bool)
        cloning.set_demonstrations(Transitions(observations, actions, infos, observations, dones))
        cloning.train(n_epochs=EPOCHS, **_QUIET)
    return lambda seen: cloning.policy.predict(seen, deterministic=True)[0]


def dagger(task: Task, seed: int) -> Policy:
    """Runs DAgger. The library ends a round with an episode, so it may get a few more labels."""
    env = task.make()
    venv = DummyVecEnv([lambda: env])
    venv.seed(seed)
    with tempfile.TemporaryDirectory() as folder:
        cloning = trainer(env, folder, seed)
        SimpleDAggerTrainer(
            venv=venv,
            scratch_dir=folder,
            expert_policy=Expert(task, env),
            rng=np.random.default_rng(seed),
            bc_trainer=cloning,
            custom_logger=cloning.logger,
        ).train(LABELS, rollout_round_min_timesteps=LABELS // ROUNDS, bc_train_kwargs=_QUIET)
    return lambda seen: cloning.policy.predict(seen, deterministic=True)[0]


if __name__ == "__main__":
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser imports much more of PyTorch.
    serve(clone, dagger)
