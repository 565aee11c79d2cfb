"""Cloning, DAgger and a learner with only the reward, side by side in the driving world."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from drivecore.configs import Count
from human_input.common.charts import side_by_side
from human_input.common.network import NetworkConfig
from human_input.common.results import Results
from human_input.imitation import rollouts
from human_input.imitation.cloning import clone
from human_input.imitation.dagger import DaggerConfig, DaggerResult, dagger
from human_input.imitation.demonstrations import Policy
from human_input.imitation.figures import Driver, paths_figure
from human_input.imitation.reinforcement import ReinforcementConfig, Update, reinforce
from human_input.world.config import PlannerConfig, WorldConfig
from human_input.world.env import DrivingVectorEnv
from human_input.world.planner import Planner

Test = Callable[[Policy], rollouts.Episodes]

_TESTED_UPDATES = 7


@dataclasses.dataclass(frozen=True)
class CloningStudy:
    """Cloning and DAgger get the same expert, labels, network, rounds and validation.

    Attributes:
        seeds: Repeats.
        world: Its `episode_steps` holds for training and for the failure rates.
        expert: The planner that gives the labels.
        network: The policy.
        dagger: The budget. Cloning is this with the expert always at the wheel.
        reinforcement: The learner that has no expert.
        cars: Episodes that are driven at once, for labels and validation.
        exploring_cars: The same for the reinforcement learner.
        test_episodes: For each seed. No choice is made on them.
        longest_steps: The cost is followed over episodes of up to this length.
    """

    seeds: Count = 5
    world: WorldConfig = dataclasses.field(default_factory=WorldConfig)
    expert: PlannerConfig = dataclasses.field(default_factory=lambda: PlannerConfig(starts=1))
    network: NetworkConfig = dataclasses.field(
        default_factory=lambda: NetworkConfig((64, 64, 64), steps=10_000, weight_penalty=15)
    )
    dagger: DaggerConfig = dataclasses.field(
        default_factory=lambda: DaggerConfig(10, labels_per_round=6400, validation_episodes=128)
    )
    reinforcement: ReinforcementConfig = dataclasses.field(
        default_factory=lambda: ReinforcementConfig(updates=120, experience_per_update=8192)
    )
    cars: Count = 64
    exploring_cars: Count = 512
    test_episodes: Count = 256
    longest_steps: Count = 400


PRESETS = {
    "quick": CloningStudy(
        world=WorldConfig(cars_per_lane=0),
        network=NetworkConfig(steps=1500, learning_rate=0.005, weight_penalty=1),
        dagger=DaggerConfig(rounds=4, labels_per_round=400, validation_episodes=32),
        reinforcement=ReinforcementConfig(updates=25),
        cars=32,
        exploring_cars=128,
        test_episodes=64,
        longest_steps=200,
    ),
    "full": CloningStudy(),
}


def run(config: CloningStudy) -> Results:
    """Trains and tests every method with each seed."""
    results = Results()
    expert = Planner(config.world, config.expert)
    for seed in tqdm(range(config.seeds), "seeds", disable=None):
        test = functools.cache(functools.partial(_test, config, seed))
        trained = _imitate(config, expert, test, seed, results)
        updates = {method: _as_updates(result) for method, result in trained.items()}
        updates["reinforcement"] = _explore(config, seed)
        _compare_exploration(updates, test, results)
        policies = {method: result.policy for method, result in trained.items()}
        _compare_over_time(config, expert, policies, seed, results)
        if seed == 0:
            drivers = {"expert": Driver(expert, "C4")} | {
                method: _driver(result, f"C{index}")
                for index, (method, result) in enumerate(trained.items())
            }
            results.figures["paths"] = paths_figure(config.world, drivers, _test_rng(seed))
    results.figures["exploration"] = side_by_side(
        [results.charts[f"{name}_by_experience"] for name in ("reward", "crashes")],
        "Without an expert, a learner must try bad actions to find the good ones",
    )
    return results


def _test_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1])


def _test(config: CloningStudy, seed: int, policy: Policy) -> rollouts.Episodes:
    env, steps = DrivingVectorEnv(config.test_episodes, config.world), config.world.episode_steps
    return rollouts.evaluate(env, policy, config.test_episodes, _test_rng(seed), steps)


def _imitate(
    config: CloningStudy, expert: Planner, test: Test, seed: int, results: Results
) -> dict[str, DaggerResult]:
    """Trains by cloning and by DAgger, and records how their failures fall."""
    env = DrivingVectorEnv(config.cars, config.world)
    learner = functools.partial(clone, config=config.network)
    budgets = {"cloning": dataclasses.replace(config.dagger, beta_decay=1), "dagger": config.dagger}
    chart = results.chart(
        "failures_by_labels",
        "expert labels",
        "share of episodes that fail",
        title="What each method makes of the same number of labels",
    )
    trained = {}
    for method, budget in budgets.items():
        result = dagger(env, expert, np.random.default_rng([seed, 0]), budget, learner=learner)
        best = [result.best_of(rounds) for rounds in range(1, budget.rounds + 1)]
        labels = [each.labels for each in result.rounds]
        chart.add(method, labels, [test(policy).terminated.mean() for policy in best])
        results.add(method, labels=labels[-1])
        trained[method] = result
    return trained


def _driver(result: DaggerResult, colour: str) -> Driver:
    labels = next(each.labels for each in result.rounds if each.policy is result.policy)
    return Driver(result.policy, colour, result.demonstrations.states, labels)


def _as_updates(result: DaggerResult) -> list[Update]:
    ended = np.cumsum([each.terminations for each in result.rounds])
    return [
        Update(each.policy, each.labels, n) for each, n in zip(result.rounds, ended, strict=True)
    ]


def _explore(config: CloningStudy, seed: int) -> list[Update]:
    """Returns some of the reinforcement learner's updates, evenly spaced on a log scale."""
    env, rng = (
        DrivingVectorEnv(config.exploring_cars, config.world),
        np.random.default_rng([seed, 2]),
    )
    updates = list(reinforce(env, rng, config.reinforcement, config.network.hidden))
    tested = np.unique(np.geomspace(1, len(updates), _TESTED_UPDATES).round().astype(int))
    return [updates[count - 1] for count in tested]


def _compare_exploration(updates: dict[str, list[Update]], test: Test, results: Results) -> None:
    """Tests each method's latest policy, since choosing the best would take further driving."""
    across = "steps of driving learned from"
    rewards = results.chart(
        "reward_by_experience", across, "reward of a test episode", title="Experience", log_x=True
    )
    crashes = results.chart(
        "crashes_by_experience", across, "cars lost while learning", title="Crashes", log_x=True
    )
    for method, stages in updates.items():
        policies, experience, ended = zip(*stages, strict=True)
        tests = [test(policy) for policy in policies]
        rewards.add(method, experience, [each.mean_return for each in tests])
        crashes.add(method, experience, ended)
        results.add(method, crashes_while_learning=ended[-1])
        if method == "reinforcement":
            results.add(
                method,
                experience=experience[-1],
                failure_rate=tests[-1].terminated.mean(),
                episode_reward=tests[-1].mean_return,
            )


def _compare_over_time(
    config: CloningStudy, expert: Planner, policies: dict[str, Policy], seed: int, results: Results
) -> None:
    """A policy's cost at horizon T is the expert's reward over T steps, less its own."""
    usual = config.world.episode_steps
    longest = max(config.longest_steps, usual)
    world = dataclasses.replace(config.world, episode_steps=longest + 1)
    env = DrivingVectorEnv(config.test_episodes, world)
    drivers: dict[str, Policy] = {**policies, "expert": expert}
    drives = {
        method: rollouts.evaluate(env, policy, config.test_episodes, _test_rng(seed), longest)
        for method, policy in drivers.items()
    }
    horizons = np.unique(np.linspace(0, longest, 17).round().astype(int))[1:]
    chart = results.chart(
        "cost_by_horizon",
        "episode length (steps)",
        "reward lost to the expert",
        title="A clone's errors compound: a longer drive costs more than in proportion",
    )
    for method, drive in drives.items():
        results.add(
            method,
            failure_rate=np.mean(drive.terminated & (drive.valid.sum(axis=1) <= usual)),
            episode_reward=drive.rewards[:, :usual].sum(axis=1).mean(),
        )
        if method != "expert":
            cost = np.cumsum((drives["expert"].rewards - drive.rewards).mean(axis=0))
            chart.add(method, horizons, cost[horizons - 1])
            results.add(
                method, **{f"cost_at_{steps}": cost[steps - 1] for steps in (usual, longest)}
            )
