"""Runs drivers and walkers together, so that each reacts to all the others."""

import dataclasses

import numpy as np
from numpy.random import Generator

from drivecore.arrays import FloatArray
from drivecore.compiled import kernel
from rotr_tf.simulation import driving, sight, walking
from rotr_tf.simulation.curves import Points
from rotr_tf.simulation.demand import Trips
from rotr_tf.simulation.rules import Rules
from rotr_tf.simulation.walkers import Crowd


@dataclasses.dataclass(frozen=True, eq=False)
class Traffic:
    """The truth about every road user.

    Attributes:
        movers: [agent] `MOVER` records, for class and size.
        time_s: [step] `STEP_S` apart.
        xy: [agent, step] centres, NaN where the agent is absent.
        ahead: [agent, step] unit headings.
    """

    movers: np.ndarray
    time_s: FloatArray
    xy: Points
    ahead: Points


def run_traffic(
    movers: np.ndarray, trips: Trips, crowd: Crowd, rules: Rules, time_s: FloatArray, rng: Generator
) -> Traffic:
    """Moves the drivers of `trips` and the walkers of `crowd`, who are `movers` in that order."""
    xy = np.full((len(movers), len(time_s)), np.nan, complex)
    ahead, scratch = np.ones_like(xy), np.zeros(len(movers), sight.SIGHTING)
    _run(movers, trips, crowd, rules, scratch, xy, ahead, rng)
    return Traffic(movers, time_s, xy, ahead)


@kernel
def _run(
    movers: np.ndarray,
    trips: Trips,
    crowd: Crowd,
    rules: Rules,
    scratch: np.ndarray,
    xy: Points,
    ahead: Points,
    rng: Generator,
) -> None:
    present, on_road = np.empty(len(movers), np.int64), np.empty(len(movers), np.int64)
    for step in range(xy.shape[1]):
        present_count = on_road_count = 0
        for index, mover in enumerate(movers):
            if mover.present:
                xy[index, step], ahead[index, step] = mover.xy, mover.ahead
                present[present_count], on_road[on_road_count] = index, index
                present_count += 1
                on_road_count += mover.on_road
        driving.drive(step, movers, on_road[:on_road_count], trips, rules, scratch, rng)
        walking.walk(step, movers, present[:present_count], crowd, rules.walk, rng)
