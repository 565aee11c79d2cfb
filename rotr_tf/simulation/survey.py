"""Everything that a map of a network could show."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from drivecore.roadmap import Element
from rotr_tf.simulation import curves
from rotr_tf.simulation.curves import Points
from rotr_tf.simulation.network import CROSSWALK_M, Carriageway, Junction, Movement, Network
from rotr_tf.simulation.plan import CYCLE_LANE_M, PARKING_M
from rotr_tf.simulation.rules import Rules

_TAPER_M = 14.0


@dataclasses.dataclass(frozen=True, eq=False)
class Strip:
    """A lane, a parking strip or a crosswalk.

    Attributes:
        xy: Its centre line, in the direction of travel.
        width_m: Of the strip.
        left_line: What bounds it on the left, if anything.
        right_line: What bounds it on the right, unless that is another strip's left line.
        stop_line: Whether it ends at one.
        movement: The number of the movement that a connection belongs to.
    """

    xy: Points
    width_m: float
    left_line: Element | None = None
    right_line: Element | None = None
    stop_line: bool = False
    movement: int = -1


@dataclasses.dataclass(frozen=True)
class Survey:
    """Road geometry. Junctions are polygons, and corners are the kerbs round them."""

    lanes: list[Strip] = dataclasses.field(default_factory=list)
    connections: list[Strip] = dataclasses.field(default_factory=list)
    parking_strips: list[Strip] = dataclasses.field(default_factory=list)
    crosswalks: list[Strip] = dataclasses.field(default_factory=list)
    junctions: list[Points] = dataclasses.field(default_factory=list)
    corners: list[Points] = dataclasses.field(default_factory=list)


def survey_network(network: Network, rules: Rules, rng: Generator) -> Survey:
    """Returns the geometry of the mapped streets."""
    survey, every_target = Survey(), rng.random() < 0.4
    must_stop = rules.stop_sign | rules.aspects[:, 0].astype(bool)
    stopping = {m.source for m, number in network.movements.items() if must_stop[number]}
    for way in (arm.leaving for arm in network.arms if arm.leaving and arm.street.mapped):
        survey.lanes.extend(_lanes(way, stop_line=way in stopping))
        if way.street.parking:
            middle = way.beside(PARKING_M / 2 - way.street.kerb_m(way.lane_width_m))
            survey.parking_strips.append(Strip(middle, PARKING_M, None, Element.ROAD_EDGE))
    for movement, number in network.movements.items():
        mapped = movement.source.street.mapped and movement.target.street.mapped
        if mapped and (every_target or not movement.is_u_turn):
            survey.connections.extend(_connections(movement, number, every_target))
    for junction in network.junctions:
        _add_junction(survey, junction, has_kerbs=not network.plan.mainline)
    return survey


def _lanes(way: Carriageway, *, stop_line: bool) -> Iterator[Strip]:
    street, width_m = way.street, way.lane_width_m
    two_way = street.lanes_back and not street.median_m
    inner = Element.YELLOW_LINE if two_way else Element.ROAD_EDGE
    outer = Element.SOLID_LINE if street.parking else Element.ROAD_EDGE
    if street.cycle_lane:
        middle = way.beside(way.left_m(-0.5) - CYCLE_LANE_M / 2)
        yield Strip(middle, CYCLE_LANE_M, None, outer)
        outer = Element.SOLID_LINE
    for lane in range(street.lanes):
        innermost = lane == street.lanes - 1
        lines = (inner if innermost else Element.DASHED_LINE, None if lane else outer)
        strip = Strip(way.beside(way.left_m(lane)), width_m, *lines, stop_line)
        if innermost and way.turn_lane_m:
            yield from _with_turn_lane(strip, way)
        else:
            yield strip


def _with_turn_lane(strip: Strip, way: Carriageway) -> Iterator[Strip]:
    """Divides the innermost lane where the turn lane leaves it."""
    end_m, extra = curves.distances(strip.xy)[-1], way.beside(way.left_m(way.street.lanes))
    opens_m = end_m - way.turn_lane_m
    before, after = curves.section(strip.xy, 0, opens_m), curves.section(strip.xy, opens_m, end_m)
    extra = np.append(
        before[-1], curves.section(extra, opens_m + _TAPER_M, curves.distances(extra)[-1])
    )
    yield dataclasses.replace(strip, xy=before, stop_line=False)
    yield dataclasses.replace(strip, xy=after, left_line=Element.DASHED_LINE)
    yield dataclasses.replace(strip, xy=extra, right_line=None)


def _connections(movement: Movement, number: int, every_target: bool) -> Iterator[Strip]:
    fans_out = (
        every_target and movement.side and len(movement.lanes) == 1 and not movement.is_u_turn
    )
    for lane in movement.lanes:
        for onto in range(movement.target.street.lanes) if fans_out else [lane + movement.shift]:
            xy = movement.curve(lane, onto)
            sag_m = np.abs(((xy - xy[0]) * (xy[-1] - xy[0]).conjugate()).imag).max() / abs(
                xy[-1] - xy[0]
            )
            stride = 12 if sag_m < 0.1 else 2 if sag_m < 1 else 1
            yield Strip(xy[::stride], movement.source.lane_width_m, movement=number)


def _add_junction(survey: Survey, junction: Junction, *, has_kerbs: bool) -> None:
    arms = [arm for arm in junction.arms if arm.street.mapped]
    corners = []
    for right, left in zip(arms, arms[1:] + arms[:1], strict=True):
        start, end = right.at_kerb(1, right.setback_m), left.at_kerb(-1, left.setback_m)
        ahead, onward = (arm.samples[1][int(arm.setback_m)] for arm in (right, left))
        corners.append(curves.turn(start, -ahead, end, onward)[::3])
        if right.crosswalk:
            ends = np.array([right.at_kerb(side, right.crosswalk_m) for side in (-1, 1)])
            survey.crosswalks.append(Strip(ends, CROSSWALK_M))
    survey.junctions.append(np.concatenate(corners))
    survey.corners.extend(corners if has_kerbs else ())
