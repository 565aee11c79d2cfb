"""Validation during training: a fixed sample, its scores, and pictures for TensorBoard."""

import dataclasses
import logging
import math

import numpy as np
import tensorflow as tf

from drivecore import images
from drivecore.errors import UserError
from drivecore.scene import Scene
from drivecore.training.summaries import log_figure
from rotr_tf import metrics
from rotr_tf.config import RunConfig
from rotr_tf.datasets import cases
from rotr_tf.datasets.splits import Subset
from rotr_tf.evaluation import Scoreboard
from rotr_tf.forecasts import Modes
from rotr_tf.inputs.examples import Examples, blank_examples, draw
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.model.frames import channel_names
from rotr_tf.plots import scenes
from rotr_tf.predictor import Predictor

_ENOUGH_MARKED = 200  # With this many marked targets, validation scores nothing else.
_PICTURES = 3
_PICTURES_EVERY = 4  # Validations. Drawing takes longer than scoring.

log = logging.getLogger(__name__)


class Validation:
    """Scores a model on at most `val_cases` examples, drawn once."""

    def __init__(self, subset: Subset, config: RunConfig) -> None:
        self._config = config
        self._shown: list[tuple[Scene, int, float]] = []
        self._predictor: Predictor | None = None
        self._rounds = 0
        self.examples = self._sample(subset)
        if len(self.examples.pose):
            return
        if config.data.val_score == "balanced":
            cause = "there is no track to validate on, so fine-tuning could not tell if it helps"
            raise UserError(f"{cause}; give more data, or --val_data")
        log.warning("No validation track lasts to the horizon; the last model will be kept.")

    def __call__(self, model: Forecaster, step: int) -> float:
        """Writes summaries, and returns the score that `val_score` names."""
        if not len(self.examples.pose):
            return math.nan
        scores, examples = self._summarise(self._predictor_of(model), step), self.examples
        if self._config.data.val_score == "distance":
            score = (scores["k1/min_ade"] + scores["k6/min_ade"]) / 2
        else:
            score = metrics.balanced_error(
                self.modes(model), examples.future, examples.future_valid
            )
        tf.summary.scalar("val/score", score, step)
        if self._rounds % _PICTURES_EVERY == 0 or step == self._config.train.steps:
            self._draw(self._predictor_of(model), step)
        self._rounds += 1
        return score

    def modes(self, model: Forecaster) -> Modes:
        """Forecasts the sample."""
        return self._predictor_of(model).modes(self.examples)

    def _predictor_of(self, model: Forecaster) -> Predictor:
        if self._predictor is None or self._predictor.model is not model:
            self._predictor = Predictor(model)
        return self._predictor

    def _summarise(self, predictor: Predictor, step: int) -> dict[str, float]:
        """Writes the metrics of the cases that last to the horizon, and returns the model's."""
        lasting = self.examples.select(self.examples.future_valid[:, -1])
        if not len(lasting.pose):
            return {}
        board = Scoreboard(predictor, np.array(predictor.inputs.t_s))
        board.add(lasting, {"all": np.ones(len(lasting.pose), bool)})
        scores = board.result()["all"].scores
        for forecaster, values in scores.items():
            for name, value in values.items():
                section = "val_" + name.replace("/", "_")
                tf.summary.scalar(f"{section}/{forecaster.replace(' ', '_')}", value, step)
        return scores["model"]

    def _sample(self, subset: Subset) -> Examples:
        inputs, data = self._config.model.inputs, self._config.data
        random = np.random.default_rng(0)
        shards = np.sort(random.permutation(subset.shards)[: data.open_shards])
        marked = sum(len(entry.reach_s) for entry in subset.entries) >= _ENOUGH_MARKED
        reach, every_s = inputs, 1.0
        if data.val_score == "balanced":  # At a junction, few tracks last to the horizon.
            reach, every_s = dataclasses.replace(inputs, horizon_s=inputs.step_s), data.every_s
        classes, spacing_s = ((), None) if marked else (data.targets, every_s)
        share = -(-data.val_cases // len(shards))
        parts = [blank_examples(inputs, 0)]
        for found in cases.find_cases(subset, reach, classes, every_s=spacing_s, shards=shards):
            chosen = random.permutation(len(found.requests))[:share]
            parts.append(draw([found.table], found.requests[chosen], inputs))
            # Turning vehicles make the most telling pictures, and then moving ones.
            interest = cases.is_turning(parts[-1], inputs.step_s) * 1 + cases.is_moving(parts[-1])
            interest *= parts[-1].future_valid[:, -1]
            best = chosen[np.argsort(-interest, kind="stable")][: _PICTURES - len(self._shown)]
            self._shown += map(found.locate, best)
        return Examples._make(map(np.concatenate, zip(*parts, strict=True)))

    def _draw(self, predictor: Predictor, step: int) -> None:
        history_s = predictor.inputs.history_s
        shown = [(scene, predictor.inspect(scene, [t], now_s)) for scene, t, now_s in self._shown]
        for index, (scene, forecasts) in enumerate(shown):
            figure = scenes.forecast_figure(scene, forecasts, history_s=history_s)
            log_figure(f"forecasts/{index}", figure, step)
        if shown[0][1].heat_maps is not None:
            log_figure("heat_maps", scenes.heat_map_figure(shown, history_s=history_s), step)
        if self._rounds == 0 and predictor.inputs.form == "raster":
            case = int(np.argmax(cases.is_moving(self.examples)))
            inputs = self.examples.select(slice(case, case + 1)).pick()
            newest = np.asarray(predictor.model.frames(inputs))[0, -1]
            sheet = images.channel_sheet(newest, channel_names(self._config.model))
            log_figure("input_channels", sheet, step)
