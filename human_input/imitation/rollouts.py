"""Whole episodes: to gather an expert's labels, and to score a policy."""

import dataclasses
from collections.abc import Callable

import numpy as np

from drivecore.arrays import BoolArray, FloatArray
from drivecore.errors import UserError
from human_input.imitation.actions import Actions
from human_input.imitation.demonstrations import Demonstrations, Policy
from human_input.imitation.simulator import Env, Expert, Simulator

MAX_STEPS = 1000
"""Where an episode is cut off by default, if the environment has not ended it."""

NO_EXPERT = (
    "DAgger needs an expert that it can ask about any state. It labels the states that the "
    "learner gets itself into, and a recording holds only those that its driver visited. With "
    "recordings alone, use behavioural cloning or inverse RL"
)


@dataclasses.dataclass(frozen=True, eq=False)
class Episodes:
    """How a policy did.

    Attributes:
        rewards: [episode, step], zero after an episode's end.
        valid: [episode, step] the steps that were taken.
        terminated: [episode] whether the environment ended it, rather than a time limit. In
            driving, that is a crash or leaving the road.
    """

    rewards: FloatArray
    valid: BoolArray
    terminated: BoolArray

    @property
    def mean_return(self) -> float:
        """The mean over episodes of their summed reward."""
        return float(self.rewards.sum(axis=1).mean())


def require_expert(expert: object) -> None:
    """Explains why recordings, or nothing, cannot stand in for an expert."""
    if not callable(expert):
        raise UserError(NO_EXPERT)


def collect(
    env: Env,
    expert: Expert,
    labels: int,
    rng: np.random.Generator,
    *,
    policy: Policy | None = None,
    beta: float = 0.0,
    max_steps: int = MAX_STEPS,
) -> Demonstrations:
    """Drives, and labels each visited state with the expert's action.

    Labels are taken an episode at a time, so a wide vector environment does not fill the
    budget with first steps. What is left of its last batch of episodes is dropped.

    Args:
        env: A single or vector environment.
        expert: Gives the labels.
        labels: How many to return.
        rng: Seeds the episodes, and draws who acts.
        policy: Who drives. Without one, the expert does.
        beta: The chance, at each step, that the expert acts in the policy's place.
        max_steps: The longest episode.
    """
    return drive_and_label(env, expert, labels, rng, policy, beta, max_steps)[0]


def drive_and_label(
    env: Env,
    expert: Expert,
    labels: int,
    rng: np.random.Generator,
    policy: Policy | None,
    beta: float,
    max_steps: int,
) -> tuple[Demonstrations, int]:
    """Returns what `collect` does, and how many of the labelled steps terminated an episode."""
    require_expert(expert)
    simulator = Simulator(env)
    states: list[FloatArray] = []
    answers: list[Actions] = []

    def act() -> Actions:
        states.append(simulator.states)
        answers.append(simulator.ask_expert(expert))
        if policy is None:
            return answers[-1]
        actions = simulator.ask_policy(policy)
        by_expert = rng.random(simulator.size) < beta
        if beta:
            actions[by_expert] = answers[-1][by_expert]
        return actions

    batches: list[Demonstrations] = []
    terminations = 0
    while (missing := labels - sum(map(len, batches))) > 0:
        episodes = _run(simulator, act, min(max_steps, missing), rng)
        valid = episodes.valid[:, : len(states)]
        labelled = np.swapaxes(states, 0, 1)[valid], np.swapaxes(answers, 0, 1)[valid]
        batches.append(Demonstrations(*labelled, simulator.space, simulator.image_shape)[:missing])
        terminations += int(episodes.terminated[valid.sum(axis=1).cumsum() <= missing].sum())
        states.clear()
        answers.clear()
    return sum(batches[1:], batches[0]), terminations


def evaluate(
    env: Env, policy: Policy, episodes: int, rng: np.random.Generator, max_steps: int = MAX_STEPS
) -> Episodes:
    """Runs a policy. Generators in the same state give every policy the same episodes."""
    simulator = Simulator(env)
    return _run_many(simulator, lambda: simulator.ask_policy(policy), episodes, max_steps, rng)


def evaluate_expert(
    env: Env, expert: Expert, episodes: int, rng: np.random.Generator, max_steps: int = MAX_STEPS
) -> Episodes:
    """Like `evaluate`, for an expert, which sees observations as the environment gives them."""
    simulator = Simulator(env)
    return _run_many(simulator, lambda: simulator.ask_expert(expert), episodes, max_steps, rng)


def _run_many(
    simulator: Simulator,
    act: Callable[[], Actions],
    episodes: int,
    max_steps: int,
    rng: np.random.Generator,
) -> Episodes:
    runs = [_run(simulator, act, max_steps, rng) for _ in range(0, episodes, simulator.size)]
    fields = zip(*((run.rewards, run.valid, run.terminated) for run in runs), strict=True)
    return Episodes(*(np.concatenate(field)[:episodes] for field in fields))


def _run(
    simulator: Simulator, act: Callable[[], Actions], max_steps: int, rng: np.random.Generator
) -> Episodes:
    """Runs one episode in each environment of the batch."""
    simulator.reset(rng)
    steps: list[tuple[FloatArray, BoolArray, BoolArray]] = []
    done = np.zeros(simulator.size, bool)
    while len(steps) < max_steps and np.count_nonzero(done) < simulator.size:
        steps.append(simulator.step(act()))
        done |= steps[-1][-1]
    records = np.zeros((3, simulator.size, max_steps))
    records[..., : len(steps)] = np.transpose(steps, (1, 2, 0))
    rewards, terminated, over = records
    valid = (over.cumsum(axis=1) == over) & (np.arange(max_steps) < len(steps))
    return Episodes(np.where(valid, rewards, 0), valid, (terminated * valid).any(axis=1))
