"""The comparison in "On the Utility of Model Learning in HRI": reward against samples."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from tqdm import tqdm

from drivecore.arrays import FloatArray
from human_input.common.charts import Chart, side_by_side
from human_input.common.results import Results
from human_input.interaction import animation, predictors, robot
from human_input.interaction.config import InteractionConfig
from human_input.interaction.game import Exchanges, Played, flatten, play
from human_input.interaction.human import Mind
from human_input.interaction.learning import Gatherer
from human_input.interaction.robot import MERGE, SLOW_THE_HUMAN, Goal, Predictor
from human_input.world import batches
from human_input.world.dynamics import Cars

_TITLES = {
    "same_goal": "the goal it learned with",
    "new_goal": "a new goal, no new data",
    "blind_spot": "a human with a blind spot",
}
_ANIMATED = {
    "constant_velocity": "constant velocity",
    "unconditional": "network that ignores the robot's plan",
    "black_box_on_policy": "black box",
    "theory_of_mind": "theory of mind",
    "ceiling": "the true human (the ceiling)",
}
_ANIMATED_GAP_M = 2.0


class Score(NamedTuple):
    """Means over test episodes, and the episodes.

    Attributes:
        cost: Minus the robot's reward, a step.
        error_m: Of the predicted place of the human at the end of an exchange.
        crash_rate: Episodes with a crash.
        played: [episode, exchange] what happened.
        expected: [episode, exchange, step] the human's path as predicted.
    """

    cost: float
    error_m: float
    crash_rate: float
    played: Played
    expected: Cars


def run(config: InteractionConfig) -> Results:
    """Runs the experiment."""
    results = Results()
    for seed in tqdm(range(config.seeds), desc="seeds", disable=None):
        _run_seed(config, seed, results)
    results.figures["overview"] = overview([results.charts[name] for name in _TITLES])
    _note_unmatched(results)
    return results


def overview(costs: Sequence[Chart]) -> Figure:
    """Draws costs less the ceiling's in the same episodes, which removes the luck of the draw."""
    charts = [
        dataclasses.replace(chart, y_label="cost a step above the ceiling", curves={})
        for chart in costs
    ]
    for chart, source in zip(charts, costs, strict=True):
        ceiling = np.array(source.curves["ceiling"].seeds)[:, :1]
        for method, curve in source.curves.items():
            chart.add(method, curve.x, curve.seeds - ceiling)
    return side_by_side(charts, "Theory of mind needs few exchanges, but only if it fits the human")


def learn_all(config: InteractionConfig, gatherer: Gatherer) -> dict[str, dict[int, Predictor]]:
    """Returns each method's predictor by the number of samples that it learned from."""
    game, samples = config.game, sorted(set(config.samples))
    black_box = functools.partial(_fit_network, config, gatherer.rng)
    ceiling = predictors.best_responder(gatherer.mind)
    off_policy = gatherer.off_policy(samples[-1])
    firsts = [batches.take(off_policy, slice(count)) for count in samples]
    few = [data for data in firsts if batches.size(data) <= max(config.mind_samples, samples[0])]
    ideal = gatherer.on_policy(ceiling, MERGE, max(samples[-1] // 2, 1))
    learned = {
        "theory_of_mind": [predictors.fit_theory_of_mind(game, data) for data in few],
        "black_box_off_policy": map(black_box, firsts),
        "black_box_on_policy": gatherer.in_rounds(black_box, MERGE, samples),
        "black_box_idealised": gatherer.in_rounds(black_box, MERGE, samples, ideal),
        "unconditional": _unconditional(config, gatherer, MERGE),
        "constant_velocity": [predictors.constant_velocity()] * len(samples),
        "ceiling": [ceiling] * len(samples),
    }
    return {method: dict(zip(samples, found, strict=False)) for method, found in learned.items()}


def score(
    config: InteractionConfig, predictor: Predictor, goal: Goal, mind: Mind, seed: int
) -> Score:
    """Tests a predictor. One seed gives every predictor the same starts and the same noise."""
    rng = np.random.default_rng([seed, 1])
    played = play(config.game, predictor, goal, mind, config.test_episodes, rng)
    start, robot_plan, _ = flatten(played.exchanges)
    flat = robot.predict(config.game, predictor, start, robot_plan)
    actual = played.paths.human
    expected = Cars(*(values.reshape(actual.x_m.shape) for values in flat))
    error_m = np.hypot(expected.x_m - actual.x_m, expected.y_m - actual.y_m)[..., -1]
    crash_rate = played.crashed.any(axis=1).mean()
    return Score(float(played.cost.mean()), error_m.mean(), crash_rate, played, expected)


def samples_to_match(costs: Mapping[int, float], target: float) -> tuple[int, bool]:
    """Returns the fewest samples whose cost is at most `target`, else the most tried, and which."""
    enough = [count for count, cost in costs.items() if cost <= target]
    return min(enough, default=max(costs)), bool(enough)


def _note_unmatched(results: Results) -> None:
    """The most samples tried is no count of the samples needed, so the table does not show it."""
    for method, metrics in results.summary().items():
        if "matched" not in metrics:
            continue
        samples, matched = (np.array(metrics[n]["seeds"]) for n in ("samples_to_match", "matched"))
        if not matched.any():
            results.notes[method, "samples_to_match"] = "never matched"
        elif not matched.all():
            seeds = f"in {matched.sum():.0f} of {len(matched)} seeds"
            results.notes[method, "samples_to_match"] = (
                f"{samples[matched > 0].mean():,.0f} {seeds}"
            )
        elif method in ("ceiling", "constant_velocity"):
            results.notes[method, "samples_to_match"] = "needs none"


def _fit_network(
    config: InteractionConfig, rng: np.random.Generator, data: Exchanges, conditional: bool = True
) -> Predictor:
    steps = max(config.network.steps or 1, round(config.steps_a_sample * batches.size(data)))
    network = dataclasses.replace(config.network, steps=steps)
    return predictors.fit_network(config.game, data, network, rng, conditional=conditional)


def _unconditional(
    config: InteractionConfig, gatherer: Gatherer, goal: Goal
) -> Sequence[Predictor]:
    """Learns on-policy, which suits a predictor that cannot see the robot's plan best."""
    learn = functools.partial(_fit_network, config, gatherer.rng, conditional=False)
    return list(gatherer.in_rounds(learn, goal, sorted(set(config.samples))))


def _run_seed(config: InteractionConfig, seed: int, results: Results) -> None:
    rng = np.random.default_rng([seed, 0])
    plain = Gatherer(config.game, Mind(), rng)
    blind = Gatherer(config.game, Mind(blind_spot_m=np.array(config.blind_spot_m)), rng)
    of_plain = learn_all(config, plain)
    conditions = {
        "same_goal": (of_plain, MERGE, plain.mind),
        "new_goal": (of_plain, SLOW_THE_HUMAN, plain.mind),
        "blind_spot": (learn_all(config, blind), MERGE, blind.mind),
    }
    costs, final = {}, {}
    for name, (learned, goal, mind) in conditions.items():
        chart = results.chart(
            name,
            "exchanges learned from",
            "the robot's cost a step",
            title=_TITLES[name],
            log_x=True,
        )
        for method, by_samples in learned.items():
            distinct = {id(predictor): predictor for predictor in by_samples.values()}
            scores = {key: score(config, each, goal, mind, seed) for key, each in distinct.items()}
            curve = {count: scores[id(each)].cost for count, each in by_samples.items()}
            costs[name, method], final[name, method] = curve, list(scores.values())[-1]
            chart.add(method, list(curve), list(curve.values()))

    target = (1 + config.match_tolerance) * final["same_goal", "theory_of_mind"].cost
    for method in of_plain:
        lost = {name: final[name, method].cost - final[name, "ceiling"].cost for name in conditions}
        samples, matched = samples_to_match(costs["same_goal", method], target)
        results.add(
            method,
            reward=-final["same_goal", method].cost,
            lost=lost["same_goal"],
            lost_new_goal=lost["new_goal"],
            lost_blind_spot=lost["blind_spot"],
            error_m=final["same_goal", method].error_m,
            error_new_goal_m=final["new_goal", method].error_m,
            crash_rate=final["same_goal", method].crash_rate,
            crash_rate_blind_spot=final["blind_spot", method].crash_rate,
            samples_to_match=samples,
            matched=matched,
        )

    _split_by_blind_spot(
        config, {method: final["blind_spot", method] for method in of_plain}, results
    )
    if seed == 0:
        for stem, name, title in [
            ("merge", "same_goal", "Merging under each model of the human"),
            ("merge_blind_spot", "blind_spot", "Merging from the human's blind spot"),
        ]:
            merges = {label: _merge(final[name, method]) for method, label in _ANIMATED.items()}
            results.animations[stem] = list(animation.frames(config.game, merges, title))

    # Retraining under the new goal tells stale data apart from blindness to the robot's plan.
    retrained = _unconditional(config, plain, SLOW_THE_HUMAN)[-1]
    again = score(config, retrained, SLOW_THE_HUMAN, plain.mind, seed)
    lost_again = again.cost - final["new_goal", "ceiling"].cost
    results.add("unconditional_retrained", lost_new_goal=lost_again, error_new_goal_m=again.error_m)


def _start_gaps_m(played: Played) -> FloatArray:
    """Returns [episode] how far ahead of the human the robot starts."""
    start = played.exchanges.start
    return (start.robot.x_m - start.human.x_m)[:, 0]


def _split_by_blind_spot(
    config: InteractionConfig, scores: Mapping[str, Score], results: Results
) -> None:
    """Divides each loss between the episodes that start in the blind spot and the others."""
    ceiling = scores["ceiling"].played
    overlooked = _start_gaps_m(ceiling) < config.blind_spot_m
    for method, each in scores.items():
        lost = (each.played.cost - ceiling.cost).mean(axis=1)
        results.add(
            method,
            lost_overlooked=np.mean(lost * overlooked),
            lost_seen=np.mean(lost * ~overlooked),
        )


def _merge(tested: Score) -> animation.Merge:
    """Returns a test episode that is chosen by its start alone: the robot is barely ahead."""
    episode = np.abs(_start_gaps_m(tested.played) - _ANIMATED_GAP_M).argmin()
    start, paths = tested.played.exchanges.start, tested.played.paths
    robot_path, human_path, expected = tf.nest.map_structure(
        lambda first, later: np.r_[first[episode, 0], later[episode].ravel()],
        (start.robot, start.human, start.human),
        (paths.robot, paths.human, tested.expected),
    )
    return animation.Merge(robot_path, human_path, expected, tested.played.cost[episode].mean())
