"""The acceleration that a driver wants for lights, stop signs and those who have priority."""

import math

import numpy as np

from drivecore.arrays import IntArray
from drivecore.compiled import lean_kernel
from rotr_tf.simulation import pedals
from rotr_tf.simulation.demand import Trips
from rotr_tf.simulation.movers import STEP_S, Record, clip
from rotr_tf.simulation.rules import Aspect, Rules

_HARD_MPS2 = 4.0
_TURNING_ON_RED, _CLEARING = -1, 9  # ranks below and above all others
_AMBER, _RED = int(Aspect.AMBER), int(Aspect.RED)


@lean_kernel
def at_junctions(
    index: int, step: int, movers: np.ndarray, on_road: IntArray, trips: Trips, rules: Rules
) -> float:
    """Considers the next two junctions, as they may lie close together."""
    me, driver, demand = movers[index], trips.drivers[index], np.inf
    was_held, driver.held_at = driver.held_at, -1
    for number in range(driver.passage, min(driver.passage + 2, driver.end_passage)):
        passage = trips.passages[number]
        line_m = passage.line_m - driver.along_m - me.length_m / 2
        if line_m > 25 + 6 * me.speed_mps:
            break
        aspect, movement = rules.aspects[passage.movement, step], passage.movement
        may_turn = aspect == _RED and (rules.turn_on_red[movement] or driver.runs_lights)
        # Each driver has a place of their own at which to stop.
        stop_m = line_m - 1.5 * (driver.standstill_m - 1.6)
        if line_m < 6 and number == driver.passage and me.speed_mps < 3:
            driver.arrived_s = min(driver.arrived_s, step * STEP_S)
        worth_mps2 = _HARD_MPS2 if aspect == _RED and not may_turn else driver.amber_mps2
        in_time = was_held == number or _can_stop(me, line_m + 1, worth_mps2)
        if (rules.stop_sign[movement] or may_turn) and driver.stopped_for < number:
            if stop_m < 2.5 and me.speed_mps < driver.rolling_mps:
                driver.stopped_for = number
            held = driver.stopped_for < number and line_m > -2 and (in_time or not may_turn)
        else:
            held = aspect >= _AMBER and not may_turn and in_time
        if held:
            driver.held_at = number
            return min(demand, pedals.stop_within(driver, me.speed_mps, stop_m))
        if rules.minor[movement] and line_m > 0:
            demand = min(demand, pedals.slow_to(driver, me.speed_mps, driver.looking_mps, line_m))
        rank = _TURNING_ON_RED if may_turn and line_m > -3 else rules.rank[movement]
        room_m = _room(index, step, movement, rank, line_m, movers, on_road, trips, rules)
        if room_m < np.inf:
            return min(demand, pedals.stop_within(driver, me.speed_mps, room_m))
    return demand


@lean_kernel
def _room(
    index: int,
    step: int,
    movement: int,
    rank: int,
    line_m: float,
    movers: np.ndarray,
    on_road: IntArray,
    trips: Trips,
    rules: Rules,
) -> float:
    """Returns how far the driver may go before having to wait; infinite if the way is free."""
    me, driver, room_m = movers[index], trips.drivers[index], np.inf
    for other in on_road:
        if other >= len(trips.drivers):
            break
        it, rival = movers[other], trips.drivers[other]
        for number in range(rival.passage, min(rival.passage + 2, rival.end_passage)):
            if number == rival.held_at:
                break
            theirs = trips.passages[number].movement
            enter_m = line_m + rules.enter_m[movement, theirs]
            if enter_m == np.inf or not _can_stop(me, enter_m, _HARD_MPS2):
                continue
            their_line_m = trips.passages[number].line_m - rival.along_m - it.length_m / 2
            their_enter_m = their_line_m + rules.enter_m[theirs, movement]
            their_leave_m = their_line_m + rules.leave_m[theirs, movement] + it.length_m / 2
            their_rank = rules.rank[theirs]
            if rules.aspects[theirs, step] == _RED:
                their_rank = _TURNING_ON_RED if rival.stopped_for == number else _CLEARING
            first = (-their_rank, rival.arrived_s, other) < (-rank, driver.arrived_s, index)
            committed = not _can_stop(it, their_enter_m, _HARD_MPS2)
            if their_leave_m < 0 or not (first or committed):
                continue
            leave_m = line_m + rules.leave_m[movement, theirs] + me.length_m / 2
            if _would_meet(driver, me, enter_m, leave_m, rival, it, their_enter_m, their_leave_m):
                wait_m = line_m + rules.wait_m[movement]
                too_late = not _can_stop(me, wait_m + 1.5, _HARD_MPS2)
                room_m = min(room_m, enter_m - 1 if too_late else wait_m)
    return room_m


@lean_kernel
def _would_meet(
    driver: Record,
    me: Record,
    enter_m: float,
    leave_m: float,
    rival: Record,
    it: Record,
    their_enter_m: float,
    their_leave_m: float,
) -> bool:
    """Whether the two would be where their ways cross at nearly the same time."""
    own_mps2 = 0.7 * driver.accel_mps2 if me.speed_mps < 5 else 0.0
    their_mps2 = clip(rival.demand_mps2, 0.0, 1.5)
    comes_s = _time_to(their_enter_m, it.speed_mps, their_mps2)
    gone_s = _time_to(their_leave_m, it.speed_mps, their_mps2)
    # Waiting makes drivers bolder, and nobody waits for ever for someone who is stuck.
    margin_s = driver.margin_s / (1 + driver.still_s / 12)
    return (
        comes_s < _time_to(leave_m, me.speed_mps, own_mps2) + margin_s
        and gone_s > _time_to(enter_m, me.speed_mps, own_mps2) - 0.3
        and (gone_s < 20 or driver.still_s < 5)
    )


@lean_kernel
def _can_stop(mover: Record, distance_m: float, brake_mps2: float) -> bool:
    return distance_m > mover.speed_mps**2 / (2 * brake_mps2)


@lean_kernel
def _time_to(distance_m: float, speed_mps: float, accel_mps2: float) -> float:
    distance_m = max(distance_m, 0.0)
    final_mps = math.sqrt(speed_mps**2 + 2 * accel_mps2 * distance_m)
    return 2 * distance_m / (speed_mps + final_mps + 1e-3)
