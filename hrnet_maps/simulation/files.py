"""Writes simulated sweeps in KITTI's layout, with the labels that `hrnet train` reads."""

import dataclasses
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
import tqdm

from drivecore import configs, simulated_sets, storage
from drivecore.arrays import FloatArray
from drivecore.formats.lidar.geojson import write_labels
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.config import Setting
from hrnet_maps.simulation import SimulationConfig, simulate, traffic
from hrnet_maps.simulation.drive import draw_drive, simulate_drive

_STREAM = 104  # Apart from the sweeps that training, validation and evaluation draw.
_BEFORE_SETTINGS = {"simulation.setting": "anywhere"}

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

    def __iter__(self) -> Iterator[tuple[Sweep, Labels]]:
        if self.drive:
            random = np.random.default_rng([_STREAM, self.seed])
            return simulate_drive(random, self.sweeps, self.simulation)
        seeds = ([_STREAM, self.seed, index + 1] for index in range(self.sweeps))
        return (simulate(np.random.default_rng(seed), self.simulation) for seed in seeds)

    def tracks(self, path: FloatArray) -> list[FloatArray]:
        """Returns later traffic on a drive's road, beside its [point, xy] path."""
        random = np.random.default_rng([_STREAM, self.seed])
        road = draw_drive(random, self.sweeps, self.simulation).road
        return traffic.simulate_tracks(random, road, path)


def write_sweeps(sweep_set: SweepSet, out: str | os.PathLike[str]) -> list[Path]:
    """Fills a folder with `<number>.bin` and `<number>.geojson`.

    A drive also gets `poses.txt`, and if its lanes are long enough for traffic, `tracks.csv`.
    Files that exist are left alone, so the same call again finishes an interrupted one. Unless it
    is a drive, a set may also grow.

    Returns:
        The sweeps' files.

    Raises:
        InputError: If the folder holds anything else.
    """
    folder, paths, poses = Path(out), [], []
    with storage.sole_writer(folder):
        simulated_sets.claim(folder, _settings(sweep_set), defaults=_BEFORE_SETTINGS)
        made = tqdm.tqdm(sweep_set, total=sweep_set.sweeps, unit="sweep", disable=None)
        for index, (sweep, boundaries) in enumerate(made):
            paths.append(path := folder / f"{index:06d}.bin")
            if not (label := path.with_suffix(".geojson")).exists():
                write_labels(label, boundaries, "simulator")
            if not path.exists():
                with storage.writing(path) as file:
                    file.write(np.column_stack([sweep.xyz, sweep.intensity]).astype("<f4").data)
            if sweep.world_from_sensor is not None:
                poses.append(sweep.world_from_sensor[:3].ravel())
        if poses and not (folder / "poses.txt").exists():
            rows = (" ".join(f"{value:.9f}" for value in pose) + "\n" for pose in poses)
            storage.write_text(folder / "poses.txt", "".join(rows))
        tracks = sweep_set.tracks(np.array(poses)[:, [3, 7]]) if poses else []
        if tracks and not (folder / "tracks.csv").exists():
            storage.write_text(folder / "tracks.csv", traffic.as_csv(tracks))
    _log.info("%d labelled sweeps are in %s", len(paths), folder)
    return paths


def setting_of(folder: str | os.PathLike[str]) -> Setting:
    """Returns the setting in which a folder's sweeps were simulated, or else the default."""
    if not (record := Path(folder, simulated_sets.RECORD)).exists():
        return SimulationConfig().setting
    found = _BEFORE_SETTINGS | storage.read_versioned(record, simulated_sets.FORMAT_VERSION)
    return cast(Setting, found["simulation.setting"])


def _settings(sweep_set: SweepSet) -> dict[str, Any]:
    """Returns what must stay the same in one folder. Only a drive cannot grow."""
    spelled = dataclasses.replace(sweep_set, simulation=sweep_set.simulation.spelled_out())
    settings = configs.flatten(configs.to_dict(spelled))
    if not sweep_set.drive:
        del settings["sweeps"]
    return settings
