"""Default fine-tuning on 100 s of a TAF-BW junction, scored on the vehicles of its later traffic.

    python benchmarks/fine_tuning.py $DRIVE_DATA [--tuning_only]

The short recordings of the tuning site are played one after another.
"""

import argparse
import dataclasses
import tempfile
import time
from pathlib import Path

import numpy as np
import places

import rotr_tf
from drivecore.arrays import owners_of
from drivecore.scene import Scene, Tracks
from drivecore.tables import markdown_table
from rotr_tf.evaluation.reports import GroupScores

LEARNED_S = 100.0
HEADER = ("site, group", "model", "cases", "top-1", "best of 6", "NLL", "coverage")


def excerpt(scenes: list[Scene], from_s: float, to_s: float) -> Scene:
    """Returns a stretch of one junction's recordings. Only the first may have lights."""
    parts, clock_s = [], 0.0
    for number, scene in enumerate(scenes):
        tracks, track = scene.tracks, owners_of(scene.tracks.offsets)
        parts.append(
            {
                "track": np.array([f"{number}-{own}" for own in range(len(tracks))])[track],
                "time_s": tracks.time_s + clock_s,
                "xy": tracks.xy,
                "heading_rad": tracks.heading_rad,
                "classes": tracks.classes[track],
                "size_m": tracks.size_m[track],
            }
        )
        clock_s += scene.duration_s + 0.1
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    within = (rows["time_s"] >= from_s) & (rows["time_s"] < to_s)
    rows = {name: column[within] for name, column in rows.items()}
    ids, rows["track"] = np.unique(rows["track"], return_inverse=True)
    return dataclasses.replace(scenes[0], tracks=Tracks.from_rows(ids, **rows)).from_zero()


def figures(group: GroupScores) -> list[str]:
    """Returns the numbers of one line of the table."""
    scores = group.scores["model"]
    numbers = [f"{scores[name]:.2f}" for name in ("k1/min_fde", "k6/min_fde", "final/nll")]
    return [f"{group.cases:,}", *numbers, f"{scores['final/coverage']:.0%}"]


def compare(site: Path, workdir: Path) -> list[list[str]]:
    """Returns the lines of the bundled model and of the fine-tuned."""
    scenes, began_s = rotr_tf.read_scenes(site), time.process_time()
    progress = rotr_tf.train(workdir, excerpt(scenes, 0, LEARNED_S), init_from="bundled")
    tuned = f"step {progress.best_step} of {progress.step}, {time.process_time() - began_s:.0f} s"
    later, rows = excerpt(scenes, LEARNED_S, np.inf), []
    for name, model in (("bundled", None), (tuned, workdir)):
        groups = rotr_tf.evaluate(later, model, targets="vehicle").groups
        for key in ("vehicle", "moving"):
            rows.append([f"{site.name.partition('_')[0]}, {key}", name, *figures(groups[key])])
    return rows


def main() -> None:
    """Prints a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("--tuning_only", action="store_true")
    arguments = parser.parse_args()
    tuning, aside = places.divide(arguments.drive_data)["TAF-BW"]
    rows = []
    for site in tuning + ([] if arguments.tuning_only else aside):
        with tempfile.TemporaryDirectory() as folder:
            rows += compare(site, Path(folder))
    print(markdown_table(HEADER, rows))


if __name__ == "__main__":
    main()
