"""Writes the joined map of each drive, as GeoJSON and as a picture."""

import logging
from collections.abc import Mapping
from pathlib import Path

from drivecore import images, storage
from drivecore.errors import InputError
from drivecore.formats.common.crs import Georeference
from drivecore.formats.lidar.geojson import require_replaceable
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.mapping.accumulation import Drive
from hrnet_maps.mapping.joining import MapJoiner
from hrnet_maps.plots.world import world_figure
from hrnet_maps.tracing import Tracing

log = logging.getLogger(__name__)


class MapFiles:
    """Joins one drive after another. What would spoil a map is refused before any tracing.

    Args:
        folder: Gets the files.
        drives: By the names of their maps.
        names: What each sweep's own results are called.
        crs: Of the poses, if known.
        view: What the tracer sees of a sweep.
    """

    def __init__(
        self,
        folder: Path,
        drives: Mapping[str, Drive],
        names: Mapping[Path, str],
        crs: str,
        view: BirdseyeConfig,
    ) -> None:
        self._folder, self._drives, self._view = folder, drives, view
        self._place = Georeference(crs) if crs else None
        self._joiner: MapJoiner | None = None
        for drive in drives.values():
            if self._place and drive.poses is not None:
                self._place.check(drive.poses[:, :2, 3])
        for path, name in names.items():
            if name in drives:
                raise InputError(path, f"would share {name}.geojson with the map; rename it")
        storage.claim(folder, [f"{name}.png" for name in drives])
        for name in drives:
            require_replaceable(folder / f"{name}.geojson")

    def add(self, sweep: Sweep, tracing: Tracing) -> None:
        """Adds a sweep of the present drive."""
        self._joiner = self._joiner or MapJoiner(self._view)
        self._joiner.add(sweep, tracing.boundaries, tracing.confidences)

    def finish(self, name: str) -> None:
        """Writes the present drive's map, if any of its sweeps was traced."""
        joiner, self._joiner, poses = self._joiner, None, self._drives[name].poses
        if joiner is None or poses is None:
            return
        lane_map = joiner.result()
        lane_map.write(self._folder / f"{name}.geojson", self._place)
        images.save_png(world_figure(lane_map.boundaries, poses), self._folder / f"{name}.png")
        log.info("Joined %d boundaries in %s.geojson.", len(lane_map.boundaries), name)
