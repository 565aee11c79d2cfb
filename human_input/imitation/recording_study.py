"""Clones a user's recording, and measures the result on rows that it has not seen."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
from gymnasium import spaces
from matplotlib.figure import Figure
from tqdm import tqdm

from drivecore.configs import Count
from human_input.common.network import NetworkConfig
from human_input.common.results import Results
from human_input.imitation import holdout
from human_input.imitation.cloning import clone
from human_input.imitation.demonstrations import Actions
from human_input.imitation.policy import NetworkPolicy
from human_input.imitation.recordings import Recording

_MOST_PANELS = 6
_MOST_POINTS = 400

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class RecordingStudy:
    """How many held-out fifths are tested, and the network to fit."""

    seeds: Count = 5
    network: NetworkConfig = dataclasses.field(default_factory=NetworkConfig)


PRESETS = {
    "quick": RecordingStudy(),
    "full": RecordingStudy(network=NetworkConfig((128, 128), steps=40_000)),
}


def run(
    recording: Recording, config: RecordingStudy, source: str | Path = "the recording"
) -> tuple[NetworkPolicy, Results]:
    """Returns a policy trained on every row, and cross-validated errors beside two baselines."""
    rows = recording.demonstrations
    holdout.require_enough(source, len(rows), "rows")
    _log.info("%s: %s rows", source, f"{len(rows):,}")
    _log.info("  state: %s", ", ".join(recording.state_names))
    _log.info("  action: %s", ", ".join(recording.action_names))
    discrete = isinstance(rows.space, spaces.Discrete)
    if not discrete and rows.actions.shape[1] == 1 and (rows.actions % 1 == 0).all():
        _log.info("Every action is a whole number. If they name choices, add --discrete.")
    results = Results()
    linear = dataclasses.replace(config.network, hidden=())
    for seed in tqdm(range(config.seeds), "seeds", disable=None):
        rng, tested = np.random.default_rng(seed), holdout.held_out(recording.episode, seed)
        train, test = rows[~tested], rows[tested]
        usual = np.bincount(train.actions).argmax() if discrete else train.actions.mean(axis=0)
        predictions = {
            "cloning": clone(train, rng, config.network)(test.states),
            "linear": clone(train, rng, linear)(test.states),
            "constant": np.broadcast_to(usual, test.actions.shape),
        }
        for method, predicted in predictions.items():
            results.add(method, **_errors(recording, test.actions, predicted))
        if seed == 0:
            results.figures["held_out"] = _figure(recording, test.actions, predictions["cloning"])
    policy = clone(rows, np.random.default_rng(0), config.network)
    names = {"state_names": recording.state_names, "action_names": recording.action_names}
    return NetworkPolicy(policy.network, policy.space, **names), results


def _errors(recording: Recording, actions: Actions, predicted: Actions) -> dict[str, float]:
    if actions.ndim == 1:
        return {"accuracy": float(np.mean(predicted == actions))}
    rmse = np.sqrt(np.mean(np.square(predicted - actions, dtype=float), axis=0))
    return {f"rmse_{name}": value for name, value in zip(recording.action_names, rmse, strict=True)}


def _figure(recording: Recording, actions: Actions, predicted: Actions) -> Figure:
    """Draws the recorded and the cloned actions of the first held-out rows."""
    names = ["action"] if actions.ndim == 1 else recording.action_names[:_MOST_PANELS]
    figure = Figure(figsize=(7, 1 + 1.8 * len(names)), dpi=110, layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for index, (axes, name) in enumerate(zip(panels, names, strict=True)):
        for label, values, style in [("recorded", actions, "k."), ("cloned", predicted, "C1-")]:
            axes.plot(values.reshape(len(values), -1)[:_MOST_POINTS, index], style, label=label)
        axes.set_ylabel(name, parse_math=False)
    if actions.ndim == 1:
        kinds = recording.action_names
        panels[0].set_yticks(range(len(kinds)), kinds, parse_math=False)
    panels[0].legend(frameon=False)
    panels[-1].set_xlabel("held-out row")
    return figure
