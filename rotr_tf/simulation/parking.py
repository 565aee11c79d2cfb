"""Parked cars and things on the sidewalk, which take no part in the traffic."""

import numpy as np
from numpy.random import Generator

from drivecore.scene import AgentClass
from rotr_tf.simulation.curves import Points
from rotr_tf.simulation.engine import Traffic
from rotr_tf.simulation.movers import random_movers
from rotr_tf.simulation.network import Network
from rotr_tf.simulation.plan import PARKING_M

_BAY_M = 6
_MANOEUVRE_M = 13.0


def add_parked(traffic: Traffic, network: Network, halts: Points, rng: Generator) -> Traffic:
    """Fills a random share of the bays, but for those near where drivers halt."""
    occupancy, clutter = rng.triangular(0, 0.1, 0.7), 0.04 * (rng.random() < 0.3)
    places = [np.empty((3, 0), complex)]
    for way in (arm.leaving for arm in network.arms if arm.leaving):
        axis, tangents = (values[_BAY_M:-_BAY_M:_BAY_M] for values in way.samples)
        kerb_m = way.street.kerb_m(way.lane_width_m)
        for agent_class, right_m, share in (
            (AgentClass.VEHICLE, kerb_m - PARKING_M / 2, occupancy * way.street.parking),
            (AgentClass.OTHER, kerb_m + 0.5, clutter),
        ):
            if share:
                poses = [axis - 1j * right_m * tangents, tangents, np.full(len(axis), agent_class)]
                places.append(np.array(poses)[:, rng.random(len(axis)) < share])
    xy, ahead, classes = np.concatenate(places, axis=1)
    free = (np.abs(xy[:, None] - halts) > _MANOEUVRE_M).all(axis=1)
    count, steps = free.sum(), len(traffic.time_s)
    xy = xy[free] + ahead[free] * (rng.normal(0, 0.3, count) + 1j * rng.normal(0, 0.15, count))
    ahead = ahead[free] * np.exp(1j * rng.normal(0, 0.03, count))
    return Traffic(
        np.concatenate([traffic.movers, random_movers(classes[free].real.astype(int), rng)]),
        traffic.time_s,
        np.concatenate([traffic.xy, np.repeat(xy[:, None], steps, axis=1)]),
        np.concatenate([traffic.ahead, np.repeat(ahead[:, None], steps, axis=1)]),
    )
