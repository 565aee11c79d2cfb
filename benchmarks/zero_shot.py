"""Scores a model on the public recordings, which it has never seen.

    python benchmarks/zero_shot.py $DRIVE_DATA [WORKDIR] [--tuning_only]

Cases are road users with 2.5 s of history that move 2 m or more in the next 5 s, at 2.5, 3.5, 4.5
and 5.5 s (long recordings: every second). Argoverse 1 has only its marked targets, 1.9 s and 3 s.
The last three columns also count those who stand, since choosing by the future biases odds.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import places

from drivecore.scene import AgentClass
from drivecore.tables import markdown_table
from rotr_tf.config import InputConfig
from rotr_tf.datasets import cases, splits
from rotr_tf.datasets.store import open_store
from rotr_tf.evaluation.reports import GroupScores
from rotr_tf.evaluation.scoreboard import Scoreboard
from rotr_tf.inputs.examples import Examples, draw
from rotr_tf.predictor import Predictor

NOW_S = {"Argoverse 2": (2.5, 3.5, 4.5, 5.5), "CommonRoad": (2.5, 3.5, 4.5, 5.5)}
CLASSES = (AgentClass.VEHICLE, AgentClass.CYCLIST, AgentClass.PEDESTRIAN)
HEADER = (
    *("class", "dataset, sites", "cases", "top-1", "CV", "best of 5", "best of 6", "CA"),
    *("coverage", "with standing", "calibration error", "impossible"),
)


def find_targets(name: str, path: Path, inputs: InputConfig) -> Iterator[Examples]:
    """Yields the targets of one path, moving or not, shard by shard."""
    subset = splits.whole(
        open_store(path, places.FOUR_COLUMNS if path.suffix == ".txt" else None), "val"
    )
    marked = name == "Argoverse 1"
    classes = () if marked else [kind.name for kind in CLASSES]
    for _, table, requests in cases.find_cases(subset, inputs, classes, NOW_S.get(name, ())):
        seen_s = requests["now_s"] - table.tracks.start_s[requests["track"]]
        yield draw([table], requests[(seen_s > 2.499) | marked], inputs)


def figures(group: GroupScores, with_standing: GroupScores, horizon_s: float) -> list[str]:
    """Returns the numbers of one line of the table."""
    model, top = group.scores["model"], f"top1/l2_{horizon_s:g}s"
    errors_m = [model[top], group.scores["constant velocity"][top]]
    errors_m += [model[f"best5/l2_{horizon_s:g}s"], model["k6/min_fde"]]
    errors_m += [group.scores["fan"]["k6/min_fde"]]
    everyone = with_standing.scores["model"]
    shares = [model.get("final/coverage"), everyone.get("final/coverage")]
    shares += [everyone.get("modes/calibration_error"), everyone["modes/impossible"]]
    return [
        f"{group.cases:,}",
        *(f"{error_m:.2f}" for error_m in errors_m),
        *("" if share is None else f"{share:.0%}" for share in shares),
    ]


def main() -> None:
    """Prints a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("workdir", nargs="?")
    parser.add_argument("--tuning_only", action="store_true")
    arguments = parser.parse_args()
    model, rows = Predictor.load(arguments.workdir), {kind: [] for kind in CLASSES}
    datasets = places.divide(arguments.drive_data) | places.divide_walking(arguments.drive_data)
    for name, (tuning, aside) in datasets.items():
        predictor = model.at(3.0 if name == "Argoverse 1" else 5.0, 0.1)
        inputs = predictor.inputs
        parts = {"tuning": tuning} | ({} if arguments.tuning_only else {"held out": aside})
        for part, paths in parts.items():
            board = Scoreboard(predictor, np.array(inputs.t_s))
            for examples in (e for path in paths for e in find_targets(name, path, inputs)):
                moving = cases.is_moving(examples) | (name == "Argoverse 1")
                groups = {kind.name: examples.classes == kind for kind in CLASSES}
                board.add(
                    examples, groups | {f"moving {k}": of & moving for k, of in groups.items()}
                )
            scores = board.result()
            for kind in CLASSES:
                if group := scores.get(f"moving {kind.name}"):
                    numbers = figures(group, scores[kind.name], inputs.horizon_s)
                    rows[kind].append([kind.name.lower(), f"{name}, {part}", *numbers])
    print(markdown_table(HEADER, [row for kind in CLASSES for row in rows[kind]]))


if __name__ == "__main__":
    main()
