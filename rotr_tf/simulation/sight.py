"""What a driver sees: the other road users, measured along and across the driver's route."""

import numpy as np

from drivecore.arrays import IntArray
from drivecore.compiled import lean_kernel
from rotr_tf.simulation.movers import Record, clip, norm

SIGHTING = np.dtype(
    [
        ("mover", int),
        ("ahead_m", float),  # between centres; negative behind
        ("gap_m", float),  # between bumpers; negative alongside
        ("left_m", float),  # in the route's own measure
        ("reach_m", float),  # the two touch if their `left_m` differ by less
        ("alignment", float),  # cosine of its heading against the route
        ("speed_mps", float),  # along the route
        ("leftward_mps", float),
    ]
)

_BEHIND_M = 35.0
_BESIDE_M = 9.0


@lean_kernel
def look(
    index: int,
    driver: Record,
    movers: np.ndarray,
    on_road: IntArray,
    samples: np.ndarray,
    sightings: np.ndarray,
) -> int:
    """Fills `sightings` with those of `on_road` who are near the route, and returns how many."""
    me, count = movers[index], 0
    range_m = 45 + 4 * me.speed_mps
    first_m, last_m = max(driver.along_m - _BEHIND_M, driver.start_m), driver.end_m
    for other in on_road:
        it = movers[other]
        offset = (it.xy - me.xy) * me.ahead.conjugate()
        if other == index or offset.real < -_BEHIND_M or norm(offset) > range_m:
            continue
        # Newton's method finds the nearest sample; on a straight road, at once.
        along_m, sample, local = driver.along_m + offset.real, samples[0], 0j
        for _ in range(4):
            at = int(clip(along_m, first_m, last_m) + 0.5)
            sample = samples[at]
            local = (it.xy - sample.xy) * sample.tangent.conjugate()
            along_m = at + local.real
            if abs(local.real) < 1.5:
                break
        left_m = sample.left_m + local.imag
        if abs(local.real) > 3 or abs(left_m - driver.left_m) > _BESIDE_M:
            continue
        heading = it.ahead * sample.tangent.conjugate()
        cos, sin = abs(heading.real), abs(heading.imag)
        seen = sightings[count]
        seen.mover, seen.ahead_m, seen.left_m = other, along_m - driver.along_m, left_m
        seen.gap_m = abs(seen.ahead_m) - (me.length_m + it.length_m * cos + it.width_m * sin) / 2
        seen.reach_m = (me.width_m + it.width_m * cos + it.length_m * sin) / 2
        seen.alignment = heading.real
        seen.speed_mps, seen.leftward_mps = it.speed_mps * heading.real, it.speed_mps * heading.imag
        count += 1
    return count
