"""Traces sweep files into GeoJSON, pictures, animations and a map in the world frame."""

import dataclasses
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from tqdm import tqdm

from drivecore import bad_files, storage
from drivecore.accounts import Account
from drivecore.arrays import FloatArray
from drivecore.configs import Whole
from drivecore.errors import InputError, UserError
from drivecore.formats.lidar.geojson import require_replaceable, write_boundaries
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.prefetching import prefetched
from drivecore.sweep import Sweep
from hrnet_maps import heading
from hrnet_maps.mapping.accumulation import accumulated
from hrnet_maps.mapping.drives import Drive, FolderDrive, SurveyDrive, find_drives
from hrnet_maps.metrics import match_lines
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

if TYPE_CHECKING:
    from hrnet_maps.mapping.files import MapFiles

_Item = TypeVar("_Item")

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
    """Traces every sweep at `data` as a stream, and returns the errors of what was bad.

    Args:
        tracer: The model.
        data: A sweep, a bag, a survey strip or a folder.
        out: The folder for the results; None to write nothing.
        config: What to read and to draw.
        keep: Is given each result.

    Raises:
        InputError: If no sweep could be traced.
    """
    config = config or PredictConfig()
    if out is None and (config.drive.join or config.drive.crs):
        raise UserError("a joined map is written to a file, so `out` must name a folder")
    job = _Job(tracer, None if out is None else Path(out), config, keep)
    view_m = tracer.image.ahead_m, tracer.image.side_m
    job.run(find_drives(data, config.sweeps, config.drive, view_m, job.account))
    if not job.sweeps:
        raise bad_files.nothing_usable(data, job.errors)
    where = f"; see {out}" if out else ""
    log.info("Traced %d boundaries in %d sweeps%s.", job.boundaries, job.sweeps, where)
    job.account.log()
    return job.errors


class _Traced(NamedTuple):
    """A sweep as it was read, as it was traced after any accumulating, and the result."""

    raw: Sweep
    sweep: Sweep
    tracing: Tracing


@dataclasses.dataclass
class _Job:
    """Traces drives, and keeps count. Reading, tracing and mapping run side by side."""

    tracer: Tracer
    folder: Path | None
    config: PredictConfig
    keep: Callable[[Tracing], None]
    account: Account = dataclasses.field(default_factory=Account)
    errors: list[InputError] = dataclasses.field(default_factory=list)
    sweeps: int = 0
    boundaries: int = 0

    def run(self, found: Sequence[Drive | InputError]) -> None:
        """Claims the files of all drives, and then does one after another."""
        self.errors += [error for error in found if isinstance(error, InputError)]
        drives = {n: drive for n, drive in enumerate(found, 1) if isinstance(drive, Drive)}
        maps = {}
        if self.folder is not None:
            folders = (drive for drive in drives.values() if isinstance(drive, FolderDrive))
            names = [name for drive in folders for name in drive.names.values()]
            _claim(self.folder, names, self.config.drawing)
        if self.folder is not None and self.config.drive.wants_map:
            from hrnet_maps.mapping.files import MapFiles  # Slow to import.

            for number, drive in drives.items():
                stem = self.folder / ("map" if len(found) == 1 else f"map_{number}")
                maps[number] = MapFiles(stem, drive, self.config.drive.crs, self.config.edges)
        for number, drive in drives.items():
            self._do(drive, maps.get(number))

    def _do(self, drive: Drive, files: "MapFiles | None") -> None:
        mapper, before = None, self.sweeps
        if files or isinstance(drive, SurveyDrive):
            from hrnet_maps.mapping.mapper import Mapper

            mapper = Mapper(self.tracer)
        if mapper and isinstance(drive, SurveyDrive):
            for tile in self._good(drive, prefetched(drive.readings(self.account), 1)):
                if tracing := mapper.add_tile(tile.sweep):
                    self._count(tile.sweep, tracing if self.config.edges else tracing.painted)
        else:
            for traced in self._good(drive, prefetched(self._traced(drive, self.account))):
                if self._write(drive, traced) and mapper:
                    mapper.add(traced.raw)
        if files and mapper and self.sweeps > before:
            trajectory = drive.positions if isinstance(drive, SurveyDrive) else None
            files.write(mapper.finish(trajectory), mapper.backdrop)

    def _good(self, drive: Drive, items: Iterable[_Item | InputError]) -> Iterator[_Item]:
        """Shows progress, and keeps the errors."""
        for item in tqdm(items, total=drive.count, unit="sweep", disable=None, leave=False):
            if isinstance(item, InputError):
                self._refuse(item)
            else:
                yield item

    def _traced(self, drive: Drive, account: Account) -> Iterator[_Traced | InputError]:
        paths = list(drive.names) if isinstance(drive, FolderDrive) else []
        turned = heading.turned_sweeps(self.tracer, paths, self.config.sweeps)
        if len(turned) == len(paths) > 1:
            yield InputError(drive.path, f"each sweep {turned[paths[0]]}")
            return
        readings = prefetched(drive.readings(account))
        for item in accumulated(readings, self.config.drive.accumulate, self.tracer.image):
            if isinstance(item, InputError):
                yield item
                continue
            (raw, source), sweep = item
            try:
                if cause := turned.get(Path(source)):
                    raise InputError(source, cause)
                yield _Traced(raw, sweep, self.tracer.trace(sweep, self.config.edges))
            except InputError as error:
                yield InputError(source, error.cause)

    def _write(self, drive: Drive, traced: _Traced) -> bool:
        """Writes and counts a sweep's results, and says whether that was allowed."""
        (raw, sweep, tracing), drawing = traced, self.config.drawing
        if self.folder is not None:
            try:
                _write(self.folder, sweep.sweep_id, sweep, tracing, drawing.shows(self.sweeps))
            except InputError as error:
                self._refuse(error)
                return False
            if not self.sweeps:
                again = (one for one in self._traced(drive, Account()) if isinstance(one, _Traced))
                sequence = ((one.sweep, one.tracing) for one in again) if drive.count > 1 else None
                _animate(self.folder, sweep, tracing, drawing.animate, sequence)
        self._count(raw, tracing)
        return True

    def _count(self, sweep: Sweep, tracing: Tracing) -> None:
        self.keep(dataclasses.replace(tracing, sweep_id=sweep.sweep_id))
        self.sweeps += 1
        self.boundaries += len(tracing.boundaries)
        sweep.count_into(self.account)

    def _refuse(self, error: InputError) -> None:
        self.errors.append(error)
        self.account.count("bad_sweeps")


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
    folder, picture = Path(out), Path(out, "simulated.png")
    _claim(folder, ["simulated"], Drawing(animate=True))
    for index in range(len(sweeps)):
        sweep, truth = sweeps[index]
        if len(truth) >= _DEMO_BOUNDARIES:
            break
    tracing = tracer.trace(sweep, edges)
    _write(folder, "simulated", sweep, tracing, True, truth.with_edges()[0] if edges else truth)
    _animate(folder, sweep, tracing, True)
    found = _matches(tracing.painted.boundaries, truth, "painted lines")
    if edges and truth.edges is not None:
        found += f", and {_matches(tracing.edges.boundaries, truth.edges, 'road edges')}"
    log.info("Matched %s, in a simulated sweep; see %s and tracing.gif.", found, picture)


def _matches(traced: Sequence[FloatArray], truth: Sequence[FloatArray], name: str) -> str:
    matched = len(match_lines(traced, truth))
    return f"{matched} of {len(truth)} {name} with {len(traced) - matched} extra"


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
    sequence: Iterator[tuple[Sweep, Tracing]] | None = None,
) -> None:
    """Deletes an earlier run's animations, and makes new ones if they are wanted."""
    for name in _ANIMATIONS:
        storage.discard(folder / name)
    if not wanted:
        return
    from hrnet_maps.plots import animations

    animations.write_tracing_gif(folder / "tracing.gif", sweep, tracing)
    if sequence is not None:
        animations.write_sequence_gif(folder / "sequence.gif", sequence)
