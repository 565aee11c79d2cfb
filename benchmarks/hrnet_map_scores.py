"""How well a traced map fits the world that it was traced from."""

import collections
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from drivecore.arrays import BoolArray, FloatArray
from drivecore.geometry import arc_length, resample, transform
from drivecore.labels import Labels
from drivecore.lanemap import LaneMap
from drivecore.sweep import Sweep
from hrnet_maps.mapping import curves
from hrnet_maps.simulation.labels import type_of
from hrnet_maps.simulation.road import Road

MATCH_M = 0.15
_STEP_M = 0.5
_BESIDE_M = 20.0
_NARROWEST_M, _MEDIAN_M, _JUNCTION_M = 2.5, 1.0, 10.0
_PARALLEL = np.cos(np.radians(25))


def labelled_points(sweep: Sweep, labels: Labels) -> FloatArray:
    """Returns [point, xy] in the world, along the lines of which a sweep shows any paint."""
    xy = samples(labels.lines)
    return transform(sweep.world_from_sensor, np.pad(xy, ((0, 0), (0, 1))))[:, :2]


def samples(lines: Iterable[FloatArray]) -> FloatArray:
    """Returns [point, xy] half a metre apart along lines."""
    spaced = (resample(line[:, :2], round(arc_length(line)[-1] / _STEP_M) + 1) for line in lines)
    return np.concatenate([np.empty((0, 2)), *spaced])


def distances_m(xy: FloatArray, lines: Sequence[FloatArray]) -> FloatArray:
    """Returns [point] how far each is from the nearest line."""
    if not len(lines) or not len(xy):
        return np.full(len(xy), np.inf)
    ends = np.concatenate([np.stack([line[:-1, :2], line[1:, :2]], axis=1) for line in lines])
    tree = shapely.STRtree(shapely.linestrings(ends))
    return tree.query_nearest(shapely.points(xy), return_distance=True, all_matches=False)[1]


def painted_points(road: Road, path: FloatArray, labelled: FloatArray) -> BoolArray:
    """Says which `samples` of the true lines count: those beside the path that any sweep showed."""
    xy = samples(line.xy for line in road.lines)
    distance_m, nearest = KDTree(path[:, :2]).query(xy)
    beside = (distance_m < _BESIDE_M) & (nearest > 0) & (nearest < len(path) - 1)
    return beside & (KDTree(labelled).query(xy)[0] < _STEP_M)


def score(
    found: LaneMap, road: Road, true_lanes: Mapping[str, list[FloatArray]], labelled: FloatArray
) -> collections.Counter[str]:
    """Returns counts, which add up over drives.

    Args:
        found: The map.
        road: The truth.
        true_lanes: Those of its lanes that count, by the name of each rule.
        labelled: The `labelled_points` of all sweeps.
    """
    true_lines, drawn_lines = [line.xy for line in road.lines], [line.xyz for line in found.painted]
    counted = painted_points(road, found.path, labelled)
    painted, drawn = samples(true_lines)[counted], samples(drawn_lines)
    matched = distances_m(painted, drawn_lines) < MATCH_M
    counts = collections.Counter(
        drives=1,
        painted=len(painted),
        matched=matched.sum(),
        drawn=len(drawn),
        true=np.sum(distances_m(drawn, true_lines) < MATCH_M),
        crossing=not shapely.MultiLineString([line.xyz[:, :2] for line in found.lines]).is_simple,
    )
    if matched.any():
        vertices = KDTree(np.concatenate([line.xy for line in road.lines]))
        marks = np.concatenate([line.marks for line in road.lines])
        segments = KDTree(np.concatenate([xyz[1:, :2] for xyz in drawn_lines]))
        types = np.concatenate([line.types for line in found.painted])
        names = {mark: type_of(np.array([mark] * 2), np.ones(2)) for mark in np.unique(marks)}
        true_types = [names[mark] for mark in marks[vertices.query(painted[matched])[1]]]
        counts["typed"] = np.sum(types[segments.query(painted[matched])[1]] == true_types)
    for rule, lanes in true_lanes.items():
        for true, ours in lane_counts(found, lanes):
            counts.update({f"{rule} stations": 1, f"{rule} right": true == ours})
    return counts


def lane_counts(found: LaneMap, true_lanes: list[FloatArray]) -> list[tuple[int, int]]:
    """Returns the true and the mapped number of lanes across the road, outside junctions."""
    lanes = [resample(lane, 2 * round(arc_length(lane)[-1]) + 2) for lane in true_lanes]
    ours = []
    for lanelet in found.lanelets:
        count = 2 * len(lanelet.left.xyz)
        left, right = (resample(side[:, :2], count) for side in lanelet.sides)
        ours.append(np.column_stack([(left + right) / 2, np.hypot(*(left - right).T) / 2]))
    truth, mapped, path = _Lanes(lanes), _Lanes(ours), curves.plane(found.path)
    counts = [
        (truth.across(at, forward, _NARROWEST_M), mapped.across(at, forward, 0.0))
        for at, forward in list(zip(path, curves.tangents(path), strict=True))[1:-1]
        if not truth.is_crossed(at, forward)
    ]
    return [(true, count) for true, count in counts if true]  # Else all its lanes are too narrow.


class _Lanes:
    """Lanes of [point, (x, y, half width)], half a metre apart."""

    def __init__(self, lanes: Sequence[FloatArray]) -> None:
        points = np.concatenate([np.empty((0, 3)), *lanes])
        self._xy, self._half_m, self._tree = (
            curves.plane(points),
            points[:, 2],
            KDTree(points[:, :2]),
        )
        self._tangent = np.concatenate([[], *(curves.tangents(curves.plane(one)) for one in lanes)])

    def is_crossed(self, at: complex, forward: complex) -> bool:
        near = self._tree.query_ball_point((at.real, at.imag), _JUNCTION_M)
        return bool((np.abs((self._tangent[near] / forward).real) < _PARALLEL).any())

    def across(self, at: complex, forward: complex, narrowest_m: float) -> int:
        """Counts the car's lane and those beside it, up to a median or the road's edge."""
        near = np.array(self._tree.query_ball_point((at.real, at.imag), _BESIDE_M), int)
        local, half_m = (self._xy[near] - at) / forward, self._half_m[near]
        parallel = np.abs((self._tangent[near] / forward).real) > _PARALLEL
        met = (np.abs(local.real) < 0.4) & parallel & (2 * half_m >= narrowest_m)
        groups: list[list[tuple[float, float]]] = []
        for left_m, own_m in sorted(zip(local.imag[met], half_m[met], strict=True)):
            if not groups or left_m - own_m - sum(groups[-1][-1]) > _MEDIAN_M:
                groups.append([(left_m, own_m)])
            elif left_m - groups[-1][-1][0] > 1.5:  # Else it is the same lane again.
                groups[-1].append((left_m, own_m))
        return sum(len(g) for g in groups if g[0][0] - g[0][1] < 0.5 and sum(g[-1]) > -0.5)
