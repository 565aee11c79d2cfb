"""How often the number of painted lines changes on real sweeps, where it should not.

    python benchmarks/hrnet_steadiness.py $DRIVE_DATA [--model=WORKDIR] [--set_aside]

It compares each sweep with the next of its drive, and with its mirror image. A pair in which the
scene has not moved also counts as standing still. Since the recordings have few of those, each
sweep is compared with shaken copies too. SemanticKITTI's drives 05 and 10 are only read with
--set_aside, and then alone. --behind turns the sweeps round, which gives as many streets again.
"""

import argparse
import dataclasses
import itertools
from pathlib import Path

import hrnet_edges
import numpy as np
from scipy.spatial import KDTree

from drivecore import geometry
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep
from drivecore.sweep import Sweep
from drivecore.tables import markdown_table
from hrnet_maps.tracer import Tracer

_SHAKES = 3
_UNMOVED_M, _UNMOVED_SHARE = 0.05, 0.55


def drives(drive_data: Path, set_aside: bool) -> dict[str, list[Path]]:
    """Returns the sweeps of each drive, in order of time."""
    found = {f"KITTI {n}": paths for n, paths in hrnet_edges.drives(drive_data, set_aside).items()}
    if set_aside:
        return found
    for log in sorted(drive_data.glob("argoverse2/sensor/*/*/sensors/lidar")):
        found[f"Argoverse 2 {log.parents[1].name[:8]}"] = find_sweeps(log)
    for name in ("argoverse1", "nuscenes"):
        found[name] = find_sweeps(drive_data / "sweeps" / name)
    for path in find_sweeps(drive_data / "ouster"):
        found.setdefault(f"Ouster {path.stem.partition('_')[0]}", []).append(path)
    return found


def scaled(sweep: Sweep, x: int, y: int) -> Sweep:
    """Returns a sweep mirrored or turned round."""
    return dataclasses.replace(sweep, xyz=sweep.xyz * np.float32([x, y, 1]))


def shaken(random: np.random.Generator, sweep: Sweep) -> Sweep:
    """Returns it turned by up to 0.1 degrees, with 1 cm of noise in range and 3% of it lost."""
    xyz = sweep.xyz.copy()
    xyz[:, :2] = xyz[:, :2] @ geometry.rotation(np.radians(random.uniform(-0.1, 0.1)))
    xyz *= 1 + random.normal(0, 0.01, (len(xyz), 1)) / np.linalg.norm(xyz, axis=1, keepdims=True)
    kept = random.random(len(xyz)) > 0.03
    return Sweep(sweep.sweep_id, xyz[kept], sweep.intensity[kept])


def stands_still(one: Sweep, other: Sweep) -> bool:
    """Says whether most of what is higher than the ground is in the same place in both sweeps."""
    upright = one.xyz[one.xyz[:, 2] > np.median(one.xyz[:, 2]) + 0.5][::20]
    upright = upright[np.hypot(upright[:, 0], upright[:, 1]) > 4]
    return np.mean(KDTree(other.xyz).query(upright)[0] < _UNMOVED_M) > _UNMOVED_SHARE


def changes(tracer: Tracer, sweeps: list[Sweep]) -> tuple[list[int], list[list[bool]]]:
    """Returns a drive's counts, and for each of the four comparisons whether the count changed."""

    def count(sweep: Sweep) -> int:
        return len(tracer.trace(sweep).boundaries)

    random, counts = np.random.default_rng(0), [count(sweep) for sweep in sweeps]
    steps = [one != other for one, other in itertools.pairwise(counts)]
    still = list(
        itertools.compress(steps, itertools.starmap(stands_still, itertools.pairwise(sweeps)))
    )
    pairs = list(zip(sweeps, counts, strict=True))
    mirrors = [count(scaled(sweep, 1, -1)) != lines for sweep, lines in pairs]
    shakes = [count(shaken(random, sweep)) != lines for sweep, lines in pairs * _SHAKES]
    return counts, [steps, mirrors, still, shakes]


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--set_aside", action="store_true")
    parser.add_argument("--behind", action="store_true")
    arguments = parser.parse_args()
    tracer, way = Tracer.load(arguments.model), -1 if arguments.behind else 1
    rows, totals = [], [[], [], [], []]
    for name, paths in drives(arguments.drive_data, arguments.set_aside).items():
        counts, changed = changes(tracer, [scaled(read_sweep(path), way, way) for path in paths])
        rows.append([name, " ".join(map(str, counts)), *map(_of, changed)])
        totals = [total + part for total, part in zip(totals, changed, strict=True)]
    header = ["drive", "painted lines", "next sweep", "mirrored", "standing still", "shaken"]
    print(markdown_table(header, [*rows, ["all", "", *map(_of, totals)]]))


def _of(changed: list[bool]) -> str:
    return f"{sum(changed)} of {len(changed)}" if changed else ""


if __name__ == "__main__":
    main()
