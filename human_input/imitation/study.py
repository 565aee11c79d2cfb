"""Cloning beside DAgger in the driving world: at equal labels, and over the episode's length."""

import dataclasses
import functools

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from drivecore.configs import Count
from human_input.common.network import NetworkConfig
from human_input.common.results import Results
from human_input.imitation import rollouts
from human_input.imitation.cloning import clone
from human_input.imitation.dagger import DaggerConfig, dagger
from human_input.imitation.demonstrations import Policy
from human_input.world.config import PlannerConfig, WorldConfig
from human_input.world.env import DrivingVectorEnv
from human_input.world.planner import Planner
from human_input.world.simulator import Simulator

_PATHS_DRAWN = 30


@dataclasses.dataclass(frozen=True)
class CloningStudy:
    """Both methods get the same expert, labels, network, rounds and validation.

    Attributes:
        seeds: Repeats.
        world: Its `episode_steps` holds for training and for the failure rates.
        expert: The planner that gives the labels.
        network: The policy.
        dagger: The budget. Cloning is this with the expert always at the wheel.
        cars: Episodes that are driven at once, for labels and validation.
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
    cars: Count = 64
    test_episodes: Count = 256
    longest_steps: Count = 400


PRESETS = {
    "quick": CloningStudy(
        world=WorldConfig(cars_per_lane=0),
        network=NetworkConfig(steps=1500, weight_penalty=1),
        dagger=DaggerConfig(rounds=4, labels_per_round=400, validation_episodes=32),
        cars=32,
        test_episodes=64,
        longest_steps=200,
    ),
    "full": CloningStudy(),
}


def run(config: CloningStudy) -> Results:
    """Trains and tests both methods with each seed."""
    results = Results()
    expert = Planner(config.world, config.expert)
    for seed in tqdm(range(config.seeds), "seeds", disable=None):
        policies = _train(config, expert, seed, results)
        _compare_over_time(config, expert, policies, seed, results)
        if seed == 0:
            results.figures["paths"] = paths_figure(config.world, policies, _test_rng(seed))
    return results


def _test_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1])


def _train(config: CloningStudy, expert: Planner, seed: int, results: Results) -> dict[str, Policy]:
    """Returns each method's final policy, and records how it got there."""
    env, test_env = (DrivingVectorEnv(n, config.world) for n in (config.cars, config.test_episodes))
    learner = functools.partial(clone, config=config.network)
    budgets = {"cloning": dataclasses.replace(config.dagger, beta_decay=1), "dagger": config.dagger}
    chart = results.chart("failures_by_labels", "expert labels", "episodes that fail")
    policies = {}
    for method, budget in budgets.items():
        trained = dagger(env, expert, np.random.default_rng([seed, 0]), budget, learner=learner)
        tests = [
            rollouts.evaluate(
                test_env,
                trained.best_of(rounds),
                config.test_episodes,
                _test_rng(seed),
                config.world.episode_steps,
            )
            for rounds in range(1, budget.rounds + 1)
        ]
        labels = [each.labels for each in trained.rounds]
        chart.add(method, labels, [test.terminated.mean() for test in tests])
        results.add(method, labels=labels[-1])
        policies[method] = trained.policy
    return policies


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
    chart = results.chart("cost_by_horizon", "episode length (steps)", "reward lost to the expert")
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


def paths_figure(
    world: WorldConfig, policies: dict[str, Policy], rng: np.random.Generator
) -> Figure:
    """Draws each policy's offset from the centre line, from the same starts, and its failures."""
    simulator = Simulator(world)
    start = simulator.reset(rng, _PATHS_DRAWN)
    time_s = world.step_s * np.arange(1, world.episode_steps + 1)
    figure = Figure(figsize=(7, 2.2 * len(policies)), dpi=110, layout="constrained")
    panels = figure.subplots(len(policies), sharex=True, sharey=True, squeeze=False)[:, 0]
    for index, (axes, (method, policy)) in enumerate(zip(panels, policies.items(), strict=True)):
        episodes = simulator.run(policy, start, rng)
        offset_m = episodes.outcomes.observation[..., 0] * world.lane_width_m
        axes.axhspan(-world.half_width_m, world.half_width_m, color="0.93")
        axes.plot(time_s, np.where(episodes.valid, offset_m, np.nan).T, f"C{index}", linewidth=0.6)
        car, step = np.nonzero(episodes.failed & episodes.valid)
        axes.plot(time_s[step], offset_m[car, step], "kx")
        axes.set(title=f"{method}: {len(car)} of {_PATHS_DRAWN} fail", ylabel="offset (m)")
    panels[-1].set_xlabel("time (s)")
    return figure
