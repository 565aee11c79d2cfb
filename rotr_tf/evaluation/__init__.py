"""Scores a forecaster beside the physics baselines, on the same cases."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from drivecore.arrays import BoolArray, FloatArray
from drivecore.errors import InputError
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import AgentClass
from rotr_tf import metrics
from rotr_tf.datasets import cases, moments, splits, timing
from rotr_tf.datasets.store import open_store
from rotr_tf.evaluation.baselines import BASELINES
from rotr_tf.evaluation.reports import GroupScores, Report
from rotr_tf.inputs.examples import Examples, draw
from rotr_tf.predictions import PredictConfig
from rotr_tf.predictor import Predictor, drawn_at_once


class Scoreboard:
    """Running scores of a model and the baselines, for named groups of cases."""

    def __init__(self, predictor: Predictor, t_s: FloatArray) -> None:
        self._predictor, self._t_s = predictor, t_s
        self._counts: Counter[str] = Counter()
        self._means: dict[str, dict[str, metrics.Means]] = defaultdict(
            lambda: defaultdict(metrics.Means)
        )

    def add(self, examples: Examples, groups: Mapping[str, BoolArray]) -> None:
        """Forecasts examples whose last step is valid, and counts them in their groups."""
        forecasts = {"model": self._predictor.modes(examples)}
        forecasts |= {name: run(examples.velocity, self._t_s) for name, run in BASELINES.items()}
        self._counts.update({group: int(chosen.sum()) for group, chosen in groups.items()})
        for name, modes in forecasts.items():
            values = metrics.case_metrics(modes, examples.future, examples.future_valid, self._t_s)
            if name == "model" and self._predictor.config.head.kind == "grid":
                values["final/outside_grid"] = self._outside_grid(examples)
            for group, chosen in groups.items():
                self._means[group][name].add(values, chosen)

    def result(self) -> dict[str, GroupScores]:
        """Returns the groups that have cases."""
        return {
            group: GroupScores(count, {k: v.result() for k, v in self._means[group].items()})
            for group, count in self._counts.items()
            if count
        }

    def _outside_grid(self, examples: Examples) -> FloatArray:
        inputs = self._predictor.inputs
        cell = examples.future[:, -1] * [1, -1] / examples.pixel_m[:, None] + inputs.origin_px + 0.5
        return ((cell < 0) | (cell >= [inputs.columns, inputs.rows])).any(axis=1).astype(float)


def evaluate(
    predictor: Predictor,
    data: Any,
    config: PredictConfig | None = None,
    options: CsvOptions | None = None,
    *,
    blank_raster: bool = False,
) -> Report:
    """Scores the targets whose tracks last to the horizon.

    Args:
        predictor: The model.
        data: What `open_store` takes. Of a publisher's layout, the validation split is scored.
        config: Moments and classes. The default is the dataset's present, else every second.
        options: How to read tables, and the map.
        blank_raster: Whether to show the network an empty raster, to see what it gains from it.
    """
    config, subset = config or PredictConfig(), splits.whole(open_store(data, options), "val")
    classes = config.classes(any(e.tracks[AgentClass.VEHICLE] or e.reach_s for e in subset.entries))
    report = score_subset(
        predictor, subset, classes, config.now_s, config.every_s, blank_raster=blank_raster
    )
    if not report.groups:
        lasting = f"no target is observed {report.t_s[-1]:g} s after the present"
        causes = [f"{lasting}, so nothing can be scored", *report.bad_files[:10]]
        raise InputError(data if isinstance(data, str | Path) else "data", "\n  ".join(causes))
    seen = sum(entry.digest in predictor.trained_on for entry in subset.entries)
    return dataclasses.replace(report, scenes_in_training=seen)


def score_subset(
    predictor: Predictor,
    subset: splits.Subset,
    classes: Sequence[str],
    now_s: Sequence[float] = (),
    every_s: float | None = None,
    *,
    blank_raster: bool = False,
) -> Report:
    """Like `evaluate`, for part of a store."""
    inputs = timing.fit_horizon(predictor.inputs, subset.entries)
    board, chunk = Scoreboard(predictor, np.array(inputs.t_s)), drawn_at_once(inputs)
    found = cases.find_cases(subset, inputs, classes, now_s, every_s)
    has_cases = []
    for scenes, table, requests in tqdm(
        found, "Scoring", len(subset.shards), unit="shard", disable=None
    ):
        has_cases += np.isin(range(len(scenes)), table.tracks.scene[requests["track"]]).tolist()
        for first in range(0, len(requests), chunk):
            tracks, times_s = (requests[key][first : first + chunk] for key in ("track", "now_s"))
            of_class = moments.is_of_class(table.tracks, classes, tracks, times_s)
            examples = draw([table], requests[first : first + chunk], inputs)
            if blank_raster:
                examples.raster[:] = 0
            moving = cases.is_moving(examples)
            groups = {
                "marked": table.tracks.marked[tracks],
                "moving": of_class & moving,
                "turning": of_class & cases.is_turning(examples, inputs.step_s),
                "stationary": of_class & ~moving,
            }
            board.add(examples, groups)
    account, files = subset.account(), []
    for entry, scored in zip(subset.entries, has_cases, strict=True):
        if scored:
            files.append(entry.file)
        else:
            account.pass_over(f"{entry.file or 'A scene'}: no target lasts to the horizon")
    return Report(
        inputs.t_s,
        len(subset.entries),
        0,
        board.result(),
        subset.store.bad_files,
        tuple(dict.fromkeys(filter(None, files))),
        account,
    )
