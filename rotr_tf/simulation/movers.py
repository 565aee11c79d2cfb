"""What every road user is and shows to the others, and the clock that moves them all."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from drivecore.compiled import lean_kernel
from drivecore.scene import AgentClass

STEP_S = 0.2

Record = Any
"""One element of a structured array, whose fields kernels read as attributes."""

MOVER = np.dtype(
    [
        ("agent_class", int),
        ("length_m", float),
        ("width_m", float),
        ("xy", complex),  # of its centre
        ("ahead", complex),
        ("speed_mps", float),
        ("accel_mps2", float),
        ("signal_m", float),  # how far to the left it shows that it wants to move
        ("present", bool),
        ("on_road", bool),
        ("passable", bool),  # whether drivers go round it, as it is not just queueing
    ],
    align=True,
)

_SIZES_M = {  # (shortest, longest), (narrowest, widest)
    AgentClass.VEHICLE: ((3.8, 5.4), (1.65, 2.1)),
    AgentClass.CYCLIST: ((1.5, 2.0), (0.55, 0.8)),
    AgentClass.PEDESTRIAN: ((0.4, 0.9), (0.5, 0.9)),
    AgentClass.OTHER: ((0.3, 1.5), (0.3, 1.0)),
}


def random_movers(classes: np.ndarray, rng: Generator, heavy_share: float = 0.0) -> np.ndarray:
    """Returns `MOVER` records of these classes. A share of the vehicles are trucks and buses."""
    movers = np.zeros(len(classes), MOVER)
    bounds_m = np.array(list(_SIZES_M.values()))[classes]
    heavy = (classes == AgentClass.VEHICLE) & (rng.random(len(classes)) < heavy_share)
    bounds_m[heavy] = (6.5, 14.0), (2.3, 2.55)
    movers["agent_class"], movers["ahead"] = classes, 1
    movers["length_m"], movers["width_m"] = rng.uniform(bounds_m[..., 0], bounds_m[..., 1]).T
    return movers


def draw_habits(
    people: np.ndarray, habits: Mapping[str, tuple[float, float, float, float]], rng: Generator
) -> None:
    """Fills fields of records with log-normal values.

    Args:
        people: Records that have each habit as a field, and `rides`.
        habits: For each: its median, its median among riders, and the spread of its logarithm
            between places and between people.
        rng: The source of chance.
    """
    for name, (usual, riding, by_place, by_person) in habits.items():
        own = rng.standard_normal(len(people)).clip(-2.5, 2.5)
        spread = by_place * rng.standard_normal() + by_person * own
        people[name] = np.where(people["rides"], riding, usual) * np.exp(spread)


@lean_kernel
def drift(value: float, memory_s: float, rng: Generator) -> float:
    """Returns the next value of an Ornstein-Uhlenbeck process of unit variance."""
    kept = 1 - STEP_S / memory_s
    return kept * value + math.sqrt(1 - kept * kept) * rng.standard_normal()


@lean_kernel
def clip(value: float, least: float, most: float) -> float:
    """Like `np.clip`, for one number."""
    return min(max(value, least), most)


@lean_kernel
def norm(vector: complex) -> float:
    """Like `abs`, without its slow guard against overflow."""
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)
