"""What stands on and beside the road, as upright panels.

A panel is a row (x0, y0, x1, y1, bottom, top, brightness, depth): metres, with heights above the
ground. Foliage has a depth, over which it scatters its returns.
"""

import dataclasses
import math

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.compiled import kernel
from hrnet_maps.simulation.draws import chance, log_uniform
from hrnet_maps.simulation.road import Road, length_of, outside_m, stations
from hrnet_maps.simulation.terrain import Ground, Verge

BOTTOM, TOP, BRIGHTNESS, DEPTH = range(4, 8)
_FENCE_STEP_M = 5.0
_WIDEST_M = 30.0
_NO_PANELS = np.empty((0, 8))

Traffic = list[tuple[FloatArray, FloatArray, FloatArray]]


@dataclasses.dataclass(frozen=True, eq=False)
class Obstacles:
    """Fixed panels, and traffic that all moves at one speed.

    Attributes:
        fixed: [panel, 8].
        traffic: For each lane in use: the lane, [vehicle] distances along it, and their bodies.
    """

    fixed: FloatArray
    traffic: Traffic

    def panels(self, driven_m: float) -> FloatArray:
        """Returns [panel, 8] once the traffic has driven so far."""
        moving = [
            boxes(stations(lane, along_m + driven_m), bodies)
            for lane, along_m, bodies in self.traffic
        ]
        return np.concatenate([self.fixed, *moving])


def draw_obstacles(
    random: np.random.Generator, road: Road, segments: FloatArray, ground: Ground
) -> Obstacles:
    """Returns traffic, parked cars, barriers, walls, hedges, poles and bushes."""
    route = stations(road.route, np.arange(0, length_of(road.route) - 0.01, _FENCE_STEP_M))
    fixed: list[FloatArray] = [_NO_PANELS]
    for side, verge in ((1.0, ground.left), (-1.0, ground.right)):
        fixed += _roadside(random, route, segments, side, verge)
    return Obstacles(np.concatenate(fixed), draw_traffic(random, road))


def draw_traffic(random: np.random.Generator, road: Road) -> Traffic:
    """Returns cars and lorries on the lanes that are wide enough."""
    per_m = 0.0 if chance(random, 0.2) else log_uniform(random, 0.002, 0.06)
    traffic = []
    for lane in road.lanes:
        length_m = length_of(lane)
        count = random.poisson(per_m * length_m)
        if count and lane[:, 2].min() > 1.25:
            along_m = np.unique(random.integers(0, int(length_m // 9) + 1, count)) * 9.0
            along_m += random.uniform(0, 9)
            x_m, y_m = stations(lane, along_m)[:, :2].T
            along_m = along_m[(np.abs(x_m) > 9) | (np.abs(y_m) > 2.7)]  # Room for the car itself.
            traffic.append((lane, along_m, draw_bodies(random, len(along_m), lorries=0.12)))
    return traffic


def _roadside(
    random: np.random.Generator, route: FloatArray, segments: FloatArray, side: float, verge: Verge
) -> list[FloatArray]:
    panels = []
    if verge.shoulder_m > 1.9 and verge.kerb_m > 0.05 and chance(random, 0.7):
        places = _beside(route, segments, side, verge.shoulder_m - 0.9)
        places = places[random.random(len(places)) < random.uniform(0.2, 0.9)]
        panels.append(boxes(places, draw_bodies(random, len(places), lorries=0.0)))
    if chance(random, 0.65):
        bottom_m, top_m, setback_m, depth_m = (
            (0.4, 0.75, random.uniform(0.1, 1), 0.0),  # A guard rail,
            (-0.3, random.uniform(0.5, 1.1), random.uniform(0, 0.6), 0.0),  # a concrete barrier,
            (-0.3, 6.0, random.uniform(1.5, 9), 0.0),  # house fronts,
            (-0.3, random.uniform(0.4, 2.5), random.uniform(0.3, 6), 0.4),  # or a hedge.
        )[random.integers(4)]
        posts = _beside(route, segments, side, verge.shoulder_m + setback_m)[:, :2]
        look = (bottom_m, top_m, log_uniform(random, 0.6, 6), depth_m)
        fence = np.column_stack([posts[:-1], posts[1:], np.tile(look, (len(posts) - 1, 1))])
        whole = np.hypot(*np.diff(posts, axis=0).T) < 1.4 * _FENCE_STEP_M
        panels.append(fence[whole & (random.random(len(fence)) < random.uniform(0.7, 1.3))])
    for _ in range(random.integers(3)):  # Posts, people, trunks and bushes.
        places = _beside(route, segments, side, verge.shoulder_m + random.uniform(1.3, 7))
        places = places[random.random(len(places)) < random.uniform(0.1, 0.7)]
        size, height, shine = random.random((3, len(places)))
        size_m = 0.1 * 25**size
        body = (size_m, size_m, 0 * size, 0.4 + 3 * height**2, 0.6 * 15**shine, 0.3 * size_m)
        panels.append(boxes(places, np.column_stack(body)))
    return panels


def draw_bodies(random: np.random.Generator, count: int, lorries: float) -> FloatArray:
    """Returns [vehicle, (length, width, bottom, top, brightness, depth)]."""
    car, span = (3.8, 1.65, 0.12, 1.35, 0.2, 0.03), (1.2, 0.3, 0.2, 0.55, 3.0, 0.25)
    bodies = car + span * random.random((count, 6))
    bodies[random.random(count) < lorries] *= (2.0, 1.35, 1.5, 2.0, 1.0, 1.0)
    return bodies


@kernel
def boxes(places: FloatArray, bodies: FloatArray) -> FloatArray:
    """Returns four panels for each body whose (x, y, cos, sin) is known."""
    panels = np.empty((4 * len(places), 8))
    count = 0
    for i in range(len(places)):
        centre, forward = complex(places[i, 0], places[i, 1]), complex(places[i, 2], places[i, 3])
        if math.isnan(centre.real):
            continue
        corner = complex(bodies[i, 0], bodies[i, 1]) / 2
        corners = (corner, -corner.conjugate(), -corner, corner.conjugate(), corner)
        for j in range(4):
            start, end = centre + forward * corners[j], centre + forward * corners[j + 1]
            panels[count, :4] = start.real, start.imag, end.real, end.imag
            panels[count, 4:] = bodies[i, 2:]
            count += 1
    return panels[:count]


@kernel
def _beside(route: FloatArray, segments: FloatArray, side: float, clear_m: float) -> FloatArray:
    """Moves [station, (x, y, cos, sin)] sideways until `clear_m` from every lane, or to NaN."""
    places = np.full_like(route, np.nan)
    for i in range(len(route)):
        offset_m = 0.0
        while offset_m < _WIDEST_M:
            x_m = route[i, 0] - side * offset_m * route[i, 3]
            y_m = route[i, 1] + side * offset_m * route[i, 2]
            nearest_m = clear_m
            for j in range(len(segments)):
                if abs(segments[j, 0] - x_m) + abs(segments[j, 1] - y_m) < 2 * clear_m + 9:
                    nearest_m = min(nearest_m, outside_m(segments, j, x_m, y_m))
            if nearest_m > clear_m - 0.03:
                places[i] = x_m, y_m, route[i, 2], route[i, 3]
                break
            offset_m += clear_m - nearest_m
    return places
