"""Clicks per fixed frame, with a simulated annotator who knows the labels.

    python benchmarks/hrnet_annotator.py [$DRIVE_DATA] [--model=WORKDIR] [--sweeps=1000]

It takes the frames with the wrong number of boundaries, from the test set of hrnet_roads.py, or
without DRIVE_DATA from the development set. The annotator deletes each line that follows no label
and clicks once near the start of each label that no line follows. A frame is fixed if lines and
labels then pair off. Every click counts, whether or not it helps.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import hrnet_roads
import numpy as np
from scipy import optimize

from drivecore import geometry
from drivecore.arrays import FloatArray
from drivecore.tables import markdown_table
from hrnet_maps.correction.edits import Correction, RefusedEditError, share_along

_HAND_M = 0.15  # Standard deviation of a click.
_FOLLOWS = 0.5  # Share of the shorter of two lines that must run along the other.


def unpaired(
    lines: Sequence[FloatArray], truth: Sequence[FloatArray]
) -> tuple[list[FloatArray], list[FloatArray]]:
    """Pairs lines with labels one to one, and returns the lines and the labels left over."""
    shares = [max(share_along(a, b), share_along(b, a)) for a in lines for b in truth]
    overlap = np.reshape(shares, (len(lines), len(truth)))
    overlap[overlap < _FOLLOWS] = 0
    rows, columns = optimize.linear_sum_assignment(overlap, maximize=True)
    paired = overlap[rows, columns] > 0
    return (
        [line for i, line in enumerate(lines) if i not in rows[paired]],
        [label for j, label in enumerate(truth) if j not in columns[paired]],
    )


def annotate(
    random: np.random.Generator, correction: Correction, truth: Sequence[FloatArray]
) -> tuple[int, bool]:
    """Returns how many clicks the simulated annotator made, and whether they fixed the frame."""
    extra, missing = unpaired(correction.boundaries, truth)
    clicks = [(correction.delete, _clearest_point(line, correction.boundaries)) for line in extra]
    clicks += [(correction.add, label[0]) for label in missing]
    for edit, point in clicks:
        x_m, y_m = point + random.normal(0, _HAND_M, 2)
        try:
            edit(max(x_m, 0.0), y_m)
        except RefusedEditError:
            continue
    return len(clicks), not any(unpaired(correction.boundaries, truth))


def _clearest_point(line: FloatArray, lines: Sequence[FloatArray]) -> FloatArray:
    """Returns the point of a line that is farthest from the others."""
    points = geometry.resample(line, 20)
    apart_m = [geometry.distance_to_lines(points, other) for other in lines if other is not line]
    return points[np.min(apart_m, axis=0).argmax() if apart_m else 10]


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path, nargs="?")
    parser.add_argument("--model")
    parser.add_argument("--sweeps", type=int, default=1000)
    arguments = parser.parse_args()
    from hrnet_maps.tracer import Tracer

    if arguments.drive_data:
        name, sweeps = "test", hrnet_roads.real_roads(arguments.drive_data, arguments.sweeps)
    else:
        name, sweeps = "development", hrnet_roads.development_roads(arguments.sweeps)
    tracer, random, results = Tracer.load(arguments.model), np.random.default_rng(0), []
    for sweep, truth in sweeps:
        correction = Correction(sweep, tracer)
        if len(correction.boundaries) != len(truth):
            results.append(annotate(random, correction, truth))
    fixed = [clicks for clicks, success in results if success]
    row = [name, str(len(sweeps)), str(len(results)), str(len(fixed))]
    spent = sum(clicks for clicks, _ in results)
    row += [f"{n / len(fixed):.2f}" if fixed else "-" for n in (sum(fixed), spent)]
    header = ["set", "frames", "wrong count", "fixed", "clicks per fixed frame"]
    print(markdown_table([*header, "counting clicks on the rest too"], [row]))


if __name__ == "__main__":
    main()
