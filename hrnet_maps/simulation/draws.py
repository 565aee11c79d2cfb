"""Random draws that the simulator's parts share."""

import bisect
import functools
import itertools
import math
from collections.abc import Mapping

import numpy as np

from drivecore.arrays import FloatArray

_NOISE_ROWS = 2**19


def chance(random: np.random.Generator, probability: float) -> bool:
    """Returns True with the given probability."""
    return random.random() < probability


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    """Returns a number for which each doubling between the bounds is equally likely."""
    return low * math.pow(high / low, random.random())


def pick[Choice](random: np.random.Generator, shares: Mapping[Choice, float]) -> Choice:
    """Returns a key, with a probability in proportion to its value."""
    bounds = list(itertools.accumulate(shares.values()))
    return list(shares)[bisect.bisect_left(bounds, random.random() * bounds[-1])]


def sign(random: np.random.Generator) -> int:
    """Returns 1 or -1."""
    return 1 if chance(random, 0.5) else -1


def noise(random: np.random.Generator, count: int) -> FloatArray:
    """Returns [count, 3] standard normal values, which must not be written to.

    They are a random window on a fixed table: drawing them afresh would cost more than the rays.
    """
    if count >= _NOISE_ROWS:
        return random.standard_normal((count, 3), np.float32)
    start = random.integers(_NOISE_ROWS - count)
    return _noise_table()[start : start + count]


@functools.cache
def _noise_table() -> FloatArray:
    return np.random.default_rng(0).standard_normal((_NOISE_ROWS, 3), np.float32)
