"""Scores traced road edges against SemanticKITTI's labels of points.

    python benchmarks/hrnet_edges.py $DRIVE_DATA [--model=WORKDIR] [--set_aside] [--pictures=FOLDER]

Road is the classes 40 and 60, and beside is 48, 49 and 72. Parking, 44, is neither. Only
0 < x < 25 m and |y| < 15 m is judged, pooled over sweeps.

- Recall takes the road points within 0.2 m of a beside point, one for each 0.5 m cell. One is found
  if a traced edge passes within 0.4 m.
- Precision samples the traced edges every 0.25 m, where a road or beside point lies within 0.3 m
  and no parking within 0.75 m. A sample is right if both road and beside lie within 0.75 m.

Drives 05 and 10 are set aside: tune without them, and score them with --set_aside. --behind turns
the sweeps round, which gives as many streets again.
"""

import argparse
import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from drivecore import geometry
from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.formats.lidar.sweeps import read_sweep
from drivecore.sweep import Sweep
from drivecore.tables import markdown_table
from hrnet_maps.tracer import Tracer

SET_ASIDE = ("05", "10")
_ROAD, _BESIDE, _PARKING = (40, 60), (48, 49, 72), (44,)
_AHEAD_M, _SIDE_M = 25.0, 15.0


@dataclasses.dataclass(frozen=True)
class Judged:
    """One sweep's [point, xy] samples of the traced edges, and of the true ones, with verdicts."""

    traced: FloatArray
    right: BoolArray
    true: FloatArray
    found: BoolArray


def drives(drive_data: Path, set_aside: bool) -> dict[str, list[Path]]:
    """Returns the sweeps of each labelled drive: those that are set aside, or the others."""
    folders = [*drive_data.glob("semantickitti/*"), *drive_data.glob("sweeps/kitti/sequences/*")]
    return {
        folder.name: sorted(folder.glob("velodyne/*.bin"))
        for folder in sorted(folders, key=lambda folder: folder.name)
        if folder.is_dir() and (folder.name in SET_ASIDE) == set_aside
    }


def labelled(path: Path, behind: bool) -> tuple[Sweep, FloatArray, IntArray]:
    """Returns a sweep, and the [point, xy] and [point] class of every row of its file."""
    turn = np.float32([-1, -1, 1] if behind else [1, 1, 1])
    sweep, rows = read_sweep(path), np.fromfile(path, "<f4").reshape(-1, 4)
    classes = np.fromfile(path.parents[1] / "labels" / f"{path.stem}.label", "<u4") & 0xFFFF
    return dataclasses.replace(sweep, xyz=sweep.xyz * turn), rows[:, :2] * turn[:2], classes


def judge(edges: Sequence[FloatArray], xy: FloatArray, classes: IntArray) -> Judged:
    """Applies the two rules to one sweep."""
    road, beside, parking = (KDTree(xy[np.isin(classes, c)]) for c in (_ROAD, _BESIDE, _PARKING))

    def near(tree: KDTree, points: FloatArray, reach_m: float) -> BoolArray:
        return np.isfinite(tree.query(points, distance_upper_bound=reach_m)[0])

    true = _in_window(road.data)
    true = true[near(beside, true, 0.2)]
    true = true[np.unique(np.floor(true / 0.5), axis=0, return_index=True)[1]]
    apart_m = geometry.distance_to_lines(true, *edges)

    counts = (math.ceil(geometry.arc_length(edge)[-1] / 0.25) + 1 for edge in edges)
    traced = _in_window(np.concatenate([np.empty((0, 2)), *map(geometry.resample, edges, counts)]))
    shown = near(road, traced, 0.3) | near(beside, traced, 0.3)
    traced = traced[shown & ~near(parking, traced, 0.75)]
    right = near(road, traced, 0.75) & near(beside, traced, 0.75)
    return Judged(traced, right, true, apart_m <= 0.4)


def _in_window(xy: FloatArray) -> FloatArray:
    return xy[(xy[:, 0] > 0) & (xy[:, 0] < _AHEAD_M) & (np.abs(xy[:, 1]) < _SIDE_M)]


def draw(
    path: Path, xy: FloatArray, classes: IntArray, edges: Sequence[FloatArray], judged: Judged
) -> None:
    """Saves a picture of the classes and the edges, with wrong samples red and missed ones cyan."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 6), layout="tight")
    axes = figure.subplots(subplot_kw={"xlim": (_SIDE_M, -_SIDE_M), "ylim": (0, _AHEAD_M)})
    kinds = [np.isin(classes, names) for names in (_ROAD, _BESIDE, _PARKING)]
    kinds.append(~np.any(kinds, axis=0))
    for chosen, colour in zip(kinds, ("grey", "yellowgreen", "plum", "wheat"), strict=True):
        axes.plot(*xy[chosen].T[::-1], ",", color=colour)
    for edge in edges:
        axes.plot(*edge.T[::-1], "k", linewidth=1)
    axes.plot(*judged.traced[~judged.right].T[::-1], "r.")
    axes.plot(*judged.true[~judged.found].T[::-1], "c.")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def score(tracer: Tracer, arguments: argparse.Namespace) -> Iterator[tuple[str, list[Judged]]]:
    """Yields each drive's name and its judged sweeps."""
    for name, paths in drives(arguments.drive_data, arguments.set_aside).items():
        results = []
        for path in paths:
            sweep, xy, classes = labelled(path, arguments.behind)
            edges = tracer.trace(sweep, edges=True).edges.boundaries
            results.append(judge(edges, xy, classes))
            if arguments.pictures:
                picture = arguments.pictures / f"{name}-{path.stem}.png"
                draw(picture, xy, classes, edges, results[-1])
        yield name, results


def _row(name: str, results: list[Judged]) -> list[str]:
    right = np.concatenate([one.right for one in results])
    found = np.concatenate([one.found for one in results])
    shares = (f"{part.mean():.3f}" if len(part) else "-" for part in (right, found))
    return [name, str(len(results)), *shares]


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--set_aside", action="store_true")
    parser.add_argument("--behind", action="store_true")
    parser.add_argument("--pictures", type=Path)
    arguments = parser.parse_args()
    results = dict(score(Tracer.load(arguments.model), arguments))
    results["all"] = [one for drive in results.values() for one in drive]
    rows = [_row(name, drive) for name, drive in results.items()]
    print(markdown_table(["drive", "sweeps", "precision", "recall"], rows))


if __name__ == "__main__":
    main()
