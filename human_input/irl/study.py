"""Inverse RL where the answer is known: the weights of the world's simulated expert."""

import functools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from tqdm import tqdm
from upath import UPath

from drivecore import storage
from drivecore.arrays import FloatArray
from human_input.common.results import Results
from human_input.irl import cioc, figures, pieces
from human_input.irl.config import IrlConfig
from human_input.irl.reward_file import save_reward
from human_input.world import batches, pictures, tracks
from human_input.world.config import CAR_WIDTH_M, WorldConfig
from human_input.world.derivatives import noisy_choice
from human_input.world.planner import Planner, plan_features
from human_input.world.rewards import EXPERT_WEIGHTS, Features, cost
from human_input.world.simulator import Episodes, Simulator
from human_input.world.state import state_from

HAND_WRITTEN = EXPERT_WEIGHTS._replace(lane=0.0, road=0.0, speed=-0.5)
"""Get there on time, smoothly, on the road and away from other cars. It forgets about lanes."""

_OFFSET_BINS = 36
_SAVED_EPISODES = 16
_ANIMATED_STEPS = 40


def observed_features(
    world: WorldConfig, observations: tf.Tensor, controls: tf.Tensor
) -> Features[tf.Tensor]:
    """With `world` bound, the `cioc.FeatureFunction` of demonstrations in the driving world."""
    return plan_features(world, state_from(world, observations), controls)


def scaled_cosine(one: FloatArray, other: FloatArray, spread: FloatArray) -> float:
    """Compares [feature] weights as they would be if each feature had a spread of 1."""
    one, other = one * spread, other * spread
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)))


def run(config: IrlConfig, out: storage.PathLike | None = None) -> Results:
    """Runs the experiment. `out` gets the first seed's learned reward and its driving."""
    results = Results()
    for seed in tqdm(range(config.seeds), desc="seeds", disable=None):
        reward, episodes = _run_seed(config, seed, results)
        if seed == 0 and out is not None:
            folder, states = UPath(out), episodes.outcomes.state
            save_reward(folder / "reward.json", Features._fields, reward)
            tracks.save_tracks(
                folder / "episodes.scenes",
                config.world,
                batches.take(states, slice(_SAVED_EPISODES)),
            )
            shown = batches.take(states, np.s_[:, :_ANIMATED_STEPS])
            pictures.save_animation(folder / "driving.gif", config.world, shown)
    return results


def demonstrate(config: IrlConfig, rng: np.random.Generator) -> list[tuple[FloatArray, FloatArray]]:
    """Returns the expert's episodes, up to any failure, as (observations, controls).

    It starts anywhere across the road: a driver who never nears the edge shows nothing of it.
    """
    world, count = config.world, max(config.demonstrations)
    simulator = Simulator(world)
    start = simulator.observe(simulator.reset(rng, count))
    start[:, 0] = rng.uniform(-0.5, 0.5, count) * world.lanes
    start[:, 1:3] += rng.normal(0, 0.4, (count, 2))
    expert = Planner(world, config.planner)
    episodes = simulator.run(expert, state_from(world, start), rng, config.demonstration_steps)
    lengths = np.maximum(episodes.valid.sum(axis=1), config.planner.horizon_steps)
    return [(episodes.observations[i, :n], episodes.controls[i, :n]) for i, n in enumerate(lengths)]


def _run_seed(config: IrlConfig, seed: int, results: Results) -> tuple[cioc.Reward, Episodes]:
    world, rng = config.world, np.random.default_rng(seed)
    features, truth = functools.partial(observed_features, world), np.array(EXPERT_WEIGHTS)
    demonstrations, steps = demonstrate(config, rng), config.planner.horizon_steps
    starts, controls = pieces.cut(demonstrations, steps)
    expansion = cioc.expand(features, starts, controls)
    spread = np.std(features(tf.constant(starts), tf.constant(controls)), axis=(1, 2))
    simulator = Simulator(world)
    scenes = simulator.reset(rng, config.test_scenes)

    def drive(weights: Sequence[float] | FloatArray) -> tuple[Episodes, dict[str, float]]:
        gusts = np.random.default_rng([seed, 1])
        episodes = simulator.run(Planner(world, config.planner, weights), scenes, gusts)
        cosine = scaled_cosine(np.asarray(weights), truth, spread)
        return episodes, {"cosine": cosine, **_driving_metrics(world, episodes)}

    counts = sorted(set(config.demonstrations))
    ends = np.cumsum([len(controls) // steps for _, controls in demonstrations])
    learned = [cioc.fit(batches.take(expansion, slice(ends[count - 1]))) for count in counts]
    by_count = [drive(reward.planning_weights) for reward in learned]
    driven = {
        "expert": drive(truth),
        "irl": by_count[-1],
        "irl_noisy_demonstrator": drive(_learn_from_noisy(config, starts, rng).planning_weights),
        "hand_written": drive(HAND_WRITTEN),
    }

    expert_cost = driven["expert"][1]["cost"]
    edges_m = np.linspace(-1, 1, _OFFSET_BINS + 1) * (world.half_width_m + 0.9)
    positions = results.chart(
        "positions",
        "metres left of the centre line",
        "share of the time",
        title="A reward that forgets the lanes leads the planner between them",
    )
    for method, (episodes, metrics) in driven.items():
        results.add(
            method, **metrics, excess_cost_percent=100 * (metrics["cost"] / expert_cost - 1)
        )
        offsets_m = _offsets_m(world, episodes)
        positions.add(
            method,
            (edges_m[1:] + edges_m[:-1]) / 2,
            np.histogram(offsets_m, edges_m)[0] / offsets_m.size,
        )
    results.chart(
        "cosine",
        "demonstrations",
        "cosine with the true weights",
        title="How near the learned weights come to the expert's (1 is equal)",
        log_x=True,
    ).add("irl", counts, [metrics["cosine"] for _, metrics in by_count])
    results.chart(
        "cost",
        "demonstrations",
        "cost / expert's cost",
        title="How well the learned reward drives (1 is as well as the expert)",
        log_x=True,
        log_y=True,
    ).add("irl", counts, [metrics["cost"] / expert_cost for _, metrics in by_count])
    if seed == 0:
        size = np.linalg.norm(truth * spread) / np.linalg.norm(learned[-1].weights * spread)
        shown = {
            "expert": truth,
            "learned": size * learned[-1].weights,
            "hand-written": np.array(HAND_WRITTEN),
        }
        results.figures["reward"] = figures.road_rewards(world, config.planner, shown)
        results.figures["weights"] = figures.weights_figure(
            figures.WORLD_FEATURES, shown, spread, "Inverse RL recovers what the expert cares about"
        )
    return learned[-1], driven["irl"][0]


def _learn_from_noisy(
    config: IrlConfig, starts: FloatArray, rng: np.random.Generator
) -> cioc.Reward:
    """Learns from plans that are drawn around the expert's, as maximum entropy assumes."""
    features = functools.partial(observed_features, config.world)
    plans = Planner(config.world, config.planner).plan(starts)
    hessians = np.einsum(
        "f,dfij->dij", EXPERT_WEIGHTS, cioc.expand(features, starts, plans).hessians
    )
    noisy = noisy_choice(plans, hessians, config.temperature, rng)
    return cioc.fit(cioc.expand(features, starts, noisy))


def _offsets_m(world: WorldConfig, episodes: Episodes) -> FloatArray:
    return episodes.outcomes.observation[..., 0] * world.lane_width_m


def _driving_metrics(world: WorldConfig, episodes: Episodes) -> dict[str, float]:
    to_lane_m = np.abs(_offsets_m(world, episodes)[..., None] - world.lane_centres_m).min(axis=-1)
    return {
        "cost": float(cost(episodes.outcomes.reward).mean()),
        "failure_rate": float(episodes.failed[:, -1].mean()),
        "over_a_line_share": float((to_lane_m > (world.lane_width_m - CAR_WIDTH_M) / 2).mean()),
        "speed_mps": float(episodes.outcomes.state.car.speed_mps.mean()),
    }
