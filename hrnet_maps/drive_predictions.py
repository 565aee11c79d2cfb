"""Traces and maps the drives at a path. Reading, tracing and writing run side by side."""

import dataclasses
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tqdm import tqdm

from drivecore import bad_files
from drivecore.accounts import Account
from drivecore.arrays import FloatArray
from drivecore.errors import InputError, UserError
from drivecore.prefetching import prefetched
from drivecore.sweep import Sweep
from hrnet_maps import heading, predictions
from hrnet_maps.mapping.accumulation import accumulated
from hrnet_maps.mapping.drives import Drive, FolderDrive, Reading, SurveyDrive, find_drives
from hrnet_maps.predictions import PredictConfig
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

if TYPE_CHECKING:  # Mapping is slow to import, and single sweeps should not wait for it.
    from drivecore.lanemap import LaneMap
    from hrnet_maps.mapping.files import MapFiles
    from hrnet_maps.mapping.mapper import Mapper
    from hrnet_maps.mapping.views import Patch


log = logging.getLogger(__name__)


def predict_files(
    tracer: Tracer,
    data: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    config: PredictConfig | None = None,
    keep: Callable[[Tracing], None] = lambda _: None,
) -> list[InputError]:
    """Traces the sweeps at `data` as a stream, and returns the errors of what was bad.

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
    """One run, and its counts."""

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
            predictions.claim(self.folder, names, self.config.drawing)
        if self.folder is not None and self.config.drive.wants_map:
            from hrnet_maps.mapping.files import MapFiles

            for number, drive in drives.items():
                stem = self.folder / ("map" if len(found) == 1 else f"map_{number}")
                maps[number] = MapFiles(stem, drive, self.config.drive.crs, self.config.edges)
        for number, drive in drives.items():
            if isinstance(drive, SurveyDrive):
                self._map_survey(drive, maps.get(number))
            elif number in maps and self.config.drive.accumulate == 1:
                self._map(drive, maps[number])
            else:
                self._trace_each(drive, maps.get(number))

    def _trace_each(self, drive: Drive, files: "MapFiles | None") -> None:
        mapper = self._mapper() if files else None
        for raw, sweep, tracing in self._good(drive, self._traced(drive, self.account)):
            raw.count_into(self.account)
            self._deliver(drive, tracing, sweep)
            if mapper:
                mapper.add(raw)
        if files and mapper and mapper.has_begun:
            files.write(mapper.finish(), mapper.backdrop)

    def _map(self, drive: Drive, files: "MapFiles") -> None:
        """Traces only dense views, which takes half the time. Each sweep gets the map's lines."""
        mapper, poses = self._mapper(), {}
        for sweep, patch in self._good(drive, self._patches(drive, mapper)):
            sweep.count_into(self.account)
            poses[sweep.sweep_id] = sweep.pose
            mapper.add_patch(patch)
        if mapper.has_begun:
            files.write(lane_map := mapper.finish(), mapper.backdrop)
            self._deliver_from(lane_map, drive, poses)

    def _map_survey(self, drive: SurveyDrive, files: "MapFiles | None") -> None:
        mapper = self._mapper()
        for tile, _ in self._good(drive, drive.readings(self.account)):
            try:
                tracing = mapper.add_tile(tile)
            except InputError as error:
                self._refuse(InputError(f"{drive.path}, {tile.sweep_id}", error.cause))
                continue
            tile.count_into(self.account)
            if tracing:
                self._count(tracing if self.config.edges else tracing.painted)
        if files and mapper.has_begun:
            files.write(mapper.finish(drive.positions), mapper.backdrop)

    def _mapper(self) -> "Mapper":
        from hrnet_maps.mapping.mapper import Mapper

        return Mapper(self.tracer)

    def _readings(self, drive: Drive, account: Account) -> Iterator[Reading | InputError]:
        """Yields a drive's sweeps, but for those that are turned by 90 degrees."""
        paths = list(drive.names) if isinstance(drive, FolderDrive) else []
        turned = heading.turned_sweeps(self.tracer, paths, self.config.sweeps)
        if len(turned) == len(paths) > 1:
            yield InputError(drive.path, f"each sweep {turned[paths[0]]}")
            return
        for item in prefetched(drive.readings(account)):
            if isinstance(item, Reading) and (cause := turned.get(Path(item.source))):
                item = InputError(item.source, cause)
            yield item

    def _traced(self, drive: Drive, account: Account) -> Iterator[_Traced | InputError]:
        readings = self._readings(drive, account)
        for item in accumulated(readings, self.config.drive.accumulate, self.tracer.image):
            if isinstance(item, InputError):
                yield item
                continue
            (raw, source), sweep = item
            try:
                yield _Traced(raw, sweep, self.tracer.trace(sweep, self.config.edges))
            except InputError as error:
                yield InputError(source, error.cause)

    def _patches(
        self, drive: Drive, mapper: "Mapper"
    ) -> Iterator["tuple[Sweep, Patch | None] | InputError"]:
        for item in self._readings(drive, self.account):
            if isinstance(item, InputError):
                yield item
                continue
            try:
                yield item.sweep, mapper.patch_of(item.sweep)
            except InputError as error:
                yield InputError(item.source, error.cause)

    def _good[Item](self, drive: Drive, items: Iterable[Item | InputError]) -> Iterator[Item]:
        """Has a thread make the items, shows progress, and keeps the errors."""
        for item in tqdm(
            prefetched(items), total=drive.count, unit="sweep", disable=None, leave=False
        ):
            if isinstance(item, InputError):
                self._refuse(item)
            else:
                yield item

    def _deliver_from(
        self, lane_map: "LaneMap", drive: Drive, poses: dict[str, FloatArray]
    ) -> None:
        """Gives each sweep the lines in its view. Only those that are drawn are read again."""
        from hrnet_maps.mapping.excerpts import Excerpts

        excerpts = Excerpts(
            lane_map.lines if self.config.edges else lane_map.painted, self.tracer.image
        )
        again = (one.sweep for one in drive.readings() if isinstance(one, Reading))
        for name, pose in poses.items():
            pictured = self.config.drawing.shows(self.sweeps)
            sweep = next((one for one in again if one.sweep_id == name), None) if pictured else None
            self._deliver(drive, excerpts.seen_from(pose, name), sweep)

    def _deliver(self, drive: Drive, tracing: Tracing, sweep: Sweep | None) -> None:
        if self.folder is not None:
            pictured = sweep if self.config.drawing.shows(self.sweeps) else None
            try:
                predictions.write(self.folder, tracing.sweep_id, tracing, pictured)
            except InputError as error:
                self._refuse(error)
                return
            if not self.sweeps:
                traced = (one for one in self._traced(drive, Account()) if isinstance(one, _Traced))
                frames = ((one.sweep, one.tracing) for one in traced)
                predictions.animate(self.folder, frames if self.config.drawing.animate else ())
        self._count(tracing)

    def _count(self, tracing: Tracing) -> None:
        self.account.count("omitted_lines", tracing.omitted)
        self.keep(tracing)
        self.sweeps += 1
        self.boundaries += len(tracing.boundaries)

    def _refuse(self, error: InputError) -> None:
        self.errors.append(error)
        self.account.count("bad_sweeps")
