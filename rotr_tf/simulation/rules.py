"""The rules of a network's junctions: who gives way to whom, and when the lights change."""

import enum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from drivecore.arrays import BoolArray, FloatArray, IntArray
from rotr_tf.simulation.network import Junction, Movement, Network
from rotr_tf.simulation.plan import Control

_HALF_CAR_M = 1.2
_WAVE_MPS = 13.0


class Aspect(enum.IntEnum):
    """What a movement's light shows."""

    NONE = 0
    GREEN = 1
    GREEN_YIELD = 2
    AMBER = 3
    RED = 4


class Rules(NamedTuple):
    """Distances count from a movement's stop line.

    Attributes:
        rank: [movement] the higher goes first; of equals, the first to arrive.
        minor: [movement] whether it comes from a street that gives way.
        stop_sign: [movement] whether it has one.
        turn_on_red: [movement] whether a red light counts as a stop sign.
        wait_m: [movement] where a driver who gives way waits.
        enter_m: [movement, other] where it first comes near the other; infinite if nowhere.
        leave_m: [movement, other] where it is clear of the other again.
        aspects: [movement, step] `Aspect` values.
        walk: [arm, step] whether the light lets people start across an arm of the network.
    """

    rank: IntArray
    minor: BoolArray
    stop_sign: BoolArray
    turn_on_red: BoolArray
    wait_m: FloatArray
    enter_m: FloatArray
    leave_m: FloatArray
    aspects: IntArray
    walk: BoolArray


def draw_rules(network: Network, time_s: FloatArray, rng: Generator) -> Rules:
    """Returns the rules, with random signal programmes at the [step] times."""
    count = len(network.movements)
    rules = Rules(
        np.zeros(count, np.int64),
        np.zeros(count, bool),
        np.zeros(count, bool),
        np.zeros(count, bool),
        np.zeros(count),
        np.full((count, count), np.inf),
        np.full((count, count), -np.inf),
        np.zeros((count, len(time_s)), np.uint8),
        np.zeros((len(network.arms), len(time_s)), bool),
    )
    turn_on_red = rng.random() < 0.45
    wave_s = rng.uniform(-40, 30) if rng.random() < 0.6 else None
    for junction in network.junctions:
        if not junction.movements:
            continue
        first = network.movements[junction.movements[0]]
        own = slice(first, first + len(junction.movements))
        sides = np.array([movement.side for movement in junction.movements])
        ranks = np.array([movement.source.street.rank for movement in junction.movements])
        control = junction.node.control
        if control is not Control.SIGNALS:
            rules.minor[own] = (ranks < ranks.max()) | (control is Control.ALL_WAY_STOP)
        if control is not Control.ALL_WAY_STOP:
            rules.rank[own] = 3 * ~rules.minor[own] + np.choose(sides + 1, [1, 2, 0])
        rules.stop_sign[own] = rules.minor[own] & (control is not Control.PRIORITY)
        rules.enter_m[own, own], rules.leave_m[own, own] = _conflicts(junction.movements)
        if control is Control.SIGNALS:
            rules.turn_on_red[own] = turn_on_red & (sides < 0)
            arms = [network.arms.index(arm) for arm in junction.arms]
            # A green wave starts the main street's phase as its traffic comes from the west.
            start_s = (
                rng.uniform(0, 1e3)
                if wave_s is None
                else wave_s + junction.node.xy.real / _WAVE_MPS
            )
            rules.aspects[own], rules.walk[arms] = _programme(junction, time_s - start_s, rng)
        # Someone who turns across oncoming traffic waits inside the junction.
        ahead = np.array([movement.source.tangents[-1] for movement in junction.movements])
        oncoming = (ahead[:, None] / ahead).real < -0.7
        room_m = np.where(oncoming, rules.enter_m[own, own], np.inf).min(axis=1) - 2
        inside = (sides > 0) & ~rules.minor[own] & np.isfinite(room_m)
        rules.wait_m[own] = np.where(inside, room_m.clip(0), 0)
    return rules


def _conflicts(movements: list[Movement]) -> tuple[FloatArray, FloatArray]:
    """Returns `enter_m` and `leave_m`. A movement's lanes count as one wide strip."""
    middles = [(m.lanes[0] + m.lanes[-1]) / 2 for m in movements]
    lines = np.array([m.curve(i, i + m.shift) for m, i in zip(movements, middles, strict=True)])
    lines = np.insert(lines, range(1, lines.shape[1]), (lines[:, 1:] + lines[:, :-1]) / 2, axis=1)
    along_m = np.abs(np.diff(lines, prepend=lines[:, :1])).cumsum(axis=1)[:, None]
    half_m = _HALF_CAR_M + np.array(
        [(len(m.lanes) - 1) * m.source.lane_width_m / 2 for m in movements]
    )
    points = lines.astype(np.complex64)
    apart_m = np.abs(points[:, None, :, None] - points[None, :, None, :]).min(axis=-1)
    rivals = np.array([[a.source is not b.source for b in movements] for a in movements])
    near = (apart_m < (half_m[:, None] + half_m)[..., None]) & rivals[..., None]
    return np.where(near, along_m, np.inf).min(-1), np.where(near, along_m, -np.inf).max(-1)


def _programme(
    junction: Junction, time_s: FloatArray, rng: Generator
) -> tuple[IntArray, BoolArray]:
    """Returns a fixed cycle's [movement, step] aspects and [arm, step] walk signals."""
    main = max(junction.arms, key=lambda arm: arm.street.rank)
    on_main = np.array([abs(np.sin(a.heading_rad - main.heading_rad)) < 0.5 for a in junction.arms])
    origins = np.array([junction.arms.index(movement.origin) for movement in junction.movements])
    left = np.array([movement.side > 0 for movement in junction.movements])
    nobody = np.zeros_like(on_main)

    phases = []  # (aspects, arms that may be crossed, seconds)
    for axis, longest_s in ((on_main, 55), (~on_main, 30)):
        served, green_s, style = axis[origins], rng.uniform(0.4, 1) * longest_s, rng.random()
        if style < 0.12:
            each = (origins == arm for arm in np.unique(origins[served]))
            phases += [(Aspect.GREEN * one, ~axis, 0.7 * green_s) for one in each]
            continue
        aspects = served * np.where(left, Aspect.GREEN_YIELD, Aspect.GREEN)
        if style < 0.5 and (served & left).any():
            phases.append((Aspect.GREEN * (served & left), nobody, rng.uniform(8, 18)))
            aspects *= ~left | (rng.random() < 0.4)
        phases.append((aspects, ~axis, green_s))

    amber_s, all_red_s = rng.uniform(3, 4.5), rng.uniform(0.5, 2.5)
    greens, walks, greens_s = (np.array(column) for column in zip(*phases, strict=True))
    ends_s = np.cumsum(greens_s + amber_s + all_red_s)
    clock_s = time_s % ends_s[-1]
    phase = np.searchsorted(ends_s, clock_s)
    left_s = ends_s[phase] - clock_s - amber_s - all_red_s
    shown = greens[phase].T
    closing = np.where(left_s > -amber_s, Aspect.AMBER, Aspect.RED)
    ends = (left_s < 0) & (np.roll(greens, -1, axis=0)[phase].T == 0)
    aspects = np.where(shown == 0, Aspect.RED, np.where(ends, closing, shown))
    return aspects, walks[phase].T & (left_s > 0.3 * greens_s[phase])
