"""Maps drives as a folder, a bag and a survey strip, and says how well the three agree.

    python benchmarks/hrnet_map_forms.py $DRIVE_DATA OUT [--drives=4]

`OUT` gets the drives in each form, and their maps. It also maps KITTI's drives 04, with and without
its poses, and 09.
"""

import argparse
import itertools
from collections.abc import Sequence
from pathlib import Path

import hrnet_map_drives
import numpy as np
import shapely
from hrnet_map_scores import distances_m, samples

import hrnet_maps
from drivecore.formats.lidar.geojson import read_labels
from drivecore.formats.lidar.options import DriveOptions
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from drivecore.tables import markdown_table
from hrnet_maps.mapping import curves
from hrnet_maps.mapping.drives import find_drives
from tests.lidar.bags import write_bag, write_strip
from tests.lidar.roads import write_bin, write_kitti_poses

_SAME_M = 0.05
_SWEEPS = 100


def mapped(data: Path, out: Path, **options: object) -> Labels:
    """Runs `hrnet predict --join --edges`, and returns the map's lines."""
    hrnet_maps.predict(data, out=out, join=True, edges=True, pictures=0, **options)
    return read_labels(out / "map.geojson", "world")


def in_each_form(sweeps: Sequence[Sweep], root: Path) -> list[Labels]:
    """Returns the maps of a drive's folder, bag and strip."""
    for index, sweep in enumerate(sweeps):
        write_bin(root / f"folder/{index:06d}.bin", sweep)
    write_kitti_poses(root / "folder/poses.txt", [sweep.world_from_sensor for sweep in sweeps])
    trajectory = write_strip(root / "strip.las", sweeps)
    return [
        mapped(root / "folder", root / "of-folder"),
        mapped(write_bag(root / "drive.bag", sweeps), root / "of-bag"),
        mapped(root / "strip.las", root / "of-strip", poses=trajectory),
    ]


def agreement(one: Labels, other: Labels) -> str:
    """Returns the share of both maps' painted length that is within 5 cm of the other map."""
    apart_m = np.concatenate([distances_m(samples(a), b) for a, b in ((one, other), (other, one))])
    return f"{np.mean(apart_m < _SAME_M):.1%}, median {100 * np.median(apart_m):.1f} cm"


def describe(found: Labels) -> str:
    """Returns a map's counts, whether lines cross, and its sharpest turn from metre to metre."""
    lines = found.with_edges()[0]
    turns = [np.abs(np.angle(s[1:] / s[:-1])).max() for s in map(np.diff, map(curves.plane, lines))]
    crossing = "none cross" if shapely.MultiLineString(lines).is_simple else "some cross"
    counts = f"{len(found)} painted lines, {len(found.edges)} road edges, {crossing}"
    return f"{counts}, sharpest turn {np.degrees(max(turns, default=0)):.1f} degrees"


def main() -> None:
    """Prints a table, and a line for each of KITTI's maps."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--drives", type=int, default=4)
    arguments = parser.parse_args()
    data, out = arguments.drive_data, arguments.out
    (kitti,) = find_drives(data / "sweeps/kitti", drive=DriveOptions(join=True))
    drives = {"KITTI 04": kitti.readings()}
    for index in range(arguments.drives):
        drive = hrnet_map_drives.held_out_drive(data, index)
        drives[f"{index}, {drive.source}"] = itertools.islice(drive, _SWEEPS)
    rows = []
    for number, (name, drive) in enumerate(drives.items()):
        folder, bag, strip = in_each_form([sweep for sweep, _ in drive], out / str(number))
        counts = ", ".join(str(len(found)) for found in (folder, bag, strip))
        rows.append([name, counts, agreement(folder, bag), agreement(folder, strip)])
    print(markdown_table(["drive", "lines", "bag within 5 cm", "strip within 5 cm"], rows), "\n")

    for index, path in enumerate(kitti.names):
        write_bin(out / f"unposed/velodyne/{index:06d}.bin", hrnet_maps.read_sweeps(path)[0])
    real = {"04": kitti.path, "04 without poses": out / "unposed", "09": data / "semantickitti/09"}
    for name, folder in real.items():
        print(f"KITTI {name}: {describe(mapped(folder, out / name))}")


if __name__ == "__main__":
    main()
