"""Traces sweep files into GeoJSON, pictures, animations and a map in the world frame."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from drivecore import bad_files, storage
from drivecore.accounts import Account
from drivecore.arrays import FloatArray
from drivecore.configs import Whole
from drivecore.errors import InputError, UserError
from drivecore.formats.lidar.geojson import require_replaceable, write_boundaries
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.formats.lidar.sweeps import find_sweeps, sweep_ids
from drivecore.sweep import Sweep
from hrnet_maps import heading
from hrnet_maps.mapping.accumulation import Drive, drives_of
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

_ANIMATIONS = ("tracing.gif", "sequence.gif")
_DEMO_BOUNDARIES = 4
_DEMO_CANDIDATES = 100

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Drawing:
    """What to draw.

    Attributes:
        pictures: For how many sweeps to draw one; None for all.
        animate: Whether to write `tracing.gif` of the first sweep, and `sequence.gif` of its drive.
    """

    pictures: Whole | None = None
    animate: bool = False

    def shows(self, sweep: int) -> bool:
        """Says whether the sweep of this number, from 0, gets a picture."""
        return self.pictures is None or sweep < self.pictures


@dataclasses.dataclass(frozen=True)
class PredictConfig:
    """How to read the files, what to do with their poses, what to draw, and whether edges too."""

    sweeps: SweepOptions = dataclasses.field(default_factory=SweepOptions)
    drive: DriveOptions = dataclasses.field(default_factory=DriveOptions)
    drawing: Drawing = Drawing()
    edges: bool = False


def predict_files(
    tracer: Tracer,
    data: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    config: PredictConfig | None = None,
    keep: Callable[[Tracing], None] = lambda _: None,
) -> list[InputError]:
    """Traces every sweep at `data`, one at a time, and returns the errors of bad files.

    Args:
        tracer: The model.
        data: A sweep or a folder.
        out: The folder for the results; None to write nothing.
        config: What to read and to draw.
        keep: Is given each result.

    Raises:
        InputError: If no sweep could be traced.
    """
    config, paths = config or PredictConfig(), find_sweeps(data, account := Account())
    folder = None if out is None else Path(out)
    if folder is None and (config.drive.join or config.drive.crs):
        raise UserError("a joined map is written to a file, so `out` must name a folder")
    names = dict(zip(paths, sweep_ids(paths), strict=True))
    errors: list[InputError] = []
    drives = _drives(paths, config, tracer, errors)
    maps = None
    if folder is not None:
        _claim(folder, list(names.values()), config.drawing)
    if folder is not None and config.drive.wants_map:
        from hrnet_maps.mapping.files import MapFiles  # Slow to import.

        maps = MapFiles(folder, drives, names, config.drive.crs, tracer.image)

    counts: list[int] = []
    for map_name, drive in drives.items():
        turned = heading.turned_sweeps(tracer, drive.paths, config.sweeps)
        if len(turned) == len(drive.paths) > 1:
            errors.append(InputError(drive.paths[0].parent, f"each sweep {turned[drive.paths[0]]}"))
            continue
        for path, sweep, tracing in _trace_drive(tracer, drive, config.edges, errors):
            if path in turned:
                errors.append(InputError(path, turned[path]))
                continue
            if folder is not None:
                try:
                    _write(folder, names[path], sweep, tracing, config.drawing.shows(len(counts)))
                except InputError as error:
                    errors.append(error)
                    continue
                if not counts:
                    sequence = _trace_drive(tracer, drive, config.edges, [])
                    more = sequence if len(drive.paths) > 1 else None
                    _animate(folder, sweep, tracing, config.drawing.animate, more)
            if maps:
                maps.add(sweep, tracing)
            keep(dataclasses.replace(tracing, sweep_id=names[path]))
            counts.append(len(tracing.boundaries))
            sweep.count_into(account)
        if maps:
            maps.finish(map_name)
    if not counts:
        raise bad_files.nothing_usable(data, errors)
    where = f"; see {folder}" if folder else ""
    log.info("Traced %d boundaries in %d sweeps%s.", sum(counts), len(counts), where)
    account.count("bad_sweeps", len(paths) - len(counts))
    account.log()
    return errors


def predict_sweep(
    tracer: Tracer,
    sweep: Sweep,
    out: str | os.PathLike[str] | None,
    drawing: Drawing,
    read_with: SweepOptions | None = None,
    edges: bool = False,
) -> Tracing:
    """Traces one sweep, and writes its results into the folder `out` unless that is None.

    With the options that it was `read_with`, a sweep that is turned by 90 degrees is refused.
    """
    if out is not None:
        _claim(Path(out), [Path(sweep.sweep_id).name], drawing)
    tracing = tracer.trace(sweep, edges)
    if read_with is not None:
        heading.require_ahead(tracer, sweep, tracing.painted, read_with)
    if out is not None:
        _write(Path(out), Path(sweep.sweep_id).name, sweep, tracing, drawing.shows(0))
        _animate(Path(out), sweep, tracing, drawing.animate)
    return tracing


def predict_simulated(
    tracer: Tracer, out: str | os.PathLike[str], seed: int = 0, edges: bool = False
) -> None:
    """Traces and animates a simulated sweep: the seed's first with four or more boundaries."""
    from hrnet_maps.datasets import labelled  # The simulator is slow to import.

    sweeps = labelled.unseen_sweeps(_DEMO_CANDIDATES, seed, setting=tracer.setting)
    folder = Path(out)
    _claim(folder, ["simulated"], Drawing(animate=True))
    for index in range(len(sweeps)):
        sweep, truth = sweeps[index]
        if len(truth) >= _DEMO_BOUNDARIES:
            break
    tracing = tracer.trace(sweep, edges)
    _write(folder, "simulated", sweep, tracing, True, truth)
    _animate(folder, sweep, tracing, True)
    message = "Traced %d boundaries in a simulated sweep that has %d; see %s and tracing.gif."
    log.info(message, len(tracing.boundaries), len(truth), folder / "simulated.png")


def _drives(
    paths: Sequence[Path], config: PredictConfig, tracer: Tracer, errors: list[InputError]
) -> dict[str, Drive]:
    """Returns the drives by the names of their maps. One with bad poses is left out."""
    folders = [list(group) for _, group in itertools.groupby(paths, lambda path: path.parent)]
    groups = [list(paths)] if config.drive.poses else folders
    drives = {}
    for number, group in enumerate(groups, 1):
        try:
            (drive,) = drives_of(group, config.sweeps, config.drive, tracer.image)
            drives["map" if len(groups) == 1 else f"map_{number}"] = drive
        except InputError as error:
            errors.append(error)
    return drives


def _trace_drive(
    tracer: Tracer, drive: Drive, edges: bool, errors: list[InputError]
) -> Iterator[tuple[Path, Sweep, Tracing]]:
    for index, path in enumerate(tqdm(drive.paths, unit="sweep", disable=None, leave=False)):
        try:
            sweep = drive.read(index)
            yield path, sweep, tracer.trace(sweep, edges)
        except InputError as error:
            errors.append(InputError(path, error.cause))


def _claim(folder: Path, names: Sequence[str], drawing: Drawing) -> None:
    """Refuses a run that would replace others' files. Labels cost only their own sweeps."""
    pictures = [f"{name}.png" for name in names[: drawing.pictures]]
    storage.claim(folder, [*pictures, *(_ANIMATIONS if drawing.animate else ())])
    for below in {(folder / name).parent for name in names} - {folder}:
        storage.claim(below)
    if len(names) == 1:
        require_replaceable(folder / f"{names[0]}.geojson")


def _write(
    folder: Path,
    name: str,
    sweep: Sweep,
    tracing: Tracing,
    pictured: bool,
    truth: Sequence[FloatArray] | None = None,
) -> None:
    lines, picture = folder / f"{name}.geojson", folder / f"{name}.png"
    write_boundaries(
        lines, tracing.boundaries, tracing.confidences, types=tracing.types, seen=tracing.seen
    )
    if pictured:
        from drivecore import images  # Matplotlib is slow to import.
        from hrnet_maps.plots.sweeps import sweep_picture

        images.save_png(sweep_picture(sweep, tracing, truth), picture)
    else:
        storage.discard(picture)


def _animate(
    folder: Path,
    sweep: Sweep,
    tracing: Tracing,
    wanted: bool,
    sequence: Iterator[tuple[Path, Sweep, Tracing]] | None = None,
) -> None:
    """Deletes an earlier run's animations, and makes new ones if they are wanted."""
    for name in _ANIMATIONS:
        storage.discard(folder / name)
    if not wanted:
        return
    from hrnet_maps.plots import animations

    animations.write_tracing_gif(folder / "tracing.gif", sweep, tracing)
    if sequence is not None:
        traced = ((one, result) for _, one, result in sequence)
        animations.write_sequence_gif(folder / "sequence.gif", traced)
