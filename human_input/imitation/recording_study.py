"""Clones a user's recording, and measures the result on rows that it has not seen."""

import dataclasses
import logging
from pathlib import Path

import gymnasium
import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from drivecore import configs
from drivecore.configs import Count
from drivecore.errors import UserError
from human_input.common.fitting import steps_for
from human_input.common.network import NetworkConfig
from human_input.common.results import Results
from human_input.imitation import cloning, holdout, rollouts
from human_input.imitation.actions import Actions, Named, for_space, is_choice
from human_input.imitation.demonstrations import Policy
from human_input.imitation.policy import NetworkPolicy
from human_input.imitation.recordings import Recording
from human_input.imitation.simulator import Simulator

_FEWEST_STEPS = 4000  # A recording is fitted only a few times, so it can train for longer.
_MOST_PANELS = 6
_MOST_POINTS = 400
_MOST_NAMES = 24

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class RecordingStudy:
    """How the clone is fitted and tested.

    Attributes:
        seeds: Held-out fifths that are tested.
        network: The policy.
        test_episodes: That it drives for each seed, if there is an environment.
    """

    seeds: Count = 5
    network: NetworkConfig = dataclasses.field(default_factory=NetworkConfig)
    test_episodes: Count = 4


PRESETS = {
    "quick": RecordingStudy(),
    "full": RecordingStudy(network=NetworkConfig((128, 128), steps=40_000), test_episodes=20),
}


def run(
    recording: Recording,
    config: RecordingStudy,
    source: str | Path = "the recording",
    env: gymnasium.Env | None = None,
) -> tuple[NetworkPolicy, Results]:
    """Returns a policy trained on every row, cross-validated errors, and its return in `env`."""
    rows = recording.demonstrations
    holdout.require_enough(source, len(rows), "rows")
    _describe(recording, source)
    if env is not None:
        _require_fit(recording, env)
    if not (config.network.steps or rows.image_shape):
        steps = max(_FEWEST_STEPS, steps_for(len(rows)))
        config = configs.override(config, {"network.steps": steps})
    results = Results()
    _cross_validate(recording, config, results)
    policy = dataclasses.replace(
        cloning.fit_policy(rows, np.random.default_rng(0), config.network),
        state_names=recording.state_names,
        action_names=recording.action_names,
    )
    if env is not None:
        _drive(recording, policy, env, config, results)
    return policy, results


def _describe(recording: Recording, source: str | Path) -> None:
    rows, names = recording.demonstrations, recording.state_names
    _log.info("%s: %s rows", source, f"{len(rows):,}")
    if rows.image_shape:
        _log.info("  state: an image of shape %s", rows.image_shape)
    else:
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        _log.info("  state: %s%s", ", ".join(names[:_MOST_NAMES]), more)
    if is_choice(rows.space):
        _log.info("  action: one of %s", ", ".join(_choices(recording)[1]))
        return
    _log.info("  action: %s", ", ".join(recording.action_names))
    if rows.actions[0].size == 1 and (rows.actions % 1 == 0).all():
        _log.info("Every action is a whole number. If they name choices, add --discrete.")


def _choices(recording: Recording) -> tuple[Actions, list[str]]:
    """Returns the discrete actions that were taken, and their names."""
    rows = recording.demonstrations
    taken = np.unique(rows.actions)
    return taken, [rows.space.names[a] if isinstance(rows.space, Named) else str(a) for a in taken]


def _require_fit(recording: Recording, env: gymnasium.Env) -> None:
    """Refuses, before the work, an environment in which the recording cannot have been made."""
    rows, simulator = recording.demonstrations, Simulator(env)
    simulator.reset(np.random.default_rng(0))
    if (seen := simulator.states.shape[1]) != (recorded := rows.states.shape[1]):
        raise UserError(
            f"the environment observes {seen} numbers, and the recording has {recorded}"
        )
    if is_choice(simulator.space) and not is_choice(rows.space):
        raise UserError("the environment's actions are discrete; add --discrete")
    rows.in_space(simulator.space)


def _cross_validate(recording: Recording, config: RecordingStudy, results: Results) -> None:
    rows, networks = recording.demonstrations, {"cloning": config.network}
    if not rows.image_shape:
        networks["linear"] = dataclasses.replace(config.network, hidden=())
    no_better = []
    for seed in tqdm(range(config.seeds), "seeds", disable=None):
        rng, tested = np.random.default_rng(seed), holdout.held_out(recording.episode, seed)
        train, test = rows[~tested], rows[tested]
        predictions = {
            method: cloning.fit_policy(train, rng, network)(test.states)
            for method, network in networks.items()
        }
        constant = cloning.constant_action(train)
        predictions["constant"] = np.broadcast_to(constant, test.actions.shape)
        for method, predicted in predictions.items():
            results.add(method, **_errors(recording, test.actions, predicted))
        no_better.append(cloning.no_better_than_constant(test, predictions["cloning"], constant))
        if seed == 0:
            results.figures["held_out"] = _figure(recording, test.actions, predictions["cloning"])
    if np.mean(no_better) >= 0.5:
        results.remarks.append(cloning.NO_BETTER % "held-out rows")


def _drive(
    recording: Recording,
    policy: NetworkPolicy,
    env: gymnasium.Env,
    config: RecordingStudy,
    results: Results,
) -> None:
    rows = recording.demonstrations
    constant = for_space(np.array([cloning.constant_action(rows)]), rows.space, policy.space)
    drivers: dict[str, Policy] = {"cloning_driven": policy, "constant_driven": lambda _: constant}
    max_steps = (env.spec and env.spec.max_episode_steps) or rollouts.MAX_STEPS
    for method, driver in drivers.items():
        for seed in range(config.seeds):
            rng = np.random.default_rng([seed, 1])
            episodes = rollouts.evaluate(env, driver, config.test_episodes, rng, max_steps)
            results.add(method, episode_return=episodes.mean_return)
    if recording.mean_return is not None:
        results.add("recorded", episode_return=recording.mean_return)


def _errors(recording: Recording, actions: Actions, predicted: Actions) -> dict[str, float]:
    if is_choice(recording.demonstrations.space):
        return {"accuracy": float(np.mean(predicted == actions))}
    rmse = np.sqrt(np.mean(np.square(predicted - actions, dtype=float), axis=0)).ravel()
    return {f"rmse_{name}": value for name, value in zip(recording.action_names, rmse, strict=True)}


def _figure(recording: Recording, actions: Actions, predicted: Actions) -> Figure:
    """Draws the recorded and the cloned actions of the first held-out rows."""
    discrete = is_choice(recording.demonstrations.space)
    names = ["action"] if discrete else recording.action_names[:_MOST_PANELS]
    figure = Figure(figsize=(7, 1 + 1.8 * len(names)), dpi=110, layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for index, (axes, name) in enumerate(zip(panels, names, strict=True)):
        for label, values, style in [("recorded", actions, "k."), ("cloned", predicted, "C1-")]:
            axes.plot(values.reshape(len(values), -1)[:_MOST_POINTS, index], style, label=label)
        axes.set_ylabel(name, parse_math=False)
    if discrete:
        panels[0].set_yticks(*_choices(recording), parse_math=False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    panels[-1].set_xlabel("held-out row")
    return figure
