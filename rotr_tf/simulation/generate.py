"""Writes a set of simulated scenes, in parallel and resumably."""

import dataclasses
import functools
import logging

import tqdm
from upath import UPath

from drivecore import configs, parallel, simulated_sets, storage
from drivecore.errors import UserError
from drivecore.formats.tracks import native
from rotr_tf.simulation.config import KINDS, SimulationConfig
from rotr_tf.simulation.layouts import ROADS
from rotr_tf.simulation.scenes import simulate_scene

_COMPRESSION_LEVEL = 9

_log = logging.getLogger(__name__)


def simulate(config: SimulationConfig, out: storage.PathLike, *, workers: int = 1) -> list[UPath]:
    """Fills a folder with `*.scenes` files. The same call again makes only those that are missing.

    Args:
        config: What to simulate. On a later call only `scenes` may differ, by growing.
        out: The folder.
        workers: Processes to use. The result does not depend on it.

    Returns:
        All the files of the set.

    Raises:
        UserError: If the folder holds other scenes.
    """
    if workers < 1:
        raise UserError(f"workers must be at least 1, not {workers}")
    folder, size = UPath(out), config.scenes_per_file
    batches = [range(i, min(i + size, config.scenes)) for i in range(0, config.scenes, size)]
    with storage.sole_writer(folder):
        config = _as_begun(config, folder)
        simulated_sets.claim(
            folder, configs.to_dict(config), may_grow=["scenes"], clashing=f"*{native.SUFFIX}"
        )
        missing = [batch for batch in batches if not _is_written(folder, batch)]
        done = config.scenes - sum(map(len, missing))
        with tqdm.tqdm(total=config.scenes, initial=done, unit="scene", disable=None) as bar:
            write = functools.partial(_write_batch, config, folder)
            for count in parallel.process_map(write, missing, workers):
                bar.update(count)
    _log.info("%d scenes are in %s (%d were there already)", config.scenes, folder, done)
    return [_path(folder, batch) for batch in batches]


def _as_begun(config: SimulationConfig, folder: UPath) -> SimulationConfig:
    """A set that was begun when all kinds were roads goes on with those."""
    record = folder / simulated_sets.RECORD
    if config.kinds == tuple(KINDS) and record.exists():
        begun = storage.read_versioned(record, simulated_sets.FORMAT_VERSION)
        if begun.get("kinds") == list(ROADS):
            return dataclasses.replace(config, kinds=tuple(ROADS))
    return config


def _path(folder: UPath, batch: range) -> UPath:
    return folder / f"{batch.start:06d}{native.SUFFIX}"


def _is_written(folder: UPath, batch: range) -> bool:
    """The last file of a smaller set exists, but is short."""
    path = _path(folder, batch)
    return path.exists() and len(native.read_scenes(path)) == len(batch)


def _write_batch(config: SimulationConfig, folder: UPath, batch: range) -> int:
    scenes = [simulate_scene(config, index) for index in batch]
    native.write_scenes(_path(folder, batch), scenes, level=_COMPRESSION_LEVEL)
    return len(scenes)
