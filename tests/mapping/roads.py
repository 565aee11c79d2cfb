"""Made-up lines and paths, and what a map must always be."""

import numpy as np
import shapely

from drivecore.geometry import arc_length, resample
from drivecore.lanemap import Line


def polyline(*points):
    """Returns [point, xyz] a metre apart, through [xy] or [xyz] points."""
    points = np.array([(*point, 0)[:3] for point in points], np.float64)
    return resample(points, round(arc_length(points)[-1]) + 1)


def straight(y, start=0.0, stop=150.0, z=0.0):
    return polyline((start, y, z), (stop, y, z))


def arc(radius_m, first_deg=0, last_deg=360, centre=(0, 0)):
    angle = np.radians(np.linspace(first_deg, last_deg, 400))
    return polyline(*(centre + radius_m * np.stack([np.cos(angle), np.sin(angle)], axis=-1)))


def line(xyz, kind="solid"):
    return Line(xyz, [kind] * (len(xyz) - 1), np.ones(len(xyz) - 1, bool), 1.0)


def errors_m(points, lines):
    truth = shapely.MultiLineString([one[:, :2] for one in lines])
    return shapely.distance(shapely.points(points[:, :2]), truth)


def none_cross(lines):
    return shapely.MultiLineString([one.xyz[:, :2] for one in lines]).is_simple


def reachable(lane_map):
    """Returns the lanelets that a car can get to from the first, changing lanes where it may."""
    found, lanelets = [lane_map.lanelets[0]], lane_map.lanelets
    for one in found:
        for other in lanelets:
            between = {one.left} & {other.right} or {one.right} & {other.left}
            may_change = any(way.type in ("dashed", "virtual") or way.crossed for way in between)
            if other not in found and (may_change or other.gate(0) == one.gate(-1)):
                found.append(other)
    return found


def lanes_at(lane_map, x):
    """Returns (right y, left y, whether it runs towards +x) of the lanes across one x."""
    lanes = []
    for lanelet in lane_map.lanelets:
        left, right = (way.xyz for way in (lanelet.left, lanelet.right))
        if left[:, 0].min() < x <= left[:, 0].max():
            ys = [round(side[np.abs(side[:, 0] - x).argmin(), 1], 1) for side in (left, right)]
            lanes.append((min(ys), max(ys), ys[0] > ys[1]))
    return sorted(lanes)
