"""Traces sweep files into GeoJSON, pictures, animations and a map in the world frame."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from drivecore import bad_files, images
from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.common.crs import Georeference
from drivecore.formats.lidar.geojson import write_boundaries
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.formats.lidar.sweeps import find_sweeps, sweep_ids
from drivecore.sweep import Sweep
from hrnet_maps.datasets import labelled
from hrnet_maps.mapping.accumulation import Drive, drives_of
from hrnet_maps.mapping.joining import MapJoiner
from hrnet_maps.plots import animations
from hrnet_maps.plots.sweeps import sweep_picture
from hrnet_maps.plots.world import world_figure
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

_DEMO_BOUNDARIES = 4
_DEMO_CANDIDATES = 100

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class PredictConfig:
    """What to read and to write.

    Attributes:
        sweeps: How to read the files.
        drive: What to do with their poses.
        pictures: For how many sweeps to draw one; None for all.
        animate: Whether to write `tracing.gif` of the first sweep, and `sequence.gif` of its drive.
    """

    sweeps: SweepOptions = dataclasses.field(default_factory=SweepOptions)
    drive: DriveOptions = dataclasses.field(default_factory=DriveOptions)
    pictures: int | None = None
    animate: bool = False


def predict_files(
    tracer: Tracer,
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    config: PredictConfig | None = None,
) -> list[InputError]:
    """Traces every sweep at `data`, one at a time, and returns the errors of bad files.

    Raises:
        InputError: If no sweep could be traced.
    """
    config, folder, paths = config or PredictConfig(), Path(out), find_sweeps(data)
    names = dict(zip(paths, sweep_ids(paths), strict=True))
    errors: list[InputError] = []
    drives = _drives(paths, config, errors)
    place = Georeference(config.drive.crs) if config.drive.crs else None
    for drive in drives.values():
        if place and drive.poses is not None:
            place.check(drive.poses[:, :2, 3])
    for path, name in names.items():
        if config.drive.wants_map and name in drives:
            raise InputError(path, f"would share {name}.geojson with the map; rename it")

    counts: list[int] = []
    for map_name, drive in drives.items():
        earlier = len(counts)
        joiner = MapJoiner(tracer.image) if config.drive.wants_map else None
        for path, sweep, tracing in _trace_drive(tracer, drive, errors):
            pictured = config.pictures is None or len(counts) < config.pictures
            try:
                _write(folder, names[path], sweep, tracing, pictured=pictured)
            except InputError as error:
                errors.append(error)
                continue
            if config.animate and not counts:
                _animate(tracer, drive, folder, sweep, tracing)
            if joiner:
                joiner.add(sweep, tracing.boundaries, tracing.confidences)
            counts.append(len(tracing.boundaries))
        if joiner and drive.poses is not None and len(counts) > earlier:
            lane_map = joiner.result()
            lane_map.write(folder / f"{map_name}.geojson", place)
            figure = world_figure(lane_map.boundaries, drive.poses)
            images.save_png(figure, folder / f"{map_name}.png")
            log.info("Joined %d boundaries in %s.geojson.", len(lane_map.boundaries), map_name)
    if not counts:
        raise bad_files.nothing_usable(data, errors)
    log.info("Traced %d boundaries in %d sweeps; see %s.", sum(counts), len(counts), folder)
    return errors


def predict_simulated(tracer: Tracer, out: str | os.PathLike[str], seed: int = 0) -> None:
    """Traces and animates a simulated sweep: the seed's first with four or more boundaries."""
    sweeps, folder = labelled.unseen_sweeps(_DEMO_CANDIDATES, seed), Path(out)
    for index in range(len(sweeps)):
        sweep, truth = sweeps[index]
        if len(truth) >= _DEMO_BOUNDARIES:
            break
    tracing = tracer.trace(sweep)
    _write(folder, "simulated", sweep, tracing, truth=truth)
    animations.write_tracing_gif(folder / "tracing.gif", sweep, tracing)
    message = "Traced %d boundaries in a simulated sweep that has %d; see %s and tracing.gif."
    log.info(message, len(tracing.boundaries), len(truth), folder / "simulated.png")


def _drives(
    paths: Sequence[Path], config: PredictConfig, errors: list[InputError]
) -> dict[str, Drive]:
    """Returns the drives by the names of their maps. One with bad poses is left out."""
    folders = [list(group) for _, group in itertools.groupby(paths, lambda path: path.parent)]
    groups = [list(paths)] if config.drive.poses else folders
    drives = {}
    for number, group in enumerate(groups, 1):
        try:
            (drive,) = drives_of(group, config.sweeps, config.drive)
            drives["map" if len(groups) == 1 else f"map_{number}"] = drive
        except InputError as error:
            errors.append(error)
    return drives


def _trace_drive(
    tracer: Tracer, drive: Drive, errors: list[InputError]
) -> Iterator[tuple[Path, Sweep, Tracing]]:
    for index, path in enumerate(tqdm(drive.paths, unit="sweep", disable=None, leave=False)):
        try:
            sweep = drive.read(index)
            yield path, sweep, tracer.trace(sweep)
        except InputError as error:
            errors.append(InputError(path, error.cause))


def _write(
    folder: Path,
    name: str,
    sweep: Sweep,
    tracing: Tracing,
    *,
    pictured: bool = True,
    truth: Sequence[FloatArray] | None = None,
) -> None:
    lines, picture = folder / f"{name}.geojson", folder / f"{name}.png"
    # Our pictures always have their GeoJSON beside them. This could be a camera's.
    if picture.exists() and not lines.exists():
        raise InputError(picture, "was not written by `hrnet predict`; move it or write elsewhere")
    write_boundaries(lines, tracing.boundaries, tracing.confidences)
    if pictured:
        images.save_png(sweep_picture(sweep, tracing, truth), picture)


def _animate(tracer: Tracer, drive: Drive, folder: Path, sweep: Sweep, tracing: Tracing) -> None:
    animations.write_tracing_gif(folder / "tracing.gif", sweep, tracing)
    if len(drive.paths) > 1:
        traced = ((one, result) for _, one, result in _trace_drive(tracer, drive, []))
        animations.write_sequence_gif(folder / "sequence.gif", traced)
