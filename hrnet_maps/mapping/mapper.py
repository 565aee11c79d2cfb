"""From posed sweeps or a survey's tiles to a `LaneMap`."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length
from drivecore.lanemap import LaneMap, Line
from drivecore.sweep import Sweep
from hrnet_maps.mapping import curves, directions, joining, lanelets, lanes, legs, routes, views
from hrnet_maps.mapping.backdrop import Backdrop
from hrnet_maps.mapping.sightings import sightings_in
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

_STRAIGHT_ON = 0.44  # The slope beyond which an edge may be turning into a side street.
_RIM_M = 3


class Mapper:
    """Maps one drive. It holds the sweeps of the last 64 m, and otherwise only what it has traced.

    Attributes:
        backdrop: The brightness of the ground so far, for a picture.
    """

    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._stations = tracer, views.Stations(tracer.image)
        self._sides = itertools.cycle((1, -1))
        self._ahead: list[joining.Traced] = []
        self._aside: list[joining.Traced] = []
        self._path: list[FloatArray] = []
        self._pose: FloatArray | None = None
        self.backdrop = Backdrop()

    @property
    def has_begun(self) -> bool:
        """Whether anything has been added, as `finish` needs."""
        return bool(self._path)

    def add(self, sweep: Sweep) -> None:
        """Adds the drive's next sweep, which needs `world_from_sensor`."""
        self.add_patch(self.patch_of(sweep))

    def patch_of(self, sweep: Sweep) -> views.Patch | None:
        """The first half of `add`, which another thread may do. None adds nothing."""
        if self._pose is not None and not views.is_apart(self._pose, sweep.pose, views.STEP_M):
            return None
        patch, self._pose = views.patch_of(sweep, self._tracer.image), sweep.pose
        return patch

    def add_patch(self, patch: views.Patch | None) -> None:
        """The second half of `add`."""
        if patch is not None:
            self._path.append(patch.foot)
            for station in self._stations.add(patch):
                self._look_from(station)

    def add_tile(self, tile: Sweep) -> Tracing | None:
        """Adds a survey's next tile, and returns its tracing if it has enough ground for one."""
        patch, self._pose = views.patch_of(tile, self._tracer.image), tile.pose
        self._path.append(patch.foot)
        return self._look_from(views.Station(tile.pose, [patch]))

    def finish(self, trajectory: FloatArray | None = None) -> LaneMap:
        """Returns the map.

        Args:
            trajectory: [point, xyz] the way that a survey took, which its tiles give only roughly.
        """
        assert self._pose is not None
        for station in self._stations.finish():
            self._look_from(station)
        path = np.array(self._path)
        path = path if trajectory is None else _lowered(trajectory, path)
        lines = joining.join(self._ahead, self._tracer.image, self._aside)
        return lane_map(lines, path, complex(curves.plane(views.level_pose(self._pose)[:2, 0])))

    def _look_from(self, station: views.Station) -> Tracing | None:
        """Returns what it traces ahead. It also traces each side in turn, if a street may open."""
        extent, side, tracing = self._tracer.image, next(self._sides), None
        if (view := station.ahead(extent)).is_traceable:
            tracing = self._tracer.trace(view.sweep, edges=True)
            self._ahead.append((view.world_from_view, sightings_in(view, tracing)))
            self.backdrop.add(view, sum(arc_length(xy)[-1] for xy in tracing.painted.boundaries))
            if _is_closed(tracing, side, extent.ahead_m):
                return tracing
        if (view := station.aside(extent, side)).is_traceable:
            seen = sightings_in(view, self._tracer.trace(view.sweep))
            self._aside.append((view.world_from_view, seen))
        return tracing


def _is_closed(tracing: Tracing, side: int, ahead_m: float) -> bool:
    """Says whether the road's edge runs all along the left (1) or right (-1) of a view."""
    unedged = np.ones(int(ahead_m), bool)
    for xy, kind in zip(tracing.boundaries, tracing.types, strict=True):
        for (x0, y0), (x1, y1) in itertools.pairwise(xy.tolist() if kind == "road_edge" else ()):
            if side * y0 > 0 and abs(y1 - y0) < _STRAIGHT_ON * abs(x1 - x0):
                unedged[max(int(min(x0, x1)), 0) : int(max(x0, x1)) + 1] = False
    return not unedged[_RIM_M:-_RIM_M].any()


def map_sweeps(sweeps: Iterable[Sweep], tracer: Tracer) -> LaneMap:
    """Returns the map of one or more sweeps that have `world_from_sensor`, in order of time."""
    mapper = Mapper(tracer)
    for sweep in sweeps:
        mapper.add(sweep)
    return mapper.finish()


def lane_map(lines: Sequence[Line], path: FloatArray, heading: complex = 1) -> LaneMap:
    """Finds the lanes between lines, from the [point, xyz] path on the ground that the car took."""
    driven = [legs.continued(leg, lines) for leg in legs.legs_of(path, heading)]
    ordered = _in_driving_order(lines, driven)
    found = [lane for leg in driven for lane in lanes.lanes_along(leg, ordered)]
    directions.assign_directions(found, driven)
    pieces, loose_ways = lanelets.cut(lanes.without_repeats(found), ordered)
    return LaneMap(ordered, routes.connected(pieces, driven), loose_ways, path)


def _in_driving_order(lines: Sequence[Line], driven: Sequence[legs.Leg]) -> list[Line]:
    """Turns lines the way that the car went. Paint comes first: as it was met, from the left."""
    xy, forward = (
        np.concatenate([getattr(leg, name) for leg in driven]) for name in ("xy", "forward")
    )
    tree, keyed = KDTree(np.column_stack([xy.real, xy.imag])), []
    for line in lines:
        points, nearest = curves.plane(line.xyz), tree.query(line.xyz[:, :2])[1]
        left_m = np.median(((points - xy[nearest]) / forward[nearest]).imag)
        if (curves.tangents(points) / forward[nearest]).real.sum() < 0:
            line = line.reversed()
        keyed.append(((line.type == "road_edge", nearest.min() // 20, -left_m), line))
    return [line for _, line in sorted(keyed, key=lambda pair: pair[0])]


def _lowered(trajectory: FloatArray, feet: FloatArray) -> FloatArray:
    """Returns the part of a trajectory that has tiles, on the ground under their stations."""
    above = trajectory[KDTree(trajectory[:, :2]).query(feet[:, :2])[1]]
    covered = KDTree(feet[:, :2]).query(trajectory[:, :2])[0] < 15
    return trajectory[covered] - (0, 0, np.median(above[:, 2] - feet[:, 2]))
