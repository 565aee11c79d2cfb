"""Scores a model on the public recordings, which it has never seen.

    python benchmarks/zero_shot.py $DRIVE_DATA [WORKDIR] [--tuning_only]

Cases are vehicles with 2.5 s of history that move 2 m or more in the next 5 s, at 2.5, 3.5, 4.5
and 5.5 s (TAF-BW: every second). Argoverse 1 has only its marked targets, 1.9 s and 3 s.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import places

from drivecore.tables import markdown_table
from rotr_tf.config import InputConfig
from rotr_tf.datasets import cases, moments, splits, timing
from rotr_tf.datasets.store import open_store
from rotr_tf.evaluation import Scoreboard
from rotr_tf.evaluation.reports import GroupScores
from rotr_tf.inputs.examples import Examples, draw
from rotr_tf.predictor import Predictor

NOW_S = {"Argoverse 2": (2.5, 3.5, 4.5, 5.5), "CommonRoad": (2.5, 3.5, 4.5, 5.5)}
HEADER = (
    *("dataset, sites", "cases", "top-1", "CV", "ratio", "best of 5", "CA", "ratio"),
    *("in top ellipse", "in any ellipse"),
)


def moving_vehicles(name: str, path: Path, inputs: InputConfig) -> Iterator[Examples]:
    """Yields the cases of one path, a few hundred at a time."""
    subset = splits.whole(open_store(path), "val")
    marked = name == "Argoverse 1"
    inputs = timing.fit_horizon(inputs, subset.entries)
    classes = () if marked else ("vehicle",)
    for _, table, requests in cases.find_cases(subset, inputs, classes, NOW_S.get(name, ())):
        if not marked:
            seen_s = requests["now_s"] - table.tracks.start_s[requests["track"]]
            is_vehicle = moments.is_of_class(table.tracks, classes)[requests["track"]]
            requests = requests[(seen_s > 2.499) & is_vehicle]
        examples = draw([table], requests, inputs)
        yield examples.select(cases.is_moving(examples) | marked)


def row(label: str, group: GroupScores, horizon_s: float) -> list[str]:
    """Returns one line of the table."""
    model, cells = group.scores["model"], [label, str(group.cases)]
    for metric, baseline in (("top1", "constant velocity"), ("best5", "fan")):
        key = f"{metric}/l2_{horizon_s:g}s"
        ours, theirs = model[key], group.scores[baseline][key]
        cells += [f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.3f}"]
    return cells + [f"{model.get(f'final/in_{k}_ellipse', np.nan):.0%}" for k in ("top", "any")]


def main() -> None:
    """Prints a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("workdir", nargs="?")
    parser.add_argument("--tuning_only", action="store_true")
    arguments = parser.parse_args()
    predictor, rows = Predictor.load(arguments.workdir), []
    for name, (tuning, aside) in places.divide(arguments.drive_data).items():
        horizon_s = 3.0 if name == "Argoverse 1" else 5.0
        board = Scoreboard(predictor, np.arange(1.0, horizon_s + 1))
        parts = {"tuning": tuning} | ({} if arguments.tuning_only else {"held out": aside})
        for part, paths in parts.items():
            for examples in (e for p in paths for e in moving_vehicles(name, p, predictor.inputs)):
                every = np.ones(len(examples.pose), bool)
                board.add(examples, {part: every, "all": every})
        scores = board.result()
        shown = [*parts, "all"] if len(parts) > 1 else parts
        rows += [
            row(f"{name}, {part}", scores[part], horizon_s) for part in shown if part in scores
        ]
    print(markdown_table(HEADER, rows))


if __name__ == "__main__":
    main()
