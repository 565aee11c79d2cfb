"""DAgger, by the lecture's six steps."""

import dataclasses
import math

import numpy as np

from drivecore.configs import Count, Share, Whole
from human_input.imitation import rollouts
from human_input.imitation.cloning import Learner, clone
from human_input.imitation.demonstrations import Demonstrations, Policy
from human_input.imitation.simulator import Env, Expert, Simulator


@dataclasses.dataclass(frozen=True)
class DaggerConfig:
    """How much is asked of the expert, and who drives.

    Attributes:
        rounds: The most that are run.
        labels_per_round: States that the expert labels in each.
        beta_decay: In round i = 0, 1, ... the expert drives a share `beta_decay ** i` of the
            steps. At 0 it drives the first round only. At 1 it always does, which is cloning.
        validation_episodes: Each round's policy is scored on the same ones, by the environment's
            reward. They cost no labels. With 0, the last policy counts as the best.
        max_steps: The longest episode.
    """

    rounds: Count = 8
    labels_per_round: Count = 1000
    beta_decay: Share = 0.0
    validation_episodes: Whole = 10
    max_steps: Count = rollouts.MAX_STEPS


@dataclasses.dataclass(frozen=True, eq=False)
class Round:
    """One pass through the steps.

    Attributes:
        policy: What it trained.
        labels: How many it was trained on.
        validation_return: The policy's mean.
        terminations: Episodes that the environment ended while this round's labels were gathered.
    """

    policy: Policy
    labels: int
    validation_return: float | None
    terminations: int = 0


@dataclasses.dataclass(frozen=True, eq=False)
class DaggerResult:
    """Every round, and all that was labelled."""

    rounds: tuple[Round, ...]
    demonstrations: Demonstrations

    @property
    def policy(self) -> Policy:
        """The policy that did best on validation."""
        return self.best_of(len(self.rounds))

    def best_of(self, rounds: int) -> Policy:
        """Returns what a run of only so many rounds would have. Ties go to the later policy."""
        return max(reversed(self.rounds[:rounds]), key=lambda r: r.validation_return or 0.0).policy


DEFAULT_CONFIG = DaggerConfig()


def dagger(
    env: Env,
    expert: Expert,
    rng: np.random.Generator,
    config: DaggerConfig = DEFAULT_CONFIG,
    *,
    learner: Learner = clone,
    recordings: Demonstrations | None = None,
    satisfactory_return: float = math.inf,
) -> DaggerResult:
    """Trains a policy on the expert's labels for the states that the policy itself reaches.

    Args:
        env: A single or vector Gymnasium environment.
        expert: Is asked about every visited state.
        rng: Draws episodes, who drives, and what the learner needs.
        config: The budget.
        learner: Trains a policy on all labels so far.
        recordings: Demonstrations in hand, which take the place of the expert's first round.
        satisfactory_return: Stop once the mean validation return reaches this.

    Raises:
        UserError: If there is no expert to ask, or a space is not supported.
    """
    rollouts.require_expert(expert)
    validation_seed = rng.integers(2**63)
    rounds: list[Round] = []
    dataset: Demonstrations | None = None  # Step 1: start with no data.
    for index in range(config.rounds):
        if recordings is not None and index == 0:
            labelled, ended = recordings.in_space(Simulator(env).space), 0
        else:  # Steps 2 and 3: drive, and have the expert label each state.
            driver, beta = rounds[-1].policy if rounds else None, config.beta_decay**index
            labelled, ended = rollouts.drive_and_label(
                env, expert, config.labels_per_round, rng, driver, beta, config.max_steps
            )
        dataset = labelled if dataset is None else dataset + labelled  # Step 4: append.
        policy = learner(dataset, rng)  # Step 5: retrain on all of it.
        score = _validate(env, policy, config, np.random.default_rng(validation_seed))
        rounds.append(Round(policy, len(dataset), score, ended))
        if score is not None and score >= satisfactory_return:  # Step 6: exit, or go on.
            break
    assert dataset is not None
    return DaggerResult(tuple(rounds), dataset)


def _validate(
    env: Env, policy: Policy, config: DaggerConfig, rng: np.random.Generator
) -> float | None:
    if not config.validation_episodes:
        return None
    episodes = rollouts.evaluate(env, policy, config.validation_episodes, rng, config.max_steps)
    return episodes.mean_return
