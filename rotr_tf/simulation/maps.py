"""Maps of a network, in the varied styles of real datasets."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.random import Generator

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.roadmap import Element, Light, RoadMap, Signals
from rotr_tf.simulation import curves
from rotr_tf.simulation.curves import Points
from rotr_tf.simulation.rules import Aspect
from rotr_tf.simulation.survey import Strip, Survey

_LIGHTS = {Aspect.GREEN: Light.PERMITTED, Aspect.RED: Light.PROHIBITED}


@dataclasses.dataclass(frozen=True)
class MapStyle:
    """What a dataset's map holds. The defaults give everything, exactly.

    Attributes:
        present: Whether there is a map at all.
        reach_m: Lanes end this far from the sensor's route.
        offset_m: Error of the map's position.
        lines: Whether it has painted lines.
        edges: Whether it has road edges.
        stop_lines: Whether it has stop lines.
        crosswalks: Whether it has crosswalks.
        drivable_area: Whether the road includes whole junctions and parking, or lanes only.
        connections: Whether it tells the lanes through a junction from others.
        lights: Whether the states of traffic lights are recorded.
    """

    present: bool = True
    reach_m: float = np.inf
    offset_m: complex = 0j
    lines: bool = True
    edges: bool = True
    stop_lines: bool = True
    crosswalks: bool = True
    drivable_area: bool = True
    connections: bool = True
    lights: bool = True

    @classmethod
    def random(cls, range_m: float, rng: Generator) -> Self:
        """Draws a style for a recording whose sensor sees `range_m` far."""
        return cls(
            present=rng.random() > 0.1,
            reach_m=max(40, range_m * rng.uniform(0.45, 1.2)) if rng.random() < 0.6 else np.inf,
            offset_m=complex(*rng.normal(0, rng.choice([0.05, 0.35, 0.9], p=[0.6, 0.3, 0.1]), 2)),
            lines=rng.random() < 0.6,
            edges=rng.random() < 0.5,
            stop_lines=rng.random() < 0.35,
            crosswalks=rng.random() < 0.8,
            drivable_area=rng.random() < 0.6,
            connections=rng.random() < 0.85,
            lights=rng.random() < 0.3,
        )

    def draw(
        self, survey: Survey, aspects: IntArray, time_s: FloatArray, route: Points
    ) -> tuple[RoadMap, Signals]:
        """Returns the map round the sensor's `route`, with its lights' [movement, step] aspects."""
        if not self.present:
            return RoadMap.from_shapes(), Signals.from_rows()
        connections = [strip for strip in survey.connections if self._near(strip.xy, route).any()]
        kind = Element.CONNECTION if self.connections else Element.LANE
        shapes = [(kind, strip.xy) for strip in connections]
        shapes += self._shapes(survey, connections, route)
        rows = [
            (shape, *change)
            for shape, strip in enumerate(connections if self.lights else ())
            for change in _changes(aspects[strip.movement], time_s)
        ]
        moved = [(kind, (xy + self.offset_m).view(float).reshape(-1, 2)) for kind, xy in shapes]
        return RoadMap.from_shapes(moved), Signals.from_rows(rows)

    def _shapes(
        self, survey: Survey, connections: Sequence[Strip], route: Points
    ) -> Iterator[tuple[Element, Points]]:
        lanes = list(self._cropped(survey.lanes, route))
        parking = list(self._cropped(survey.parking_strips, route))
        yield from ((Element.LANE, lane.xy) for lane in lanes)
        paved = [*lanes, *(parking if self.drivable_area else connections)]
        yield from ((Element.ROAD, _outline(strip)) for strip in paved)
        for shown, element, outlines in (
            (self.drivable_area, Element.ROAD, survey.junctions),
            (self.edges, Element.ROAD_EDGE, survey.corners),
            (self.crosswalks, Element.CROSSWALK, map(_outline, survey.crosswalks)),
        ):
            if shown:
                yield from ((element, xy) for xy in outlines if self._near(xy, route).any())
        for strip in (*lanes, *parking):
            left, right = _borders(strip)
            for kind, border in ((strip.left_line, left), (strip.right_line, right)):
                if kind is not None and (self.edges if kind is Element.ROAD_EDGE else self.lines):
                    yield kind, border
            if self.stop_lines and strip.stop_line:
                yield Element.STOP_LINE, np.array([left[-1], right[-1]])

    def _near(self, xy: Points, route: Points) -> BoolArray:
        """Returns [point] whether each is within reach."""
        return np.abs(xy[:, None] - route).min(axis=1) < self.reach_m

    def _cropped(self, strips: Sequence[Strip], route: Points) -> Iterator[Strip]:
        for strip in strips:
            corners_m = curves.distances(strip.xy)
            along_m = np.append(np.arange(0, corners_m[-1] - 1, 2.0), corners_m[-1])
            near = self._near(np.interp(along_m, corners_m, strip.xy), route)
            if near.all():
                yield strip
            elif near.sum() > 1:
                xy = curves.section(strip.xy, along_m[near][0], along_m[near][-1])
                yield dataclasses.replace(strip, xy=xy, stop_line=strip.stop_line and near[-1])


def _changes(aspects: IntArray, time_s: FloatArray) -> Iterator[tuple[float, Light]]:
    """Yields one light's state at time 0 and its later changes; nothing if there is no light."""
    shown, shown_s = aspects[time_s >= 0].astype(int), time_s[time_s >= 0]
    for step in np.flatnonzero(np.diff(shown, prepend=Aspect.NONE)):
        yield shown_s[step], _LIGHTS.get(shown[step], Light.YIELD)


def _borders(strip: Strip) -> tuple[Points, Points]:
    left = curves.shifted(strip.xy, strip.width_m / 2)
    return left, 2 * strip.xy - left


def _outline(strip: Strip) -> Points:
    left, right = _borders(strip)
    return np.concatenate([left, right[::-1]])
