"""The road across each station of a leg: the lines that are met, and the lanes between them."""

import collections
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from drivecore.arrays import BoolArray, FloatArray
from drivecore.lanemap import Line, WayType
from hrnet_maps.mapping import curves
from hrnet_maps.mapping.legs import STEP_M, Leg
from hrnet_maps.mapping.views import OTHER_LEVEL_M

NARROWEST_M, WIDEST_M = 2.3, 5.0
"""Of a lane for cars."""

_USUAL_M = 3.4
_REACH_M = 24.0
_ALONG_THE_ROAD = np.cos(np.radians(30))
_WIDEST_STREET_M, _WIDEST_SHARED_M = 13.0, 8.0
_ASTRIDE_M = 0.7  # Nearer than this to a line, a car has a wheel on each side.
_STEADY = 61  # Stations over which a measure of the road is pooled.


class Bound(NamedTuple):
    """One side of a lane at one station.

    Attributes:
        left_m: From the leg.
        rise_m: Above the leg.
        type: `virtual` if it was inferred.
        line: The index of the line that it lies on, unless it is virtual.
        segment: Which part of that line.
    """

    left_m: float
    rise_m: float = 0.0
    type: WayType = "virtual"
    line: int = -1
    segment: int = -1

    @property
    def is_painted(self) -> bool:
        """Whether it is neither a road edge nor inferred."""
        return self.type not in ("virtual", "road_edge")

    def moved(self, left_m: float) -> "Bound":
        """Returns a virtual bound beside it."""
        return Bound(self.left_m + left_m, self.rise_m)


class Slot(NamedTuple):
    """A lane at one station. Right and left are the leg's."""

    right: Bound
    left: Bound

    @property
    def width_m(self) -> float:
        """Across the leg."""
        return self.left.left_m - self.right.left_m

    @property
    def centre_m(self) -> float:
        """To the left of the leg."""
        return (self.left.left_m + self.right.left_m) / 2

    @property
    def holds_car(self) -> bool:
        """Whether the leg runs through it."""
        return self.right.left_m <= 0 < self.left.left_m


def crossings(leg: Leg, lines: Sequence[Line]) -> list[list[Bound]]:
    """Returns for each station the lines that run along the road there, from right to left."""
    found: list[list[Bound]] = [[] for _ in range(len(leg))]
    if not lines:
        return found
    ends = np.concatenate([np.stack([line.xyz[:-1], line.xyz[1:]], axis=1) for line in lines])
    owners = [(index, part) for index, line in enumerate(lines) for part in range(len(line.types))]
    turning = np.angle(leg.forward[1:] * leg.forward[:-1].conjugate()) / STEP_M
    bend = ndimage.uniform_filter1d(np.append(turning, 0), 7)
    # Cross-sections meet at the centre of a bend, so they stop short of it.
    reach_m = 1 / np.maximum(np.outer(bend, [-1, 1]) / 0.7, 1 / _REACH_M)
    across = leg.xy[:, None] + 1j * leg.forward[:, None] * reach_m * (-1, 1)
    sections = shapely.linestrings(np.stack([across.real, across.imag], axis=-1))
    station, met = shapely.STRtree(shapely.linestrings(ends[..., :2])).query(sections, "intersects")
    start, end = ((curves.plane(ends[met]) - leg.xy[station, None]) / leg.forward[station, None]).T
    rise_m = ends[met, :, 2].mean(axis=1) - leg.xyz[station, 2]
    along = np.abs((end - start).real) > _ALONG_THE_ROAD * np.abs(end - start)
    for i in np.flatnonzero(along & (np.abs(rise_m) < OTHER_LEVEL_M)).tolist():
        step, (line, part) = end[i] - start[i], owners[met[i]]
        left_m = start[i].imag - start[i].real * step.imag / step.real
        found[station[i]].append(Bound(left_m, rise_m[i], lines[line].types[part], line, part))
    return [sorted(bounds) for bounds in found]


def drift_m(sections: Sequence[list[Bound]]) -> FloatArray:
    """Returns [station] how far the road has moved to the leg's left, as in a change of lanes."""
    steps_m = [0.0]
    for before, after in itertools.pairwise(sections):
        earlier = {bound.line: bound.left_m for bound in before if bound.is_painted}
        moves = sorted(
            bound.left_m - earlier[bound.line] for bound in after if bound.line in earlier
        )
        steps_m.append(moves[len(moves) // 2] if moves else 0.0)
    return np.cumsum(steps_m)


def usual_width_m(sections: Sequence[list[Bound]]) -> FloatArray:
    """Returns [station] the width of the painted lanes around, for those that must be inferred."""
    known = {}
    for station, bounds in enumerate(sections):
        strips = itertools.starmap(Slot, itertools.pairwise(b for b in bounds if b.is_painted))
        if widths_m := sorted(s.width_m for s in strips if NARROWEST_M < s.width_m < WIDEST_M):
            known[station] = widths_m[len(widths_m) // 2]
    if not known:
        return np.full(len(sections), _USUAL_M)
    return _steady(known, range(len(sections)))


def with_steady_edges(sections: Sequence[list[Bound]]) -> list[list[Bound]]:
    """Adds a virtual bound where the road's edge, which runs beside a line, was not traced."""
    beyond: dict[tuple[int, int], dict[int, tuple[Bound, Bound]]] = collections.defaultdict(dict)
    for station, bounds in enumerate(sections):
        for side in (1, -1):
            for line, outer in itertools.pairwise([*bounds[::side], Bound(side * math.inf)]):
                if line.is_painted and side * line.left_m > 0:
                    beyond[line.line, side][station] = line, outer
    filled = [list(bounds) for bounds in sections]
    for pairs in beyond.values():
        edged = {at: b.left_m - a.left_m for at, (a, b) in pairs.items() if b.type == "road_edge"}
        if len(edged) > len(pairs) / 5:
            rooms_m = _steady(edged, list(pairs)).tolist()
            for (station, (line, outer)), room_m in zip(pairs.items(), rooms_m, strict=True):
                if math.isinf(outer.left_m):
                    filled[station].append(line.moved(room_m))
    return [sorted(bounds) for bounds in filled]


def is_driven_centrally(sections: Sequence[list[Bound]]) -> BoolArray:
    """Says [station] where the car keeps to the middle between the nearest bounds."""
    known = {
        station: abs(strip.centre_m)
        for station, bounds in enumerate(sections)
        for strip in itertools.starmap(Slot, itertools.pairwise(bounds))
        if strip.holds_car
    }
    return _steady(known or {0: _USUAL_M}, range(len(sections))) < _ASTRIDE_M


def _steady(known: dict[int, float], stations: Sequence[int]) -> FloatArray:
    """Returns at some stations the running median of a measure that others have."""
    steady_m = ndimage.median_filter(list(known.values()), _STEADY, mode="reflect")
    return np.interp(stations, list(known), steady_m)


def slots(bounds: list[Bound], usual_m: float, central: bool) -> list[Slot]:
    """Returns the lanes of one cross-section, from right to left.

    A car that keeps to the `central` line of a street shows that it has only one.
    """
    ends = [Bound(-math.inf), *bounds, Bound(math.inf)]
    strips = list(itertools.starmap(Slot, itertools.pairwise(ends)))
    own = next(strip for strip in strips if strip.holds_car)
    lanes = []
    for strip in strips:
        if strip is own and central and _is_shared(strip):
            lanes.append(strip)
        elif strip.right.is_painted and strip.left.is_painted:
            lanes += _between_paint(strip, usual_m)
        elif strip.right.is_painted or strip.left.is_painted:
            lanes += _beside_paint(strip, own, usual_m)
        elif strip is own:
            lanes += _between_edges(strip, usual_m)
    return lanes


def _is_shared(strip: Slot) -> bool:
    return WIDEST_M < strip.width_m < _WIDEST_SHARED_M and not {"dashed", "double"} & {
        bound.type for bound in strip
    }


def _between_paint(strip: Slot, usual_m: float) -> list[Slot]:
    """A strip that is too wide for one lane lacks a line, unless it is an island."""
    if strip.width_m <= WIDEST_M:
        return [strip] if strip.width_m >= NARROWEST_M else []
    types = [strip.right.type, strip.left.type]
    if not (strip.holds_car or "dashed" in types or types.count("double") == 1):
        return []
    return _divided(strip, count) if (count := int(strip.width_m / usual_m + 0.3)) <= 3 else []


def _beside_paint(strip: Slot, own: Slot, usual_m: float) -> list[Slot]:
    """Beyond the last line lies a lane if the car is there, or if that is no edge line."""
    line, outwards = (strip.right, 1) if strip.right.is_painted else (strip.left, -1)
    if strip is own:
        count = int(abs(line.left_m) / usual_m - 0.15) + 1
    else:
        # A street without edge lines has a lane on both sides of its solid centre line.
        is_centre = line in own and not all(bound.is_painted for bound in own)
        has_room = usual_m - 0.7 < strip.width_m < math.inf
        count = int(line.type != "solid" or (is_centre and has_room))
    if strip.width_m < NARROWEST_M or not 0 < count <= 2:
        return []
    if strip.width_m > count * usual_m + 1.0:  # The rest is for parking, or was not seen.
        strip = Slot(*sorted([line, line.moved(outwards * count * usual_m)]))
    return _divided(strip, count if strip.width_m > count * NARROWEST_M else 1)


def _between_edges(strip: Slot, usual_m: float) -> list[Slot]:
    """An unpainted street has one lane, or one each way along its middle."""
    if not NARROWEST_M <= strip.width_m <= _WIDEST_STREET_M:
        return []
    if (spare_m := strip.width_m / 2 - usual_m) > 1.0:
        strip = Slot(strip.right.moved(spare_m), strip.left.moved(-spare_m))
    return _divided(strip, 2 if strip.width_m > WIDEST_M else 1)


def _divided(strip: Slot, count: int) -> list[Slot]:
    inner = [strip.right.moved(strip.width_m * n / count) for n in range(1, count)]
    return list(itertools.starmap(Slot, itertools.pairwise([strip.right, *inner, strip.left])))
