"""One step of every driver and cyclist on the road."""

import math

import numpy as np
from numpy.random import Generator

from drivecore.arrays import IntArray
from drivecore.compiled import lean_kernel
from rotr_tf.simulation import giving_way, pedals, sight, steering
from rotr_tf.simulation.demand import Trips
from rotr_tf.simulation.movers import STEP_S, Record, clip, drift
from rotr_tf.simulation.rules import Rules

_PATIENCE_S = 6.0  # whoever finds no room to enter for this long stays away
_JAM_M = 70.0
_REVERSING_MPS = 1.1


@lean_kernel
def drive(
    step: int,
    movers: np.ndarray,
    on_road: IntArray,
    trips: Trips,
    rules: Rules,
    scratch: np.ndarray,
    rng: Generator,
) -> None:
    """Moves the drivers, who are the first of `movers`. `scratch` has a `SIGHTING` for each."""
    samples, width_m, entered = trips.samples, trips.lane_width_m, False
    for index, driver in enumerate(trips.drivers):
        me = movers[index]
        if not me.present:
            # One enters at a time, as two would not see each other.
            busy = entered and driver.along_m == driver.start_m
            if busy or not 0 <= step * STEP_S - driver.enter_s < _PATIENCE_S:
                continue
            steering.place(driver, me, samples)
        seen = scratch[: sight.look(index, driver, movers, on_road, samples, scratch)]
        if not me.present:
            entered |= _enter(driver, me, samples, seen, trips.jam_mps[driver.lane, step])
            continue
        if driver.halt_m - driver.along_m < 1.5 and me.speed_mps < 0.2:
            _halt(driver, me, samples, seen, width_m)
            continue
        steering.choose_lane(driver, me, samples, seen, width_m, rng)
        steering.dodge(driver, me, movers, samples, seen, width_m)
        free = pedals.cruise(driver, me.speed_mps, samples, _jam_speed(driver, step, trips))
        following, stopping = pedals.follow(driver, me, movers, seen, width_m)
        stopping = min(
            stopping,
            pedals.stop_within(driver, me.speed_mps, driver.halt_m - driver.along_m),
            giving_way.at_junctions(index, step, movers, on_road, trips, rules),
        )
        driver.demand_mps2 = min(
            following + driver.pull_mps2, pedals.approach(driver, free + driver.pull_mps2, stopping)
        )
        steering.steer(driver, me, samples, width_m, _accelerate(driver, me, rng))
        _move_on(driver, me, trips.passages)


@lean_kernel
def _jam_speed(driver: Record, step: int, trips: Trips) -> float:
    lane = driver.lane - trips.samples[int(driver.along_m)].first_lane
    jam_mps = trips.jam_mps[lane % len(trips.jam_mps), step]
    return math.sqrt(jam_mps**2 + 2 * max(0.0, driver.end_m - driver.along_m - _JAM_M))


@lean_kernel
def _enter(
    driver: Record, me: Record, samples: np.ndarray, seen: np.ndarray, jam_mps: float
) -> bool:
    """Joins the traffic at a speed that suits those ahead, if there is room."""
    speed_mps = min(driver.pace * samples[int(driver.along_m)].limit_mps, driver.top_mps)
    if driver.along_m > driver.start_m:
        speed_mps = 0.0 if driver.halt_m == driver.along_m else min(speed_mps, jam_mps)
    for it in seen:
        if it.ahead_m > -5 and abs(it.left_m - driver.left_m) < it.reach_m + 0.3:
            room_m = it.gap_m - driver.standstill_m - driver.headway_s * max(it.speed_mps, 0.0)
            if room_m < 0:
                return False
            speed_mps = min(speed_mps, math.sqrt(it.speed_mps**2 + driver.brake_mps2 * room_m))
    me.present, me.speed_mps, driver.enter_s = True, speed_mps, -np.inf
    return True


@lean_kernel
def _halt(
    driver: Record, me: Record, samples: np.ndarray, seen: np.ndarray, width_m: float
) -> None:
    """Reverses into the bay if that is the plan, waits, and pulls out into a gap."""
    me.speed_mps = me.accel_mps2 = me.signal_m = driver.demand_mps2 = 0.0
    me.passable, driver.held_at = True, driver.passage
    driver.still_s += STEP_S
    if driver.back_m > 0.05 and driver.still_s > 1.5:
        speed_mps = min(_REVERSING_MPS, 0.6 * (driver.still_s - 1.5), 0.1 + 0.6 * driver.back_m)
        moved_m = speed_mps * STEP_S
        slope = 1.8 * (driver.left_m - driver.halt_left_m) / max(driver.back_m, 1.0)
        driver.slope += clip(slope - driver.slope, -0.25 * moved_m, 0.25 * moved_m)
        driver.left_m -= driver.slope * moved_m
        driver.back_m -= moved_m
        driver.along_m -= moved_m
        driver.halt_m = driver.along_m
        steering.place(driver, me, samples)
    driver.halt_s -= STEP_S
    in_lane = abs(driver.left_m - driver.lane * width_m) < width_m / 2
    if driver.halt_s < 0 and (in_lane or steering.has_gap(me, seen, driver.lane * width_m)):
        driver.halt_m, driver.still_s, me.passable = np.inf, 0.0, driver.rides


@lean_kernel
def _accelerate(driver: Record, me: Record, rng: Generator) -> float:
    """Works the pedals, late and imperfectly, and returns the metres moved."""
    demand, speed_mps = max(driver.demand_mps2, -7.0), me.speed_mps
    driver.mood = drift(driver.mood, 20.0, rng)
    driver.tremor = drift(driver.tremor, 0.7, rng)
    if speed_mps > 1:
        driver.sway = drift(driver.sway, 5.0, rng)
        restoring = (driver.usual_headway_s - driver.headway_s) * STEP_S / 10
        driver.headway_s += restoring + 0.03 * driver.headway_s * rng.standard_normal()
    if speed_mps < 0.05:
        # Nobody sets off at once, or for a little more room.
        driver.ready_s = driver.ready_s + STEP_S if demand > 0.4 * driver.accel_mps2 else 0.0
        demand *= driver.ready_s > driver.reaction_s
    elif speed_mps < 0.4 and demand < 0.1:
        demand = min(demand, -0.4)
    demand += driver.tremor_mps2 * driver.tremor * min(1.0, speed_mps / 3)
    urgent = demand < me.accel_mps2 - 2.5
    me.accel_mps2 += (demand - me.accel_mps2) * (0.6 if urgent else min(0.8, STEP_S / driver.lag_s))
    me.speed_mps = max(0.0, speed_mps + me.accel_mps2 * STEP_S)
    if not me.speed_mps:
        me.accel_mps2 = 0.0
    driver.still_s = driver.still_s + STEP_S if me.speed_mps < 1.5 else 0.0
    return (speed_mps + me.speed_mps) / 2 * STEP_S


@lean_kernel
def _move_on(driver: Record, me: Record, passages: np.ndarray) -> None:
    rear_m = driver.along_m - me.length_m / 2
    while driver.passage < driver.end_passage and passages[driver.passage].end_m < rear_m:
        driver.passage += 1
        driver.arrived_s = np.inf
    me.present = driver.along_m < driver.end_m
