"""Checks a model on the real sweeps, none of which it has learned from.

    python benchmarks/hrnet_real.py $DRIVE_DATA [--model=WORKDIR]

Argoverse 2's log adcf7d18 has labels. KITTI has none, so its sweeps are compared with each other.
"""

import argparse
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from drivecore import geometry
from drivecore.arrays import FloatArray
from drivecore.formats.lidar.options import DriveOptions
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep
from drivecore.geometry import transform
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import birdseye, points_in_view, to_metres
from hrnet_maps.birdseye.ground import find_ground
from hrnet_maps.mapping.accumulation import accumulated
from hrnet_maps.mapping.drives import FolderDrive
from hrnet_maps.recordings import find_recordings
from hrnet_maps.tracer import Tracer

_PAINT_CONTRAST, _PAINT_REACH_M = 0.6, 0.3  # Paint shows where such a pixel is this near a label.
_AHEAD_M = 8.0  # Where a boundary's place across the road is read.
_RANGES_M = (20, 30, 48)


def across_m(lines: Sequence[FloatArray]) -> FloatArray:
    """Returns [line] y a little ahead of the car."""
    return np.array([np.interp(_AHEAD_M, *line.T) for line in lines])


def argoverse(tracer: Tracer, root: Path) -> Iterator[str]:
    """Yields how far each label is from the traced lines, beside the pixels that show its paint."""
    (recording,) = find_recordings(next(root.glob("argoverse2/sensor/val/adcf7d18*")))
    sweep, labels = recording.read()
    lines = tracer.trace(sweep).boundaries
    view = dataclasses.replace(tracer.image, channels=("contrast",))
    paint = to_metres(np.argwhere(birdseye(sweep, view)[..., 0] > _PAINT_CONTRAST), view)
    yield f"adcf7d18: traced at y = {across_m(lines).round(2)}"
    for label in labels:
        x_m = paint[geometry.distance_to_lines(paint, label) < _PAINT_REACH_M, 0]
        errors_m = geometry.distance_to_lines(np.stack([x_m, np.interp(x_m, *label.T)], -1), *lines)
        found = f"at most {100 * errors_m.max():.0f} cm off" if len(x_m) else "not judged"
        yield f"  label at y = {label[0, 1]:.1f}: {len(x_m)} pixels of paint, {found}"


def kitti(tracer: Tracer, root: Path) -> Iterator[str]:
    """Yields what is traced in each sweep, and how well the lane's own boundaries agree."""
    paths = find_sweeps(root / "sweeps/kitti")
    drive, sides = FolderDrive(paths, drive=DriveOptions(join=True)), {"left": [], "right": []}
    for sweep, _ in drive.readings():
        lines = tracer.trace(sweep).boundaries
        yield f"KITTI {sweep.sweep_id}: traced at y = {across_m(lines).round(2)}"
        ground = find_ground(points_in_view(sweep, 48, 24)[0], 48, 24)
        for line, y_m in zip(lines, across_m(lines), strict=True):
            if abs(y_m) < 2.5:
                points = geometry.resample(line, 100)
                world = transform(sweep.world_from_sensor, ground.drape(points))[:, :2]
                sides["left" if y_m > 0 else "right"].append((points[:, 0], world))
    for side, found in sides.items():
        yield f"  own lane's {side} boundary: {len(found)} in {len(paths)} sweeps"
        for range_m in _RANGES_M:
            near = [world[x_m <= range_m] for x_m, world in found]
            apart = 100 * np.concatenate(
                [_apart_m(*two) for two in itertools.permutations(near, 2)]
            )
            figures = np.percentile(apart, [50, 95, 100]).round(1)
            yield f"    pairs of sweeps to {range_m} m, median, 95% and largest: {figures} cm"
    dense = FolderDrive(paths, drive=DriveOptions(accumulate=len(paths)))
    for _, sweep in accumulated(dense.readings(), len(paths)):
        places_m = across_m(tracer.trace(sweep).boundaries).round(2)
        yield f"KITTI accumulated at {sweep.sweep_id}: traced at y = {places_m}"


def _apart_m(line: FloatArray, other: FloatArray) -> FloatArray:
    """Returns the distances of those points of a line that lie alongside the other."""
    chord = other[-1] - other[0]
    share = (line - other[0]) @ chord / (chord @ chord)
    return geometry.distance_to_lines(line[(share > 0) & (share < 1)], other)


def variants(sweep: Sweep) -> dict[str, Sweep]:
    """Returns the same cloud, stored in other ways."""
    unit = sweep.intensity / sweep.intensity.max()
    order = np.random.default_rng(0).permutation(len(unit))
    laser = None if sweep.laser is None else sweep.laser[order]
    return {
        **{f"0-{top}": dataclasses.replace(sweep, intensity=unit * top) for top in (1, 255, 65535)},
        "shuffled": Sweep(sweep.sweep_id, sweep.xyz[order], sweep.intensity[order], laser),
        "raised by 1.8 m": dataclasses.replace(sweep, xyz=sweep.xyz + np.float32([0, 0, 1.8])),
    }


def largest_move_m(before: Sequence[FloatArray], after: Sequence[FloatArray]) -> float:
    """Returns the farthest that any vertex is from the other set of lines."""
    moves = [
        geometry.distance_to_lines(line, *b)
        for a, b in ((before, after), (after, before))
        for line in a
    ]
    return float(np.concatenate([[0], *moves]).max())


def invariance(tracer: Tracer, root: Path) -> Iterator[str]:
    """Yields the largest move of a line under each variant, over all real sweeps."""
    paths = find_sweeps(root / "sweeps") + find_sweeps(root / "argoverse2/sensor")
    moves_m: dict[str, float] = {}
    for sweep in map(read_sweep, paths):
        lines = tracer.trace(sweep).boundaries
        for name, variant in variants(sweep).items():
            move_m = largest_move_m(lines, tracer.trace(variant).boundaries)
            moves_m[name] = max(moves_m.get(name, 0), move_m)
    for name, move_m in moves_m.items():
        yield f"{name}: largest move in {len(paths)} sweeps {100 * move_m:.2f} cm"


def main() -> None:
    """Prints the findings."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    tracer = Tracer.load(arguments.model)
    for check in (argoverse, kitti, invariance):
        print(*check(tracer, arguments.drive_data), sep="\n")


if __name__ == "__main__":
    main()
