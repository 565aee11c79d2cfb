"""Scores a forecaster beside the physics baselines, on the same cases."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from drivecore.errors import InputError
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import AgentClass
from rotr_tf.datasets import cases, moments, splits, timing
from rotr_tf.datasets.store import open_store
from rotr_tf.evaluation.reports import Report
from rotr_tf.evaluation.scoreboard import Scoreboard
from rotr_tf.inputs.examples import draw
from rotr_tf.predictions import PredictConfig
from rotr_tf.predictor import Predictor, drawn_at_once

__all__ = ["Scoreboard", "evaluate", "score_subset"]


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
    for shard in tqdm(found, "Scoring", len(subset.shards), unit="shard", disable=None):
        tracks = shard.table.tracks
        scored = tracks.scene[shard.requests["track"]]
        has_cases += np.isin(range(len(shard.scenes)), scored).tolist()
        for first in range(0, len(shard.requests), chunk):
            requests = shard.requests[first : first + chunk]
            examples = draw([shard.table], requests, inputs)
            if blank_raster:
                examples.hide_map()
            kinds = moments.classes_at(tracks, requests["track"], requests["now_s"])
            of_class = moments.is_of_class(tracks, classes, requests["track"], requests["now_s"])
            moving = cases.is_moving(examples)
            groups = {
                "marked": tracks.marked[requests["track"]],
                "moving": of_class & moving,
                "turning": of_class & cases.is_turning(examples, inputs.step_s),
                "stationary": of_class & ~moving,
                **{kind.name.lower(): kinds == kind for kind in AgentClass},
            }
            board.add(examples, groups, shard.road_maps(requests))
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
