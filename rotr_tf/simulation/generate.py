"""Writes a set of simulated scenes, in parallel and resumably."""

import dataclasses
import functools
import json
import logging
import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent import futures

import tqdm
from upath import UPath

from drivecore import storage
from drivecore.errors import InputError, UserError
from drivecore.formats import native
from rotr_tf.simulation import sumo
from rotr_tf.simulation.config import SimulationConfig
from rotr_tf.simulation.scenes import simulate_scene

_RECORD = ".simulation.json"
_FORMAT_VERSION = 1
_COMPRESSION_LEVEL = 15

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
        UserError: If SUMO is missing, or the folder holds other scenes.
    """
    if workers < 1:
        raise UserError(f"workers must be at least 1, not {workers}")
    sumo.find_program("sumo")
    folder, size = UPath(out), config.scenes_per_file
    batches = [range(i, min(i + size, config.scenes)) for i in range(0, config.scenes, size)]
    with storage.sole_writer(folder):
        _claim(folder, config)
        missing = [batch for batch in batches if not _is_written(folder, batch)]
        done = config.scenes - sum(map(len, missing))
        with tqdm.tqdm(total=config.scenes, initial=done, unit="scene", disable=None) as bar:
            for count in _write_batches(config, folder, missing, workers):
                bar.update(count)
    _log.info("%d scenes are in %s (%d were there already)", config.scenes, folder, done)
    return [_path(folder, batch) for batch in batches]


def _claim(folder: UPath, config: SimulationConfig) -> None:
    """Records the configuration, unless the folder belongs to another."""
    wanted = json.loads(json.dumps(dataclasses.asdict(config)))
    if (folder / _RECORD).exists():
        found = storage.read_versioned(folder / _RECORD, _FORMAT_VERSION)
        for name, value in wanted.items():
            earlier = found.get(name)
            grows = name == "scenes" and isinstance(earlier, int) and value > earlier
            if value != earlier and not grows:
                cause = f"was simulated with {name}={earlier}, not {value}"
                raise InputError(folder, f"{cause}; choose another folder")
    elif any(folder.glob(f"*{native.SUFFIX}")):
        raise InputError(folder, "already holds other scenes; choose another folder")
    storage.write_json(folder / _RECORD, {"format_version": _FORMAT_VERSION, **wanted})


def _path(folder: UPath, batch: range) -> UPath:
    return folder / f"{batch.start:06d}{native.SUFFIX}"


def _is_written(folder: UPath, batch: range) -> bool:
    """The last file of a smaller set exists, but is short."""
    path = _path(folder, batch)
    return path.exists() and len(native.read_scenes(path)) == len(batch)


def _write_batches(
    config: SimulationConfig, folder: UPath, batches: Sequence[range], workers: int
) -> Iterator[int]:
    """Yields the number of scenes in each file as it is finished."""
    write = functools.partial(_write_batch, config, folder)
    if workers == 1 or len(batches) < 2:
        yield from map(write, batches)
        return
    # Forking is unsafe once the caller has started threads, as TensorFlow does.
    with futures.ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(write, batches)


def _write_batch(config: SimulationConfig, folder: UPath, batch: range) -> int:
    scenes = [simulate_scene(config, index) for index in batch]
    native.write_scenes(_path(folder, batch), scenes, level=_COMPRESSION_LEVEL)
    return len(scenes)
