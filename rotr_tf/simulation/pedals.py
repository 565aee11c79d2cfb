"""The acceleration that a driver wants on a free road, behind others, and before a stop.

Following is IDM+ (Schakel et al., "Effects of Cooperative Adaptive Cruise Control on Traffic Flow
Stability"), with a share of the leader's acceleration and a headway that adapts and drifts.
"""

import math

import numpy as np

from drivecore.compiled import lean_kernel
from drivecore.scene import AgentClass
from rotr_tf.simulation.movers import STEP_S, Record, clip

_PREVIEW_S = 1.1
_COURTESY_MPS2 = -1.5  # the hardest braking for someone who only signals
_DEADLOCK_S = 5.0
_VEHICLE, _PEDESTRIAN = int(AgentClass.VEHICLE), int(AgentClass.PEDESTRIAN)


@lean_kernel
def cruise(driver: Record, speed_mps: float, samples: np.ndarray, cap_mps: float) -> float:
    """Tends to the wanted speed, and slows for bends and slower streets ahead."""
    at, mood = int(driver.along_m), math.exp(driver.mood_share * driver.mood)
    wanted_mps = mood * min(driver.pace * samples[at].limit_mps, driver.top_mps)
    free = driver.accel_mps2 * (1 - (speed_mps / wanted_mps) ** driver.fade)
    # Acceleration also fades with speed itself, as the engine's force does.
    free = max(free / (1 + (speed_mps / 22) ** 2), -0.6 * driver.brake_mps2)

    gentle_mps2, squared = 0.7 * driver.brake_mps2, cap_mps**2
    reach_m = speed_mps * (_PREVIEW_S + speed_mps / (2 * gentle_mps2)) + 4
    for ahead in range(at, int(min(driver.along_m + min(reach_m, 90), driver.end_m)), 2):
        sample = samples[ahead]
        there = driver.cornering_mps2 / (abs(sample.curvature) + 1e-5)
        if sample.limit_mps < samples[at].limit_mps:
            there = min(there, (mood * driver.pace * sample.limit_mps) ** 2)
        braking_m = max(0.0, ahead - driver.along_m - _PREVIEW_S * speed_mps)
        squared = min(squared, there + 2 * gentle_mps2 * braking_m)
    return min(free, max((math.sqrt(squared) - speed_mps) / _PREVIEW_S, -2 * driver.brake_mps2))


@lean_kernel
def slow_to(driver: Record, speed_mps: float, target_mps: float, distance_m: float) -> float:
    """Passes a place at no more than a speed."""
    braking_m = max(0.0, distance_m - _PREVIEW_S * speed_mps)
    allowed_mps = math.sqrt(target_mps**2 + 1.6 * driver.brake_mps2 * braking_m)
    return (allowed_mps - speed_mps) / _PREVIEW_S


@lean_kernel
def stop_within(driver: Record, speed_mps: float, distance_m: float) -> float:
    """Comes to rest after a distance."""
    wanted_m = 1 + speed_mps * (driver.easing_s + speed_mps / _braking_scale(driver))
    wanted = driver.accel_mps2 * (1 - (wanted_m / max(distance_m + 1, 0.3)) ** 2)
    return max(wanted, _calmly(speed_mps, distance_m))


@lean_kernel
def approach(driver: Record, free: float, stopping: float) -> float:
    """Joins the demands of the free road and of a stop, so that the pedal is eased early."""
    # At 1 this is the IDM, at 0 IDM+.
    both = driver.accel_mps2 - clip(max(free, stopping), 0, driver.accel_mps2)
    return min(free, stopping) - driver.coasting * min(both, 1.0)


@lean_kernel
def follow(
    driver: Record, me: Record, movers: np.ndarray, sightings: np.ndarray, width_m: float
) -> tuple[float, float]:
    """Returns the demands of those who move ahead, and of those who stand or cross in the way."""
    speed_mps, following, stopping = me.speed_mps, np.inf, np.inf
    nearest_m, faster_mps = np.inf, 0.0
    shift_m = me.signal_m * (driver.wanted_lane == driver.lane)
    for seen in sightings:
        if seen.ahead_m <= 0:
            continue
        it = movers[seen.mover]
        # The farther off someone is, the more of a move across will be done by then.
        done = clip(seen.gap_m / (4 + 2.5 * speed_mps), 0, 1)
        beside_m = seen.left_m - driver.left_m - done * shift_m
        if seen.alignment <= 0.5 or it.agent_class == _PEDESTRIAN:
            if _blocks(driver, speed_mps, seen, it, beside_m):
                stopping = min(stopping, stop_within(driver, speed_mps, seen.gap_m - 1.5))
        elif abs(beside_m) < seen.reach_m + 0.15:
            wanted = _behind(driver, speed_mps, seen, it)
            following = min(following, wanted)
            if seen.speed_mps < 1 and it.accel_mps2 < 0.1:
                stopping = min(stopping, wanted)
            if seen.gap_m < nearest_m:
                nearest_m, faster_mps = seen.gap_m, seen.speed_mps - speed_mps
        else:
            merges = seen.gap_m > 0 and abs(beside_m + it.signal_m) < seen.reach_m
            in_new_lane = abs(seen.left_m - driver.left_m - me.signal_m) < seen.reach_m
            if merges or (in_new_lane and abs(me.signal_m) > width_m / 2):
                wanted = _behind(driver, speed_mps, seen, it)
                following = min(following, max(wanted, _COURTESY_MPS2))
    _adapt(driver, speed_mps, nearest_m, faster_mps)
    return following, stopping


@lean_kernel
def _adapt(driver: Record, speed_mps: float, gap_m: float, faster_mps: float) -> None:
    """Drivers tend to their leader's speed before the gap demands it, and get used to the gap."""
    nearness = min(1.0, (8 + 1.5 * speed_mps) / max(gap_m, 1.0)) * min(1.0, speed_mps / 2)
    driver.pull_mps2 = driver.matching_per_s * nearness * clip(faster_mps, -3, 4)
    if speed_mps > 3:
        actual_s = (gap_m - driver.standstill_m) / speed_mps
        if actual_s < 1.6 * driver.headway_s:
            driver.headway_s += (max(actual_s, 0.3) - driver.headway_s) * STEP_S / 4


@lean_kernel
def _behind(driver: Record, speed_mps: float, seen: Record, leader: Record) -> float:
    closing_s = (speed_mps - seen.speed_mps) / _braking_scale(driver)
    room_m = driver.standstill_m + 3.0 * (leader.passable and leader.speed_mps < 0.5)
    crowding = (room_m + speed_mps * max(0.0, driver.headway_s + closing_s)) / max(seen.gap_m, 0.2)
    copied = driver.anticipation * leader.accel_mps2 * min(crowding, 1.0)
    calm = _calmly(speed_mps - seen.speed_mps, seen.gap_m - room_m / 2) + min(leader.accel_mps2, 0)
    return max(driver.accel_mps2 * (1 - crowding**2) + copied, calm)


@lean_kernel
def _calmly(closing_mps: float, distance_m: float) -> float:
    """Returns a little more braking than physics demands. The IDM overreacts to surprises."""
    return -0.6 - 1.2 * max(closing_mps, 0.0) ** 2 / (2 * max(distance_m - 0.3 * closing_mps, 0.1))


@lean_kernel
def _blocks(driver: Record, speed_mps: float, seen: Record, it: Record, beside_m: float) -> bool:
    """Whether someone who crosses or stands on the route will be there when the driver comes."""
    arrival_s = seen.gap_m / max(speed_mps, 2.0)
    if it.agent_class == _VEHICLE:
        leaves = abs(beside_m + seen.leftward_mps * 0.7 * arrival_s) > seen.reach_m
        stuck = driver.still_s > _DEADLOCK_S and it.speed_mps < 0.2
        # The corner of an oncoming vehicle is easily steered round.
        reach_m = seen.reach_m - 0.8 * (seen.alignment < -0.5)
        return abs(beside_m) < reach_m and arrival_s < 4 and not leaves and not stuck
    early_m = beside_m + seen.leftward_mps * clip(arrival_s - 1.5, 0, 3)
    late_m = beside_m + seen.leftward_mps * min(arrival_s + 2, 5.0)
    nearest_m = 0.0 if early_m * late_m < 0 else min(abs(early_m), abs(late_m))
    return nearest_m < seen.reach_m + 0.6 and seen.gap_m > speed_mps**2 / 12


@lean_kernel
def _braking_scale(driver: Record) -> float:
    return 2 * math.sqrt(driver.accel_mps2 * driver.brake_mps2)
