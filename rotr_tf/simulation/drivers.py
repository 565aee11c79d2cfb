"""Simulated drivers and cyclists on the road: their habits, their trip and their state."""

import numpy as np
from numpy.random import Generator

from drivecore.scene import AgentClass
from rotr_tf.simulation.movers import draw_habits

_HEAVY_M = 6.0
_STEADY_SHARE = 0.05  # cruise control, or a very even rider

# See `draw_habits` for the columns.
_HABITS = {
    "pace": (1.0, 1.0, 0.04, 0.1),  # share of the street's speed
    "top_mps": (60.0, 4.8, 0.15, 0.24),
    "accel_mps2": (2.2, 1.0, 0.14, 0.18),
    "fade": (1.9, 1.7, 0.2, 0.25),  # the larger, the later acceleration fades with speed
    "brake_mps2": (1.7, 1.1, 0.14, 0.24),
    "easing_s": (0.55, 0.4, 0.2, 0.5),  # the larger, the gentler the end of a stop
    "coasting": (0.6, 0.6, 0.2, 0.35),  # how early it eases off before a stop
    "cornering_mps2": (2.8, 2.0, 0.14, 0.15),
    "usual_headway_s": (1.05, 0.6, 0.14, 0.3),
    "standstill_m": (2.2, 0.9, 0.15, 0.3),
    "anticipation": (0.3, 0.2, 0.2, 0.35),  # share of the leader's acceleration that is copied
    "matching_per_s": (0.17, 0.06, 0.2, 0.3),  # how soon it takes on the leader's speed
    "lag_s": (0.55, 0.5, 0.15, 0.25),  # of the pedals
    "reaction_s": (0.55, 0.8, 0.2, 0.55),  # before setting off
    "mood_share": (0.07, 0.1, 0.3, 0.4),  # by which the wanted speed varies
    "tremor_mps2": (0.24, 0.12, 0.3, 0.35),
    "wander_m": (0.2, 0.28, 0.25, 0.35),
    "sideways_mps": (0.85, 0.7, 0.1, 0.25),  # in a lane change
    "foresight_s": (9.0, 8.0, 0.2, 0.45),  # for getting into the right lane
    "whims_per_s": (0.003, 0.002, 0.6, 0.8),  # lane changes for no visible reason
    "margin_s": (1.3, 0.8, 0.25, 0.4),  # left to whoever has priority
    "amber_mps2": (2.8, 1.5, 0.1, 0.2),  # the hardest braking that a light is worth
    "rolling_mps": (1.0, 3.0, 0.5, 0.6),  # what passes for a stop at a stop sign
    "looking_mps": (5.0, 4.5, 0.2, 0.3),  # at a line where others have priority
}
_TRIP = {
    "enter_s": float,
    "start_m": float,
    "end_m": float,
    "passage": int,  # the first that is not yet behind
    "end_passage": int,
    "halt_m": float,  # where it parks or drops someone off; infinite if nowhere
    "halt_left_m": float,
    "halt_s": float,
    "back_m": float,  # how far it then reverses, into the bay
}
_STATE = {
    "along_m": float,
    "left_m": float,
    "slope": float,  # of `left_m` against `along_m`
    "aim_m": float,  # the `left_m` that it steers for
    "lane": int,
    "wanted_lane": int,  # one that it must reach, but has no gap for
    "dodge_m": float,  # to the left of the lane, round an obstacle
    "demand_mps2": float,
    "pull_mps2": float,  # towards the leader's speed
    "headway_s": float,
    "mood": float,
    "tremor": float,
    "sway": float,
    "ready_s": float,  # how long it has been free to set off
    "still_s": float,
    "stopped_for": int,  # the last passage whose stop sign it has obeyed
    "held_at": int,  # the passage before which a light or a sign holds it
    "arrived_s": float,  # when it reached the current stop line
}
_QUIRKS = {"bias_m": float, "cutting_m": float, "rides": bool, "runs_lights": bool}

DRIVER = np.dtype(
    list((dict.fromkeys(_HABITS, float) | _TRIP | _STATE | _QUIRKS).items()), align=True
)


def random_drivers(movers: np.ndarray, rng: Generator) -> np.ndarray:
    """Returns a `DRIVER` record for each of the `MOVER` records, without a trip."""
    count = len(movers)
    drivers = np.zeros(count, DRIVER)
    rides = drivers["rides"] = movers["agent_class"] == AgentClass.CYCLIST
    draw_habits(drivers, _HABITS, rng)
    heavy = movers["length_m"] > _HEAVY_M
    for name, share in {"accel_mps2": 0.6, "cornering_mps2": 0.65, "pace": 0.9}.items():
        drivers[name][heavy] *= share
    # Mopeds and motorcycles are cyclists too, in most datasets.
    powered = rides & (rng.random(count) < rng.choice([0.05, 0.5], p=[0.75, 0.25]))
    drivers["top_mps"][powered] *= rng.uniform(1.2, 2.6, powered.sum())
    drivers["accel_mps2"][powered] *= 1.6

    steady = rng.random(count) < _STEADY_SHARE
    for name in ("mood_share", "tremor_mps2", "wander_m"):
        drivers[name][steady] *= rng.uniform(0, 0.2, steady.sum())

    drivers["bias_m"] = rng.normal(rng.normal(0, 0.1), np.where(rides, 0.45, 0.24))
    drivers["cutting_m"] = rng.normal(rng.normal(0.2, 0.4), np.where(rides, 1.2, 0.6))
    drivers["runs_lights"] = rides & (rng.random(count) < rng.uniform(0, 0.5))
    for name in ("mood", "tremor", "sway"):
        drivers[name] = rng.standard_normal(count)
    drivers["headway_s"] = drivers["usual_headway_s"]
    drivers["halt_m"] = drivers["arrived_s"] = np.inf
    drivers["stopped_for"] = drivers["held_at"] = -1
    return drivers
