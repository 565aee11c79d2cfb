"""Maps of a network, in the varied styles of real datasets."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.random import Generator

from drivecore.arrays import BoolArray, FloatArray
from drivecore.geometry import arc_length
from drivecore.roadmap import Element, RoadMap, Signals
from rotr_tf.simulation import curves
from rotr_tf.simulation.engine import LightChanges
from rotr_tf.simulation.network import Lane, Network

_CROP_STEP_M = 2.0


@dataclasses.dataclass(frozen=True)
class MapStyle:
    """What a dataset's map holds. The defaults give everything, exactly.

    Attributes:
        present: Whether there is a map at all.
        reach_m: Lanes end this far from the sensor's route.
        offset_m: [xy] error of the map's position.
        lines: Whether it has painted lines and road edges.
        stop_lines: Whether it has stop lines.
        crosswalks: Whether it has crosswalks.
        drivable_area: Whether the road includes whole junctions and parking, or lanes only.
        lights: Whether the states of traffic lights are recorded.
    """

    present: bool = True
    reach_m: float = np.inf
    offset_m: tuple[float, float] = (0.0, 0.0)
    lines: bool = True
    stop_lines: bool = True
    crosswalks: bool = True
    drivable_area: bool = True
    lights: bool = True

    @classmethod
    def random(cls, range_m: float, rng: Generator) -> Self:
        """Draws a style for a recording whose sensor sees `range_m` far."""
        offset_m = rng.normal(0, 0.35 if rng.random() < 0.3 else 0.05, 2)
        return cls(
            present=rng.random() > 0.1,
            reach_m=range_m * rng.uniform(0.45, 1.2) if rng.random() < 0.6 else np.inf,
            offset_m=(offset_m[0], offset_m[1]),
            lines=rng.random() < 0.6,
            stop_lines=rng.random() < 0.35,
            crosswalks=rng.random() < 0.8,
            drivable_area=rng.random() < 0.6,
            lights=rng.random() < 0.3,
        )

    def draw(
        self, network: Network, changes: LightChanges, route: FloatArray
    ) -> tuple[RoadMap, Signals]:
        """Returns the map round the sensor's [point, xy] `route`, and the lights on it."""
        if not self.present:
            return RoadMap.from_shapes(), Signals.from_rows()
        connections = [lane for lane in network.connections if self._near(lane.xy, route).any()]
        shapes = [(Element.CONNECTION, lane.xy) for lane in connections]
        shapes += self._shapes(network, connections, route)
        rows = [
            (shape, time_s, state)
            for shape, lane in enumerate(connections)
            if self.lights and lane.light
            for time_s, state in changes[lane.light]
        ]
        moved = [(kind, xy + self.offset_m) for kind, xy in shapes]
        return RoadMap.from_shapes(moved), Signals.from_rows(rows)

    def _shapes(
        self, network: Network, connections: Sequence[Lane], route: FloatArray
    ) -> Iterator[tuple[Element, FloatArray]]:
        lanes = list(self._cropped(network.lanes, route))
        parking = list(self._cropped(network.parking_strips, route))
        yield from ((Element.LANE, lane.xy) for lane in lanes)
        paved = [*lanes, *(parking if self.drivable_area else connections)]
        yield from ((Element.ROAD, _outline(lane)) for lane in paved)
        if self.drivable_area:
            near = [xy for xy in network.junctions if self._near(xy, route).any()]
            yield from ((Element.ROAD, xy) for xy in near)
        if self.crosswalks:
            crosswalks = self._cropped(network.crosswalks, route)
            yield from ((Element.CROSSWALK, _outline(crosswalk)) for crosswalk in crosswalks)
        for lane in (*lanes, *parking):
            left, right = _borders(lane)
            for kind, border in ((lane.left_line, left), (lane.right_line, right)):
                if self.lines and kind is not None:
                    yield kind, border
            if self.stop_lines and lane.stop_line:
                yield Element.STOP_LINE, np.stack([left[-1], right[-1]])

    def _near(self, xy: FloatArray, route: FloatArray) -> BoolArray:
        """Returns [point] whether each is within reach."""
        return np.linalg.norm(xy[:, None] - route, axis=-1).min(axis=1) < self.reach_m

    def _cropped(self, lanes: Sequence[Lane], route: FloatArray) -> Iterator[Lane]:
        for lane in lanes:
            corners_m = arc_length(lane.xy)
            along_m = np.linspace(0, corners_m[-1], 2 + int(corners_m[-1] / _CROP_STEP_M))
            near = self._near(curves.interpolate(along_m, corners_m, lane.xy), route)
            if near.all():
                yield lane
            elif near.sum() > 1:
                xy = curves.section(lane.xy, along_m[near][0], along_m[near][-1])
                yield dataclasses.replace(lane, xy=xy, stop_line=lane.stop_line and near[-1])


def _borders(lane: Lane) -> tuple[FloatArray, FloatArray]:
    left = curves.shifted(lane.xy, lane.width_m / 2)
    return left, 2 * lane.xy - left


def _outline(lane: Lane) -> FloatArray:
    left, right = _borders(lane)
    return np.concatenate([left, right[::-1]])
