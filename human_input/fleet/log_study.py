"""Fits a scorer to a log of choices, and measures it on choices that it has not seen."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from drivecore.arrays import FloatArray
from drivecore.configs import Count
from human_input.common.network import NetworkConfig
from human_input.common.results import Results
from human_input.fleet import luce
from human_input.fleet.choices import Choices
from human_input.fleet.scorer import NetworkScorer, Scorer, scores_of
from human_input.imitation import holdout

_MOST_PANELS = 16
_MOST_ROBOTS = 1000

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class LogStudy:
    """How many held-out fifths are tested, and the network to fit."""

    seeds: Count = 5
    scorer: NetworkConfig = luce.DEFAULT_NETWORK


PRESETS = {"quick": LogStudy(), "full": LogStudy(scorer=luce.LARGE_NETWORK)}


def run(
    choices: Choices, config: LogStudy, source: str | Path = "the log"
) -> tuple[NetworkScorer, Results]:
    """Returns a scorer fitted to every choice, and cross-validated results beside baselines.

    A choice among one robot says nothing, and is left out.
    """
    choices = choices[choices.valid.sum(axis=1) > 1]
    holdout.require_enough(source, len(choices), "choices among two or more robots")
    _log.info(
        "%s: %s choices among up to %d robots", source, f"{len(choices):,}", choices.valid.shape[1]
    )
    _log.info("  features: %s", ", ".join(choices.feature_names))
    results = Results()
    linear = dataclasses.replace(config.scorer, hidden=())
    for seed in tqdm(range(config.seeds), "seeds", disable=None):
        rng, tested = np.random.default_rng(seed), holdout.held_out(np.arange(len(choices)), seed)
        train, test = choices[~tested], choices[tested]
        scorers: dict[str, Scorer] = {
            "luce": luce.fit_scorer(train, rng, config.scorer),
            "luce_linear": luce.fit_scorer(train, rng, linear),
            "classifier": luce.fit_scorer(train, rng, config.scorer, luce.classifier_loss),
            "random": lambda states: np.zeros(len(states)),
        }
        for method, scorer in scorers.items():
            results.add(method, **_measure(scorer, test))
    scorer = luce.fit_scorer(choices, np.random.default_rng(0), config.scorer)
    results.figures["scorer"] = scorer_figure(scorer, choices.states[choices.valid])
    return scorer, results


def _measure(scorer: Scorer, choices: Choices) -> dict[str, float]:
    """A tie for first place counts as a draw among the tied."""
    scores = scores_of(scorer, choices.states, choices.valid)
    first = scores == scores.max(axis=1, keepdims=True)
    log_p = np.asarray(luce.log_probabilities(scores, choices.valid))
    return {
        "agreement": float(np.mean(first[choices.is_chosen] / first.sum(axis=1))),
        "log_likelihood": float(log_p[choices.is_chosen].mean()),
    }


def scorer_figure(scorer: NetworkScorer, states: FloatArray) -> Figure:
    """Draws the mean score of [robot, feature] states as each feature alone is varied."""
    states = states[:: -(-len(states) // _MOST_ROBOTS)]
    count = min(states.shape[1], _MOST_PANELS)
    across = min(count, 4)
    down = -(-count // across)
    figure = Figure(figsize=(1 + 2 * across, 0.3 + 1.8 * down), dpi=110, layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for feature, axes in enumerate(panels[:count]):
        low, high = np.quantile(states[:, feature], [0.01, 0.99])
        values = np.linspace(low, high, 40)
        varied = np.where(np.arange(states.shape[1]) == feature, values[:, None, None], states)
        axes.plot(values, scorer(varied).mean(axis=1) - scorer(states).mean())
        name = scorer.feature_names[feature] if scorer.feature_names else f"feature {feature}"
        axes.set_xlabel(name, parse_math=False)
        axes.grid(alpha=0.25)
    for axes in panels[count:]:
        axes.remove()
    figure.supylabel("score: log odds of being chosen", fontsize=10)
    return figure
