"""One step of everyone who moves freely: a social force model that looks ahead."""

import cmath
import math

import numpy as np
from numpy.random import Generator

from drivecore.arrays import BoolArray, IntArray
from drivecore.compiled import lean_kernel
from rotr_tf.simulation.movers import STEP_S, Record, clip, drift, norm
from rotr_tf.simulation.walkers import NO_ROAD, ZEBRA, Crowd

_ARRIVED_M = 0.7
_LOOKING_M = 2.5  # from the kerb, at which one decides whether to stop
_REACTION_S = 1.0
_FORESIGHT_S = 3.0
_PERSONAL_M = 0.45


@lean_kernel
def walk(
    step: int,
    movers: np.ndarray,
    present: IntArray,
    crowd: Crowd,
    signals: BoolArray,
    rng: Generator,
) -> None:
    """Moves the walkers, who are the last of `movers`. `signals` is `Rules.walk`."""
    first = len(movers) - len(crowd.walkers)
    for index, walker in enumerate(crowd.walkers):
        me, leader = movers[first + index], crowd.walkers[walker.leader]
        me.present = walker.enter_s <= step * STEP_S and leader.waypoint < leader.end_waypoint
        if not me.present:
            continue
        whim = _whim(walker, rng)
        if walker.leader == index:
            walker.wish = whim * _lead(walker, me, movers, present, crowd, signals[:, step], rng)
        else:
            ahead = movers[first + walker.leader]
            astray = (ahead.xy + walker.slot * leader.course - me.xy) / 2.5
            catching_up = min(1.0, 0.15 + norm(leader.wish)) * _at_most(
                astray, 0.3 + norm(leader.wish) / 2
            )
            walker.wish = leader.wish * (1 + _at_most(0.6 * (whim - 1), 0.25)) + catching_up
            me.on_road = ahead.on_road
        wish = walker.wish + walker.fidget_mps * walker.fidget * (norm(walker.wish) < 0.3)
        force = (wish - walker.velocity) / walker.relax_s
        force += walker.shyness * _avoidance(first + index, movers, present, crowd)
        _move(walker, me, force)


@lean_kernel
def _whim(walker: Record, rng: Generator) -> complex:
    """Lets the walker's mind drift, and returns what it multiplies the wanted velocity by."""
    walker.mood, walker.veer = drift(walker.mood, 10.0, rng), drift(walker.veer, 7.0, rng)
    if rng.random() < walker.whims_per_s * STEP_S:
        walker.mood += 2.2 * rng.standard_normal()
        walker.veer += 2.5 * rng.standard_normal()
    if norm(walker.wish) < 0.3:
        walker.fidget = complex(
            drift(walker.fidget.real, 2.0, rng), drift(walker.fidget.imag, 2.0, rng)
        )
    faster = min(walker.mood_share * walker.mood, 0.6)
    return cmath.exp(complex(faster, clip(walker.veer_rad * walker.veer, -1, 1)))


@lean_kernel
def _lead(
    walker: Record,
    me: Record,
    movers: np.ndarray,
    present: IntArray,
    crowd: Crowd,
    signals: BoolArray,
    rng: Generator,
) -> complex:
    """Returns the velocity that follows the itinerary, and passes on to the next waypoint."""
    point = crowd.waypoints[walker.waypoint]
    to_go, speed_mps = point.xy - me.xy, walker.pace_mps * point.pace
    distance_m, stops = norm(to_go), point.wait_s > 0
    if point.crossing != NO_ROAD and distance_m < _LOOKING_M * (1 + walker.rides):
        far_side = crowd.waypoints[walker.waypoint + 1].xy
        passes = _may_cross(walker, me.xy, far_side, point.crossing, signals, movers, present)
        passes = passes and (not walker.waited_s or rng.random() < STEP_S / _REACTION_S)
        stops = True
    elif stops:
        passes = walker.waited_s > point.wait_s
    else:
        behind = (to_go / walker.course).real < 0 and distance_m < 2 * speed_mps
        passes = distance_m < point.reach_m * (1 + walker.rides) or behind
    if passes:
        walker.waypoint, walker.waited_s = walker.waypoint + 1, 0.0
        me.on_road = point.crossing != NO_ROAD
        return walker.course * me.speed_mps
    if stops and (walker.waited_s or distance_m < _ARRIVED_M * (1 + walker.rides)):
        walker.waited_s += STEP_S
        return 0j
    if stops:
        speed_mps = min(speed_mps, distance_m / (2.2 * walker.relax_s))
    # The slower one goes, or the nearer the waypoint, the tighter one turns.
    error_rad = cmath.phase(to_go / walker.course)
    turn_s = min(walker.turn_s * clip(me.speed_mps, 0.2, 1.0), 0.4 * distance_m / speed_mps)
    walker.course *= cmath.exp(1j * error_rad * min(1.0, STEP_S / turn_s))
    return walker.course * speed_mps / (1 + (0.12 + 0.4 * walker.rides) * error_rad**2)


@lean_kernel
def _may_cross(
    walker: Record,
    start: complex,
    end: complex,
    crossing: int,
    signals: BoolArray,
    movers: np.ndarray,
    present: IntArray,
) -> bool:
    if crossing >= 0 and (signals[crossing] or walker.heeds_lights):
        return signals[crossing]
    for other in present:
        it = movers[other]
        if not it.on_road or it.speed_mps < 2.5:
            continue
        near, far = (start - it.xy) / it.ahead, (end - it.xy) / it.ahead
        share = near.imag / (near.imag - far.imag + 1e-9)
        meeting_m = near.real + share * (far.real - near.real)
        if not 0 < share < 1 or meeting_m < 0:
            continue
        later_s = meeting_m / it.speed_mps - share * norm(end - start) / walker.pace_mps
        will_stop = crossing == ZEBRA and meeting_m > 4 + it.speed_mps**2 / 4
        if -2 < later_s < walker.margin_s and not will_stop:
            return False
    return True


@lean_kernel
def _avoidance(index: int, movers: np.ndarray, present: IntArray, crowd: Crowd) -> complex:
    """Returns an acceleration away from where each other will be when they come closest."""
    first = len(movers) - len(crowd.walkers)
    me, walker, force = movers[index], crowd.walkers[index - first], 0j
    for other in present:
        it = movers[other]
        apart = me.xy - it.xy
        if (
            other == index
            or norm(apart) > 4 + 2 * me.speed_mps
            or (other < first and not me.on_road)
        ):
            continue
        room_m, velocity = _PERSONAL_M + it.width_m / 2, it.speed_mps * it.ahead
        if other >= first:
            velocity = crowd.walkers[other - first].velocity
            room_m *= 0.55 if crowd.walkers[other - first].leader == walker.leader else 1.0
        spine_m = max(0.0, it.length_m - it.width_m) / 2
        apart -= it.ahead * clip((apart / it.ahead).real, -spine_m, spine_m)
        closing = walker.velocity - velocity
        closest_s = -(apart * closing.conjugate()).real / (norm(closing) ** 2 + 0.01)
        if closest_s < _FORESIGHT_S:
            miss = apart + closing * max(closest_s, 0.0)
            if norm(miss) < room_m:
                urgency = 1.6 / (max(closest_s, 0.0) + 0.8)
                force += miss / (norm(miss) + 0.01) * (room_m - norm(miss)) * urgency
    return _at_most(force, 1.5) * (1.0 if me.speed_mps > 0.3 else 0.3)


@lean_kernel
def _move(walker: Record, me: Record, force: complex) -> None:
    if walker.rides:
        # A bicycle gains speed slowly, and cannot move sideways.
        local = force / me.ahead
        sideways_mps2 = min(2.0, 0.3 + 0.8 * me.speed_mps)
        force = me.ahead * complex(
            clip(local.real, -2.5, 1.0), clip(local.imag, -sideways_mps2, sideways_mps2)
        )
    before = walker.velocity
    walker.velocity += _at_most(force, 2.5) * STEP_S
    me.xy += (before + walker.velocity) / 2 * STEP_S
    me.speed_mps = norm(walker.velocity)
    if me.speed_mps > 0.2:
        me.ahead = walker.velocity / me.speed_mps


@lean_kernel
def _at_most(vector: complex, length: float) -> complex:
    return vector * min(1.0, length / math.sqrt(norm(vector) ** 2 + 1e-12))
