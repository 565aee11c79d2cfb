"""The time and memory of `hrnet predict --join`, on a drive and on one ten times as long.

    python benchmarks/hrnet_map_speed.py $DRIVE_DATA [--sweeps=200] [--forms folder bag strip]

The drive is KITTI 04's ten sweeps of 123,000 points, over and over along a straight road, at 10 Hz
and 47 km/h. The strip has every tenth sweep. Times are the whole command's, start-up included.
"""

import argparse
import dataclasses
import tempfile
from pathlib import Path

from measure import run_command

from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep
from drivecore.tables import markdown_table
from tests.lidar.bags import write_bag, write_strip
from tests.lidar.roads import pose, write_kitti_poses

_STEP_M, _RATE_HZ = 1.31, 10


def write_drive(form: str, paths: list[Path], count: int, root: Path) -> list[str]:
    """Writes a drive, and returns the flags that name it."""
    real, poses = list(map(read_sweep, paths)), [pose(_STEP_M * index) for index in range(count)]
    sweeps = [
        dataclasses.replace(real[index % len(real)], world_from_sensor=where)
        for index, where in enumerate(poses)
    ]
    if form == "bag":
        return [f"--data={write_bag(root / 'drive.bag', sweeps)}", "--join"]
    if form == "strip":
        return [f"--data={root}/a.las", f"--poses={write_strip(root / 'a.las', sweeps[::10])}"]
    for index in range(count):
        (root / f"{index:06d}.bin").symlink_to(paths[index % len(paths)].resolve())
    return [f"--data={root}", f"--poses={write_kitti_poses(root / 'poses.txt', poses)}"]


def measured(form: str, paths: list[Path], count: int) -> tuple[float, float]:
    """Returns the seconds and the peak megabytes of mapping a drive."""
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as out:
        flags = write_drive(form, paths, count, Path(data))
        return run_command("hrnet", "predict", *flags, f"--out={out}", "--pictures=0")


def main() -> None:
    """Prints a table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("--sweeps", type=int, default=200)
    parser.add_argument("--forms", nargs="+", default=["folder", "bag", "strip"])
    arguments = parser.parse_args()
    paths, rows = find_sweeps(arguments.drive_data / "sweeps/kitti"), []
    measured("folder", paths, 2)  # Compiles what has not been.
    for form in arguments.forms:
        for count in (arguments.sweeps, 10 * arguments.sweeps):
            seconds, peak_mb = measured(form, paths, count)
            figures = f"{seconds:.1f}", f"{count / _RATE_HZ / seconds:.1f}", f"{peak_mb:.0f}"
            rows.append([form, f"{count / _RATE_HZ:g}", *figures])
    print(markdown_table(["form", "drive, s", "mapping, s", "times real time", "peak, MB"], rows))


if __name__ == "__main__":
    main()
