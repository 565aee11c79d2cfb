"""Links the cross-sections of a leg into lanes, and carries them through gaps in the paint."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from drivecore.arrays import ComplexArray, FloatArray, runs
from drivecore.lanemap import Line
from hrnet_maps.mapping import cross_sections
from hrnet_maps.mapping.cross_sections import Bound, Slot
from hrnet_maps.mapping.legs import Leg

# Lengths are in stations, which are a metre apart.
_BLIP, _SHORTEST, _LONGEST_GAP, _BLEND, _MARGIN = 4, 12, 50, 4, 15
_SAME_LANE_M = 1.3
_JUMP_M, _ASIDE_M = 0.3, 0.9
_SHOULDER = 0.8  # Of the usual width. Between two solid lines, less is a shoulder or an island.


@dataclasses.dataclass(eq=False)
class Lane:
    """A lane along a leg.

    Attributes:
        leg: That it is measured from.
        start: The station of its first slot.
        slots: One for each station.
        against: Whether its traffic runs against the leg.
        driven: Whether the car drove along it, so that this is known.
        two_way: Whether both directions share it.
    """

    leg: Leg
    start: int
    slots: list[Slot]
    against: bool = False
    driven: bool = False
    two_way: bool = False

    @property
    def stop(self) -> int:
        """The station after its last."""
        return self.start + len(self.slots)

    @property
    def centre(self) -> FloatArray:
        """[station, xyz]."""
        left_m, rise_m = np.array([(slot.centre_m, slot.left.rise_m) for slot in self.slots]).T
        return self.leg.beside(slice(self.start, self.stop), left_m, rise_m)

    @property
    def forward(self) -> ComplexArray:
        """[station] the leg's direction."""
        return self.leg.forward[self.start : self.stop]

    def part(self, start: int, stop: int) -> "Lane":
        """Returns it between two stations."""
        slots = self.slots[start - self.start : stop - self.start]
        return dataclasses.replace(self, start=start, slots=slots)


def lanes_along(leg: Leg, lines: Sequence[Line]) -> list[Lane]:
    """Returns the lanes beside a leg. Wherever the car drove for long, there is one."""
    sections = cross_sections.crossings(leg, lines)
    drift_m, usual_m = cross_sections.drift_m(sections), cross_sections.usual_width_m(sections)
    steady = cross_sections.with_steady_edges(sections)
    central = cross_sections.is_driven_centrally(sections)
    lanes = _linked(leg, list(map(cross_sections.slots, steady, usual_m, central)))
    lanes = [lane for lane in lanes if len(lane.slots) > _BLIP and not _is_shoulder(lane, usual_m)]
    shortest = min(_SHORTEST, len(leg) // 2)
    lanes = [lane for lane in _bridged(lanes, drift_m) if len(lane.slots) >= shortest]
    for lane in sorted(lanes, key=lambda lane: -len(lane.slots)):
        _extend(lane, lanes, sections, drift_m)
    for lane in (lanes := _bridged(sorted(lanes, key=lambda lane: lane.start), drift_m)):
        _blend_jumps(lane, drift_m)
    return lanes + _under_the_car(leg, lanes, usual_m)


def without_repeats(lanes: list[Lane]) -> list[Lane]:
    """Keeps a lane that was passed again as it was first seen. Give them leg by leg."""
    if not lanes:
        return []
    legs = list(dict.fromkeys(lane.leg for lane in lanes))
    first = dict(zip(legs, np.cumsum([0, *(len(leg) + _MARGIN for leg in legs)]), strict=False))
    when = np.concatenate([first[lane.leg] + np.arange(lane.start, lane.stop) for lane in lanes])
    forward = np.concatenate([lane.forward for lane in lanes])
    tree = KDTree(np.concatenate([lane.centre for lane in lanes]))
    one, other = tree.query_pairs(_SAME_LANE_M + 0.5, output_type="ndarray").T
    again = (np.abs(when[one] - when[other]) > _BLIP) & (
        np.abs((forward[one] / forward[other]).real) > 0.85
    )
    is_new = np.ones(len(when), bool)
    is_new[np.where(when[one] > when[other], one, other)[again]] = False
    news = np.split(is_new, np.cumsum([len(lane.slots) for lane in lanes])[:-1])
    return [
        lane.part(lane.start + run.start, lane.start + run.stop)
        for lane, new in zip(lanes, news, strict=True)
        for run in runs(new)
        if new.all() or run.stop - run.start >= _SHORTEST
    ]


def _linked(leg: Leg, sections: list[list[Slot]]) -> list[Lane]:
    lanes: list[Lane] = []
    going: list[Lane] = []
    for station, slots in enumerate(sections):
        before, going = going, []
        for slot in slots:
            same = (old for old in before if abs(old.slots[-1].centre_m - slot.centre_m) < 1.0)
            if (lane := next(same, None)) is None:
                lanes.append(lane := Lane(leg, station, []))
            else:
                before.remove(lane)
            lane.slots.append(slot)
            going.append(lane)
    return lanes


def _is_shoulder(lane: Lane, usual_m: FloatArray) -> bool:
    closed = [
        slot.right.type == slot.left.type == "solid" and not slot.holds_car for slot in lane.slots
    ]
    widths = np.array([slot.width_m for slot in lane.slots]) / usual_m[lane.start : lane.stop]
    return bool(np.mean(closed) > 0.8 and np.median(widths) < _SHOULDER)


def _bridged(lanes: list[Lane], drift_m: FloatArray) -> list[Lane]:
    """Continues each lane, in order of their starts, with the next that lies in line with it."""
    whole: list[Lane] = []
    for lane in lanes:
        here_m = lane.slots[0].centre_m - drift_m[lane.start]
        in_line = [
            old
            for old in whole
            if 0 <= lane.start - old.stop <= min(_LONGEST_GAP, 2 * len(old.slots + lane.slots))
            and abs(old.slots[-1].centre_m - drift_m[old.stop - 1] - here_m) < _SAME_LANE_M
        ]
        if old := max(in_line, key=lambda old: old.stop, default=None):
            gap = drift_m[old.stop - 1 : lane.start + 1]
            sides = (
                _between(*ends, gap) for ends in zip(old.slots[-1], lane.slots[0], strict=True)
            )
            if _clashes(old.stop, bridge := list(map(Slot, *sides)), lanes) <= _BLIP:
                old.slots += bridge + lane.slots
                continue
        whole.append(dataclasses.replace(lane, slots=list(lane.slots)))
    return whole


def _between(first: Bound, last: Bound, drift_m: FloatArray) -> list[Bound]:
    """Returns the virtual bounds between two, given the drift at their stations and between."""
    share = np.linspace(0, 1, len(drift_m))
    left_m = (
        drift_m + (1 - share) * (first.left_m - drift_m[0]) + share * (last.left_m - drift_m[-1])
    )
    rise_m = (1 - share) * first.rise_m + share * last.rise_m
    return list(map(Bound, left_m.tolist(), rise_m.tolist()))[1:-1]


def _clashes(start: int, slots: list[Slot], lanes: list[Lane]) -> int:
    """Counts how often slots from a station on run into the lanes."""
    return sum(
        abs(lane.slots[station - lane.start].centre_m - slots[station - start].centre_m) < 2.0
        for lane in lanes
        for station in range(max(start, lane.start), min(start + len(slots), lane.stop))
    )


def _blend_jumps(lane: Lane, drift_m: FloatArray) -> None:
    """Eases a side over the places where it steps from one line to another."""
    drift_m, sides = drift_m[lane.start : lane.stop], []
    for side in map(list, zip(*lane.slots, strict=True)):
        changes = np.array([one.line != other.line for one, other in itertools.pairwise(side)])
        steps_m = np.abs(np.diff([bound.left_m for bound in side] - drift_m))
        eased = np.zeros(len(side), bool)
        for jump in np.flatnonzero(steps_m > np.where(changes, _JUMP_M, 2 * _JUMP_M)).tolist():
            for near in range(max(jump - _BLEND + 1, 1), min(jump + _BLEND + 1, len(side) - 1)):
                eased[near] |= not side[near].is_painted or near in (jump, jump + 1)
        for run in runs(eased):
            ends = slice(run.start - 1, run.stop + 1)
            side[run] = _between(side[ends.start], side[run.stop], drift_m[ends])
        sides.append(side)
    lane.slots = list(map(Slot, *sides))


def _extend(
    lane: Lane, lanes: list[Lane], sections: Sequence[list[Bound]], drift_m: FloatArray
) -> None:
    """Continues a lane both ways while the road's edges leave it room, or to the drive's ends."""

    def continuing(end: int, stations: range) -> list[Slot]:
        slot, from_m = lane.slots[end], drift_m[stations.start - stations.step]
        more: list[Slot] = []
        sure = 0
        for station in stations[: min(len(lane.slots), _LONGEST_GAP) + _MARGIN]:
            here = Slot(*(bound.moved(drift_m[station] - from_m) for bound in slot))
            blocked = _is_barred(here, sections[station]) or _clashes(station, [here], lanes)
            if blocked or len(more) - sure > _MARGIN:
                break
            more.append(here)
            if _is_edged(here, sections[station]) or station in (0, lane.leg.driven - 1):
                sure = len(more)
        return more[:sure]

    later = continuing(-1, range(lane.stop, len(lane.leg)))
    earlier = continuing(0, range(lane.start - 1, -1, -1))
    lane.start, lane.slots = lane.start - len(earlier), earlier[::-1] + lane.slots + later


def _is_edged(slot: Slot, bounds: list[Bound]) -> bool:
    """Says whether the road's edges were seen on both sides of a slot."""
    return len({b.left_m > slot.centre_m for b in bounds if b.type == "road_edge"}) == 2


def _is_barred(slot: Slot, bounds: list[Bound]) -> bool:
    """Says whether a bound runs through a slot, or it lies on a shoulder, beyond a solid line."""
    if any(abs(bound.left_m - slot.centre_m) < slot.width_m / 2 - _ASIDE_M for bound in bounds):
        return True
    if slot.holds_car:
        return False
    inner, outer = (
        [bound.type for bound in bounds if abs(bound.left_m - side.left_m) < _ASIDE_M]
        for side in sorted(slot, key=lambda side: abs(side.left_m))
    )
    return "solid" in inner and not outer


def _under_the_car(leg: Leg, lanes: list[Lane], usual_m: FloatArray) -> list[Lane]:
    """Returns lanes round the path where it has none. Short gaps are left to the connections."""
    bare = np.ones(leg.driven, bool)
    for lane in lanes:
        for station, slot in zip(range(lane.start, leg.driven), lane.slots, strict=False):
            bare[station] &= abs(slot.centre_m) > slot.width_m / 2 + _JUMP_M
    found = []
    for run in runs(bare):
        start, stop = (
            run.start + _BLEND * (run.start > 0),
            run.stop - _BLEND * (run.stop < len(bare)),
        )
        if stop - start > _SHORTEST / 2:
            halves_m = (usual_m[start:stop] / 2).tolist()
            found.append(Lane(leg, start, [Slot(Bound(-half), Bound(half)) for half in halves_m]))
    return found


def abreast(lanes: list[Lane]) -> dict[tuple[Leg, int], list[tuple[Slot, Lane]]]:
    """Returns the lanes at each station of each leg, from right to left."""
    found = collections.defaultdict(list)
    for lane in lanes:
        for station, slot in enumerate(lane.slots, lane.start):
            found[lane.leg, station].append((slot, lane))
    return {key: sorted(pairs, key=lambda pair: pair[0].centre_m) for key, pairs in found.items()}
