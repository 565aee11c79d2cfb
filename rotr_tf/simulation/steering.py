"""Which lane a driver takes, and how the vehicle moves across the road."""

import numpy as np
from numpy.random import Generator

from drivecore.compiled import lean_kernel
from rotr_tf.simulation.movers import STEP_S, Record, clip, norm

_PULL_OVER_M = 16.0
_DECIDE_EVERY_S = 0.6
_STEEPEST = 0.5  # of a lane change, in metres across for each metre along


@lean_kernel
def choose_lane(
    driver: Record,
    me: Record,
    samples: np.ndarray,
    sightings: np.ndarray,
    width_m: float,
    rng: Generator,
) -> None:
    """Changes lane to follow the route, to get on faster, or on a whim, if there is a gap."""
    if rng.random() > STEP_S / _DECIDE_EVERY_S:
        return
    first, last, ends_m = _useful_lanes(driver, me.speed_mps, samples)
    if driver.rides or driver.halt_m - driver.along_m < 100:
        last = first
    side = int(driver.lane < first) - int(driver.lane > last)
    driver.wanted_lane = driver.lane
    under_way = abs(driver.aim_m - _lane_m(driver, samples, width_m)) > 0.7 * width_m
    if under_way and ends_m > 25:
        return
    if side:
        last_chance = ends_m < 8 + 1.5 * me.speed_mps
        if last_chance or has_gap(me, sightings, (driver.lane + side) * width_m):
            driver.lane = driver.wanted_lane = driver.lane + side
        elif ends_m < 25 + 6 * me.speed_mps:
            driver.wanted_lane += side
        return
    lane = driver.lane + (1 if rng.random() < 0.5 else -1)
    if first <= lane <= last and me.speed_mps > 2:
        here_m, there_m = driver.lane * width_m, lane * width_m
        gain_mps = _prospect(me, sightings, there_m) - _prospect(me, sightings, here_m)
        urge = clip(1 + gain_mps, 0, 1) + 3 * clip(gain_mps - 1.5, 0, 6)
        tempted = rng.random() < 2 * _DECIDE_EVERY_S * driver.whims_per_s * urge
        if tempted and has_gap(me, sightings, there_m):
            driver.lane = driver.wanted_lane = lane


@lean_kernel
def has_gap(me: Record, sightings: np.ndarray, left_m: float) -> bool:
    """Whether moving across to `left_m` would make nobody brake hard."""
    for seen in sightings:
        if abs(seen.left_m - left_m) < seen.reach_m + 0.3:
            closing_mps = max(0.0, (me.speed_mps - seen.speed_mps) * np.sign(seen.ahead_m))
            if seen.gap_m < 1 + 0.3 * me.speed_mps + closing_mps * (0.8 + closing_mps / 4):
                return False
    return True


@lean_kernel
def dodge(
    driver: Record,
    me: Record,
    movers: np.ndarray,
    samples: np.ndarray,
    sightings: np.ndarray,
    width_m: float,
) -> None:
    """Goes round cyclists and halted vehicles, in the next or the oncoming lane if that is free."""
    here, usual_m, needed_m = samples[int(driver.along_m)], _lane_m(driver, samples, width_m), 0.0
    for seen in sightings:
        near = seen.gap_m < (9 + 3 * (me.speed_mps - seen.speed_mps) if seen.ahead_m > 0 else 1.5)
        slower = seen.speed_mps < max(me.speed_mps - 0.3, 0.5 if driver.rides else 7.0)
        if movers[seen.mover].passable and near and slower and seen.left_m < usual_m + 1:
            needed_m = max(needed_m, seen.left_m + seen.reach_m + 0.7 - usual_m)
    if needed_m > 0.9 + driver.rides * here.verge_m and driver.dodge_m < 0.9:
        allowed = here.overtaking or driver.lane < here.last_lane
        needed_m *= allowed and has_gap(me, sightings, usual_m + needed_m + 0.5)
    driver.dodge_m = min(needed_m, width_m)


@lean_kernel
def steer(driver: Record, me: Record, samples: np.ndarray, width_m: float, moved_m: float) -> None:
    """Moves the vehicle along its route, and towards its place across the road."""
    lane_m = _lane_m(driver, samples, width_m) + driver.dodge_m
    ahead = samples[int(min(driver.along_m + 0.7 * me.speed_mps, driver.end_m))]
    cut_m = driver.cutting_m * clip(12 * ahead.curvature, -1, 1)
    goal_m = lane_m + driver.bias_m + driver.wander_m * driver.sway + cut_m
    if driver.halt_m - driver.along_m < _PULL_OVER_M and not driver.back_m:
        goal_m = lane_m = driver.halt_left_m
    me.signal_m = lane_m - driver.left_m + (driver.wanted_lane - driver.lane) * width_m

    stride_m = min(driver.sideways_mps * STEP_S, _STEEPEST * moved_m)
    driver.aim_m += clip(goal_m - driver.aim_m, -stride_m, stride_m)
    # A damped spring in distance, not in time: a standing vehicle cannot move sideways.
    settle_m = max(1.5, 0.6 * me.speed_mps)
    pull = (driver.aim_m - driver.left_m) / settle_m**2 - 1.7 * driver.slope / settle_m
    driver.slope += pull * moved_m
    forward_m = moved_m / np.sqrt(1 + driver.slope**2)
    driver.left_m += driver.slope * forward_m
    onward = position(samples, driver.along_m + 1, driver.left_m)
    stretch = norm(onward - position(samples, driver.along_m, driver.left_m))
    driver.along_m += forward_m / max(stretch, 0.3)
    place(driver, me, samples)


@lean_kernel
def place(driver: Record, me: Record, samples: np.ndarray) -> None:
    """Sets the vehicle's pose from its place on the route."""
    # The body points along the path of its rear half.
    at, share = divmod(driver.along_m - 0.2 * me.length_m, 1.0)
    tangent = (1 - share) * samples[int(at)].tangent + share * samples[int(at) + 1].tangent
    ahead = tangent * complex(1, driver.slope)
    me.xy, me.ahead = position(samples, driver.along_m, driver.left_m), ahead / norm(ahead)


@lean_kernel
def position(samples: np.ndarray, along_m: float, left_m: float) -> complex:
    """Returns the point at a place on a route."""
    at = int(along_m)
    before, after, share = samples[at], samples[at + 1], along_m - at
    start = before.xy + 1j * before.tangent * (left_m - before.left_m)
    end = after.xy + 1j * after.tangent * (left_m - after.left_m)
    return start + share * (end - start)


@lean_kernel
def _lane_m(driver: Record, samples: np.ndarray, width_m: float) -> float:
    """Returns the middle of the driver's lane, or for a cyclist its side."""
    return driver.lane * width_m - driver.rides * samples[int(driver.along_m)].verge_m


@lean_kernel
def _useful_lanes(driver: Record, speed_mps: float, samples: np.ndarray) -> tuple[int, int, float]:
    """Returns the first and last lane that lead farthest, and how soon the driver's own ends."""
    at = int(driver.along_m)
    first, last, ends_m, narrowing = samples[at].first_lane, samples[at].last_lane, np.inf, True
    reach_m = 30 + driver.foresight_s * max(speed_mps, 5.0)
    for ahead in range(at, int(min(driver.along_m + reach_m, driver.end_m)), 3):
        sample = samples[ahead]
        if not sample.first_lane <= driver.lane <= sample.last_lane:
            ends_m = min(ends_m, ahead - at)
        if narrowing:
            narrowing = sample.first_lane <= last and sample.last_lane >= first
            first = min(max(first, sample.first_lane), last)
            last = max(min(last, sample.last_lane), first)
    return first, last, ends_m


@lean_kernel
def _prospect(me: Record, sightings: np.ndarray, left_m: float) -> float:
    """Returns the speed that a lane promises for the next seconds."""
    speed_mps = me.speed_mps + 5
    for seen in sightings:
        if seen.ahead_m > 0 and abs(seen.left_m - left_m) < seen.reach_m:
            speed_mps = min(speed_mps, seen.speed_mps + seen.gap_m / 8)
    return speed_mps
