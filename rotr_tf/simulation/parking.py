"""Parked cars, which take no part in SUMO's traffic."""

from collections.abc import Sequence

import numpy as np

from drivecore.geometry import arc_length
from rotr_tf.simulation import curves, drivers
from rotr_tf.simulation.motion import Traffic
from rotr_tf.simulation.network import Lane

_BAY_M = 6.3


def add_parked_cars(traffic: Traffic, strips: Sequence[Lane], rng: np.random.Generator) -> Traffic:
    """Returns the traffic with cars standing in a random share of the strips' bays."""
    occupancy = rng.uniform(0.05, 0.6)
    xy, heading_rad = [traffic.xy], [traffic.heading_rad]
    frames = len(traffic.time_s)
    for strip in strips:
        along_m = arc_length(strip.xy)
        bays_m = np.arange(8.0, along_m[-1] - 8.0, _BAY_M)
        taken_m = bays_m[rng.random(len(bays_m)) < occupancy]
        centres = curves.interpolate(taken_m, along_m, strip.xy)
        centres += rng.normal(0, 0.15, centres.shape)
        headings = np.interp(taken_m, along_m, curves.headings_of(strip.xy))
        headings += rng.normal(0, 0.03, headings.shape)
        xy.append(np.repeat(centres[:, None], frames, axis=1))
        heading_rad.append(np.repeat(headings[:, None], frames, axis=1))
    cars = [drivers.random_car(rng) for _ in range(sum(map(len, xy[1:])))]
    bodies = [*traffic.bodies, *cars]
    return Traffic(bodies, traffic.time_s, np.concatenate(xy), np.concatenate(heading_rad))
