"""Counts vehicle updates a second in the driving world and in HighwayEnv.

    python benchmarks/world.py [--seconds=2]

An update moves one vehicle by one step of its simulator. Every figure is taken through the
Gymnasium interface, with observations, rewards, crash tests and resets. The two do not compute the
same thing, so the ratio says how much experience a learner can get, not whose code is faster.
"""

import argparse
import time
from collections.abc import Callable

import gymnasium
import highway_env
import numpy as np
import tensorflow as tf

from drivecore.tables import markdown_table
from human_input.world.config import WorldConfig
from human_input.world.env import DrivingEnv, DrivingVectorEnv
from human_input.world.planner import Planner

_OURS = (
    "The world: one steered car; traffic keeps its lane and speed and does not react; the car is "
    "tested against every other rectangle and the road's edges; 4 steps a simulated second."
)
_THEIRS = (
    "HighwayEnv: every vehicle has a bicycle model, follows by IDM and changes lane by MOBIL; "
    "highway-v0 tests all pairs for collisions at 15 steps a simulated second, highway-fast-v0 "
    "only the steered car at 5; one observation and reward a simulated second."
)


def rate(job: Callable[[], int], seconds: float) -> float:
    """Returns the units that a job reports, a second, after one call to warm up."""
    job()
    start, done = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        done += job()
    return done / elapsed


def single(env: gymnasium.Env, action: object, updates: Callable[[], int]) -> Callable[[], int]:
    """Returns a job that steps one environment, and resets it when its episode ends."""
    env.reset(seed=0)

    def step() -> int:
        _, _, terminated, truncated, _ = env.step(action)
        count = updates()
        if terminated or truncated:
            env.reset()
        return count

    return step


def highway(name: str) -> Callable[[], int]:
    """Returns a job that keeps lane and speed in one of HighwayEnv's default scenes."""
    env = gymnasium.make(name).unwrapped
    frames = env.config["simulation_frequency"] // env.config["policy_frequency"]
    idle = env.action_type.actions_indexes["IDLE"]
    return single(env, idle, lambda: frames * len(env.road.vehicles))


def world(config: WorldConfig, batch: int) -> Callable[[], int]:
    """Returns a job that drives straight on, so that episodes often end and start again."""
    vehicles = 1 + config.lanes * config.cars_per_lane
    if batch == 1:
        return single(DrivingEnv(config), np.zeros(2), lambda: vehicles)
    env, actions = DrivingVectorEnv(batch, config), np.zeros((batch, 2), np.float32)
    env.reset(seed=0)
    return lambda: vehicles * len(env.step(actions)[0])


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each row")
    seconds = parser.parse_args().seconds
    tf.get_logger().setLevel("ERROR")  # Each batch size is traced, on purpose.
    gymnasium.register_envs(highway_env)
    sparse, dense = (
        WorldConfig(),
        WorldConfig(lanes=5, cars_per_lane=10, traffic_window_m=(-200, 400)),
    )
    jobs = {
        "highway-v0, 51 vehicles": highway("highway-v0"),
        "highway-fast-v0, 21 vehicles": highway("highway-fast-v0"),
        **{f"world, 4 vehicles, batch of {n:,}": world(sparse, n) for n in (1, 256, 4096, 65536)},
        **{f"world, 51 vehicles, batch of {n:,}": world(dense, n) for n in (1, 4096)},
    }
    rates = {name: rate(job, seconds) for name, job in jobs.items()}
    reference = next(iter(rates.values()))
    rows = ([name, f"{value:,.0f}", f"{value / reference:,.1f}"] for name, value in rates.items())
    print(markdown_table(["simulator", "vehicle updates a second", "times highway-v0"], rows))
    observations, expert = DrivingVectorEnv(256).reset(seed=0)[0], Planner()
    plans = rate(lambda: len(expert(observations)), seconds)
    print(f"\n{_OURS}\n{_THEIRS}\nThe world's expert makes {plans:,.0f} plans a second.")


if __name__ == "__main__":
    main()
