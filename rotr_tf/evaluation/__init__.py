"""Scores a forecaster beside the physics baselines, on the same cases."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from drivecore.arrays import BoolArray
from drivecore.errors import InputError
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import AgentClass
from rotr_tf.challenges import CHALLENGES, CLASSES, ChallengeName
from rotr_tf.datasets import cases, moments, splits, timing
from rotr_tf.datasets.store import open_store
from rotr_tf.evaluation.reports import Report
from rotr_tf.evaluation.scoreboard import Scoreboard
from rotr_tf.evaluation.waymo import WaymoScoreboard
from rotr_tf.inputs.examples import Examples, draw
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
        config: Moments, classes and times, or a benchmark. The default moment is the dataset's
            present, else every second. The model's own horizon shrinks to what the data offers.
        options: How to read tables, and the map.
        blank_raster: Whether to show the network an empty raster, to see what it gains from it.
    """
    config, subset = config or PredictConfig(), splits.whole(open_store(data, options), "val")
    report = score_subset(
        config.timed(predictor),
        subset,
        config.classes(subset.has_vehicles),
        config.now_s,
        config.every_s,
        blank_raster=blank_raster,
        benchmark=config.benchmark,
        fit_horizon=not (config.horizon_s or config.benchmark),
        also=CLASSES if config.targets is None else (),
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
    benchmark: ChallengeName | None = None,
    fit_horizon: bool = True,
    also: Sequence[str] = (),
) -> Report:
    """Like `evaluate`, for part of a store. The classes in `also` count in their own group only."""
    inputs, challenge = predictor.inputs, CHALLENGES[benchmark] if benchmark else None
    inputs = timing.fit_horizon(inputs, subset.entries) if fit_horizon else inputs
    t_s, chunk = np.array(inputs.t_s), drawn_at_once(inputs)
    board = WaymoScoreboard(predictor) if benchmark == "waymo" else Scoreboard(predictor, t_s)
    found = cases.find_cases(subset, inputs, (*classes, *also), now_s, every_s, challenge=challenge)
    account, has_cases = subset.account(), []
    for shard in tqdm(found, "Scoring", len(subset.shards), unit="shard", disable=None):
        scored = shard.table.tracks.scene[shard.requests["track"]]
        has_cases += np.isin(range(len(shard.scenes)), scored).tolist()
        if challenge and not all(challenge.owns(scene.tracks) for scene in shard.scenes):
            account.note(challenge.disclaimer)
        for first in range(0, len(shard.requests), chunk):
            batch = shard._replace(requests=shard.requests[first : first + chunk])
            examples = draw([batch.table], batch.requests, inputs)
            if blank_raster:
                examples.hide_map()
            if isinstance(board, WaymoScoreboard):
                board.add(batch, examples)
            else:
                groups = _groups(batch, examples, None if challenge else classes, inputs.step_s)
                board.add(examples, groups, batch.road_maps(batch.requests))
    files = []
    for entry, has_case in zip(subset.entries, has_cases, strict=True):
        if has_case:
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
        benchmark,
        official=bool(
            challenge and not (now_s or every_s or challenge.disclaimer in account.notes)
        ),
    )


def _groups(
    batch: cases.Cases, examples: Examples, classes: Sequence[str] | None, step_s: float
) -> dict[str, BoolArray]:
    """Returns [case] who is in each group. Without `classes`, all are focal tracks."""
    tracks, chosen, now_s = batch.table.tracks, batch.requests["track"], batch.requests["now_s"]
    kinds = moments.classes_at(tracks, chosen, now_s)
    by_class = {kind.name.lower(): kinds == kind for kind in AgentClass}
    if classes is None:
        return {"focal": np.ones(len(chosen), bool), **by_class}
    of_class, moving = (
        moments.is_of_class(tracks, classes, chosen, now_s),
        cases.is_moving(examples),
    )
    return {
        "marked": tracks.marked[chosen],
        "moving": of_class & moving,
        "turning": of_class & cases.is_turning(examples, step_s),
        "stationary": of_class & ~moving,
        **by_class,
    }
