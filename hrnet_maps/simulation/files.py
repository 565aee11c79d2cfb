"""Writes simulated sweeps in KITTI's layout, with the labels that `hrnet train` reads."""

import dataclasses
import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tqdm

from drivecore import configs, storage
from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.lidar.geojson import write_boundaries
from drivecore.sweep import Sweep
from hrnet_maps.simulation import SimulationConfig, simulate
from hrnet_maps.simulation.drive import simulate_drive

_RECORD = ".simulation.json"
_FORMAT_VERSION = 1
_STREAM = 104  # Apart from the sweeps that training, validation and evaluation draw.

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class SweepSet:
    """A set of simulated sweeps.

    Attributes:
        sweeps: How many.
        seed: Sets with different seeds share no road.
        drive: Consecutive sweeps of one road with poses, instead of a new road for each.
        simulation: What roads and sensors are drawn from.
    """

    sweeps: configs.Count = 100
    seed: configs.Whole = 0
    drive: bool = False
    simulation: SimulationConfig = dataclasses.field(default_factory=SimulationConfig)

    def __iter__(self) -> Iterator[tuple[Sweep, list[FloatArray]]]:
        if self.drive:
            random = np.random.default_rng([_STREAM, self.seed])
            return simulate_drive(random, self.sweeps, self.simulation)
        seeds = ([_STREAM, self.seed, index + 1] for index in range(self.sweeps))
        return (simulate(np.random.default_rng(seed), self.simulation) for seed in seeds)


def write_sweeps(sweep_set: SweepSet, out: str | os.PathLike[str]) -> list[Path]:
    """Fills a folder with `<number>.bin` and `<number>.geojson`, and `poses.txt` for a drive.

    Files that exist are left alone, so the same call again finishes an interrupted one. Unless it
    is a drive, a set may also grow.

    Returns:
        The sweeps' files.

    Raises:
        InputError: If the folder holds anything else.
    """
    folder, paths, poses = Path(out), [], []
    with storage.sole_writer(folder):
        _claim(folder, sweep_set)
        made = tqdm.tqdm(sweep_set, total=sweep_set.sweeps, unit="sweep", disable=None)
        for index, (sweep, boundaries) in enumerate(made):
            paths.append(path := folder / f"{index:06d}.bin")
            if not (label := path.with_suffix(".geojson")).exists():
                write_boundaries(label, boundaries, author="simulator")
            if not path.exists():
                with storage.writing(path) as file:
                    file.write(np.column_stack([sweep.xyz, sweep.intensity]).astype("<f4").data)
            if sweep.world_from_sensor is not None:
                poses.append(" ".join(f"{value:.9f}" for value in sweep.world_from_sensor[:3].flat))
        if poses and not (folder / "poses.txt").exists():
            storage.write_text(folder / "poses.txt", "\n".join(poses) + "\n")
    _log.info("%d labelled sweeps are in %s", len(paths), folder)
    return paths


def _claim(folder: Path, sweep_set: SweepSet) -> None:
    """Records the set, unless the folder belongs to another."""
    wanted = configs.flatten(configs.to_dict(sweep_set))
    if not sweep_set.drive:
        del wanted["sweeps"]
    if (folder / _RECORD).exists():
        found = storage.read_versioned(folder / _RECORD, _FORMAT_VERSION)
        for name, value in sorted(wanted.items()):
            if found.get(name) != value:
                cause = f"was simulated with {name}={found.get(name)}, not {value}"
                raise InputError(folder, f"{cause}; choose another folder")
    elif any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(folder, "is not empty; choose another folder")
    storage.write_json(folder / _RECORD, {"format_version": _FORMAT_VERSION, **wanted})
