"""Generated networks: a road of any kind and bend, with the roads that meet it."""

import cmath
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from drivecore.arrays import FloatArray
from hrnet_maps.simulation import features
from hrnet_maps.simulation.config import AHEAD_M
from hrnet_maps.simulation.draws import chance, log_uniform, pick, sign
from hrnet_maps.simulation.lanes import driving_pose, lay_lanes
from hrnet_maps.simulation.plan import Plan, winding
from hrnet_maps.simulation.road import Mark, Pose, Road, Surroundings
from hrnet_maps.simulation.streets.junctions import join

Kind = Literal["residential", "street", "country", "motorway", "even"]
"""`even` is any number of equal lanes, whose lines may be of any type."""

_PAINTED: dict[Surroundings, float] = {
    "plain": 0.40,
    "town": 0.30,
    "country": 0.12,
    "tidy": 0.11,
    "open": 0.07,
}
_UNPAINTED: dict[Surroundings, float] = {"plain": 0.03, "town": 0.79, "country": 0.16, "tidy": 0.02}
_KINDS: dict[Surroundings, dict[Kind, float]] = {
    "plain": {"residential": 0.1, "street": 0.53, "country": 0.12, "motorway": 0.2, "even": 0.05},
    "town": {"residential": 0.35, "street": 0.6, "even": 0.05},
    "country": {"residential": 0.2, "country": 0.45, "motorway": 0.35},
    "tidy": {"even": 0.7, "street": 0.3},
    "open": {"even": 0.85, "street": 0.15},
}
_JUNCTIONS_PER_VIEW: dict[Kind, float] = {
    "residential": 0.9,
    "street": 0.8,
    "country": 0.3,
    "motorway": 0.0,
    "even": 0.15,
}
_TIGHTEST_M = 15.0
_BEYOND_M = 56.0  # A bend can keep a road in view for twice the view's length.
_JUNCTIONS_APART_M = 22.0
_MOST_LINES = 16


def generate_network(random: np.random.Generator, painted: bool, length_m: float) -> Road:
    """Returns roads, with or without boundaries, along which a view can reach `length_m` ahead."""
    drive_m = length_m - AHEAD_M
    surroundings = pick(random, _PAINTED if painted else _UNPAINTED)
    if drive_m and surroundings == "plain":  # Its verges are drawn anew for each sweep.
        surroundings = "town"
    kind = pick(random, _KINDS[surroundings])
    if not painted and chance(random, 0.75):
        kind = "residential"
    main = _main_road(random, kind, length_m)
    if surroundings == "town":
        _add_bays(random, main)
    places_m = _junction_places(random, kind, length_m)
    # An unpainted street may lead to a painted one.
    if not painted or (kind == "residential" and places_m and not drive_m and chance(random, 0.2)):
        main.unpaint()
    others = _add_junctions(random, main, places_m, painted, may_end=not drive_m)

    pose, road = driving_pose(random), _merged([main, *others])
    if surroundings != "plain" and not drive_m and chance(random, 0.14 if places_m else 0.03):
        pose = _turning_pose(random, main, places_m[0] if places_m else 12.0)
        ahead = cmath.rect(1, pose.heading_rad) * np.arange(-6.0, 7.0, 2.0)
        road = dataclasses.replace(road, route=np.c_[ahead.real + pose.x_m, ahead.imag + pose.y_m])
    return dataclasses.replace(road.seen_from(pose), surroundings=surroundings, drive_m=drive_m)


def _main_road(random: np.random.Generator, kind: Kind, length_m: float) -> Plan:
    """Returns the car's road, with its lane on the spine."""
    driven = length_m > AHEAD_M  # A long road with tight bends would cross itself.
    bends: Callable[[FloatArray], FloatArray]
    if kind == "motorway":
        bends = functools.partial(winding, random, radii_m=(150, 3e3))
    elif not driven and chance(random, 0.5 if kind == "even" else 0.14):
        bends = functools.partial(_one_bend, random)
    elif not driven and chance(random, 0.3):
        bends = np.zeros_like
    else:
        tight = not driven and chance(random, 0.2)
        bends = functools.partial(winding, random, radii_m=(12, 80) if tight else (45, 3e3))
    plan = Plan(length_m, bends, _BEYOND_M)
    _lay(random, plan, kind)
    if kind in ("residential", "street") and chance(random, 0.25):
        features.shift_lanes(random, plan)
    if kind != "residential" and chance(random, 0.06 if kind == "even" else 0.22):
        features.add_branch(random, plan)
    for _ in range(random.poisson(0.4 if kind == "street" else 0.1)):
        features.repaint(random, plan)
    if kind in ("street", "country") and not driven:
        for _ in range(random.poisson(0.2)):
            features.interrupt(random, plan)
        if chance(random, 0.1):
            features.split_line(random, plan)
    if kind == "street" and chance(random, 0.15):
        features.add_side_road(random, plan)
    if kind != "motorway" and chance(random, 0.06):
        features.add_crossing(plan, random.uniform(4, length_m))
    return plan


def _one_bend(random: np.random.Generator, along_m: FloatArray) -> FloatArray:
    """Returns [station] 1 / radius of an arc, which may turn the road right round."""
    radius_m = log_uniform(random, _TIGHTEST_M, 45 if chance(random, 0.5) else 400)
    start_m = random.uniform(0, 30) if chance(random, 0.4) else 0.0
    turn_rad = random.uniform(0.6, 1.8) if chance(random, 0.4) else math.pi + 0.3
    bent = ((along_m >= start_m) | (start_m == 0)) & (along_m < start_m + turn_rad * radius_m)
    return sign(random) / radius_m * bent


def _lay(random: np.random.Generator, plan: Plan, kind: Kind) -> None:
    if kind == "residential":
        _lay_residential(random, plan)
    elif kind == "even":
        _lay_even(random, plan)
    else:
        narrow = np.abs(plan.curvature).max() > 1 / 35
        lay_lanes(random, plan, motorway=kind == "motorway", street=kind == "street", narrow=narrow)


def _lay_residential(random: np.random.Generator, plan: Plan) -> None:
    """Lays two narrow lanes, anywhere on which the car may drive."""
    width_m = random.uniform(4.5, 7.5) if chance(random, 0.75) else random.uniform(3, 11)
    left_m = random.uniform(1.3, width_m - 1.3)
    sided = chance(random, 0.3)
    for share, mark, painted in (
        (0.0, Mark.SOLID, sided),
        (0.5, Mark.DASHED if chance(random, 0.7) else Mark.SOLID, width_m > 5 or not sided),
        (1.0, Mark.SOLID, sided),
    ):
        wobble_m = random.normal(0, 0.12) * np.sin(plan.along_m / random.uniform(6, 25))
        plan.edges.append(plan.edge(left_m - share * width_m + wobble_m, mark, painted))
    left, middle, right = (edge.offset_m for edge in plan.edges)
    plan.lanes += [(left, middle, -1), (middle, right, 1)]


def _lay_even(random: np.random.Generator, plan: Plan) -> None:
    """Lays up to 15 lanes, of which those inside a bend must have room."""
    lanes = int(random.integers(1, _MOST_LINES if chance(random, 0.45) else 6))
    width_m = random.uniform(2.7, min(4.0, 46 / lanes))
    on_the_left = random.binomial(lanes - 1, 0.5) if lanes > 6 else random.integers(lanes)
    any_type = chance(random, 0.5)
    for index in range(lanes + 1):
        outer = index in (0, lanes) and not any_type
        shares = {Mark.SOLID: 0.3, Mark.DASHED: 0.5, Mark.DOUBLE: 0.17, Mark.SOLID_AND_DASHED: 0.03}
        mark = Mark.SOLID if outer else pick(random, shares)
        plan.edges.append(plan.edge((on_the_left + 0.5 - index) * width_m, mark))
    for left, right in itertools.pairwise(plan.edges):
        plan.lanes.append((left.offset_m, right.offset_m, 1))


def _add_bays(random: np.random.Generator, plan: Plan) -> None:
    """Widens the road by lanes for parking, or by lay-bys between which the kerb comes back."""
    for side in (1, -1):
        if not chance(random, 0.25):
            continue
        width_m, inner_m = random.uniform(1.6, 2.5), plan.side_m(side)
        share = np.ones_like(inner_m)
        if chance(random, 0.6):
            phase = (plan.along_m / random.uniform(25, 70) + random.random()) % 1
            share = np.clip((np.abs(phase - 0.5) - random.uniform(0.05, 0.3)) * 12, 0, 1)
        outer_m = inner_m + side * width_m * share
        plan.lanes.append((inner_m, outer_m, 1))
        if chance(random, 0.2):  # Ticks between the spaces.
            for i in np.flatnonzero(share == 1)[::3].tolist():
                along_m = plan.along_m[i]
                plan.road.hatching.append(plan.bar((along_m, inner_m[i]), (along_m, outer_m[i])))


def _junction_places(random: np.random.Generator, kind: Kind, length_m: float) -> list[float]:
    per_m = _JUNCTIONS_PER_VIEW[kind] / AHEAD_M * (1 if length_m == AHEAD_M else 0.5)
    places_m: list[float] = []
    for along_m in np.sort(random.uniform(-6, length_m + 6, random.poisson(per_m * length_m))):
        if not places_m or along_m > places_m[-1] + _JUNCTIONS_APART_M:
            places_m.append(float(along_m))
    return places_m


def _add_junctions(
    random: np.random.Generator, main: Plan, places_m: list[float], painted: bool, may_end: bool
) -> list[Plan]:
    """Returns the roads that meet `main`, which may end at the last of them."""
    others: list[Plan] = []
    for along_m in places_m:
        ends = may_end and along_m == places_m[-1] and along_m > 8 and chance(random, 0.3)
        if ends and along_m > 12 and chance(random, 0.2):
            return others + _add_roundabout(random, main, along_m, painted)
        crosses = ends or chance(random, 0.35)
        turn_rad = math.pi / 2 + random.normal(0, 0.08 if chance(random, 0.55) else 0.5)
        turn_rad = sign(random) * min(max(turn_rad, 0.4), math.pi - 0.6)
        at = main.point(along_m, 0)
        other = _side_road(random, at, main.heading_at(along_m) * cmath.rect(1, turn_rad), painted)
        if ends:
            join(random, other, main, along_m, (-1,))
        else:
            join(random, main, other, 0.0, (1, -1) if crosses else (1,))
        others.append(other)
    for first, second in itertools.combinations(others, 2):
        second.unpaint_on(first)
    return others


def _add_roundabout(
    random: np.random.Generator, main: Plan, along_m: float, painted: bool
) -> list[Plan]:
    """Ends a road at a ring, and returns that and the roads that leave it."""
    radius_m, width_m = random.uniform(8, 20), random.uniform(4.5, 8)
    forward, round_m = main.heading_at(along_m), 2 * math.pi * radius_m
    ring = Plan(round_m, lambda along_m: np.full_like(along_m, 1 / radius_m), beyond_m=4.0)
    ring.place(main.point(along_m, 0), -1j * forward)
    for share, mark, probability in ((0.5, Mark.SOLID, 0.5), (-0.5, Mark.SOLID, 0.5)):
        edge = ring.edge(share * width_m, mark, painted and chance(random, probability))
        edge.painted &= (ring.along_m >= 0) & (ring.along_m < round_m)
        ring.edges.append(edge)
    ring.lanes.append((ring.edges[0].offset_m, ring.edges[1].offset_m, 1))
    join(random, ring, main, along_m, (-1,))
    arms = int(random.integers(2, 4))
    others = [ring]
    for arm in range(1, arms + 1):
        at_m = round_m * (arm + random.uniform(-0.15, 0.15)) / (arms + 1)
        others.append(_side_road(random, ring.point(at_m, 0), -1j * ring.heading_at(at_m), painted))
        join(random, ring, others[-1], 0.0, (1,))
    return others


def _side_road(random: np.random.Generator, at: complex, heading: complex, painted: bool) -> Plan:
    """Returns a road that passes through a point, and out of view at both ends."""
    bends = functools.partial(winding, random, radii_m=(35, 1e3))
    plan = Plan(AHEAD_M, bends if chance(random, 0.6) else np.zeros_like, behind_m=_BEYOND_M)
    plan.place(at, heading)
    residential = chance(random, 0.55 if painted else 0.9)
    _lay(random, plan, "residential" if residential else "street")
    if not painted or (residential and chance(random, 0.6)):
        plan.unpaint()
    return plan


def _merged(plans: list[Plan]) -> Road:
    """Returns the first plan's road with the others added."""
    for plan in plans:
        plan.trim_folds()
    road, *others = (plan.finish(stride=1) for plan in plans)
    for other in others:
        for name in ("lines", "lanes", "crossings", "stop_lines", "hatching"):
            getattr(road, name).extend(getattr(other, name))
    return road


def _turning_pose(random: np.random.Generator, main: Plan, along_m: float) -> Pose:
    """Returns the pose of a car that turns off its road near a place, or stands across it."""
    along_m = max(along_m - random.uniform(0, 5), 4.0)
    turn_rad = math.pi / 2 if chance(random, 0.25) else random.uniform(0.15, 1.5)
    at, heading_rad = main.point(along_m, 0), cmath.phase(main.heading_at(along_m))
    return Pose(at.real, at.imag, heading_rad + sign(random) * turn_rad)
