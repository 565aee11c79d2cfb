"""A randomised tracker: whom a real sensor sees, when, and what it takes them for."""

import dataclasses
from typing import Self

import numpy as np
from numpy.random import Generator

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.scene import AgentClass, Tracks
from rotr_tf.simulation import curves
from rotr_tf.simulation.curves import Points
from rotr_tf.simulation.engine import Traffic
from rotr_tf.simulation.faults import Faults, Rows
from rotr_tf.simulation.movers import STEP_S

# Shares on roads and on open ground.
_RATES_HZ = {
    2.0: (0.02, 0.05),
    2.5: (0.0, 0.4),
    5.0: (0.08, 0.1),
    10.0: (0.83, 0.4),
    12.5: (0.03, 0.0),
    25.0: (0.04, 0.05),
}
_MISTAKEN_FOR = np.array(
    [AgentClass.OTHER, AgentClass.PEDESTRIAN, AgentClass.CYCLIST, AgentClass.VEHICLE]
)
_SHADOW_M = 0.8  # half the width of what a vehicle hides from a sensor on a roof
_SEEN_OVER_M = 25.0
_CATMULL_ROM = np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]]) / 2


@dataclasses.dataclass(frozen=True)
class Tracker:
    """One recording set-up. The defaults record the truth.

    Attributes:
        faults: Of its positions.
        rate_hz: Frames a second.
        uneven: Whether frames come early and late, and some not at all.
        range_m: How far it sees.
        on_board: Whether it rides on a vehicle. Otherwise it stands at the origin.
        occluded: Whether vehicles hide what lies behind them.
        losses_per_s: How often a track is lost for a while, for no such reason.
        mistaken_share: Of tracks that get a wrong class.
        classes: Whether it tells classes apart. Otherwise all are vehicles.
        headings: Whether it reports headings.
        sizes: Whether it reports sizes.
    """

    faults: Faults = dataclasses.field(default_factory=Faults)
    rate_hz: float = 10.0
    uneven: bool = False
    range_m: float = np.inf
    on_board: bool = False
    occluded: bool = False
    losses_per_s: float = 0.0
    mistaken_share: float = 0.0
    classes: bool = True
    headings: bool = True
    sizes: bool = True

    @classmethod
    def on_road(cls, max_rate_hz: float, rng: Generator) -> Self:
        """Draws a drone, a camera on a pole, or a car's perception."""
        faults = Faults.random(rng, on_road=True)
        on_board = bool(rng.random() < (0.8 if faults.is_raw else 0.35))
        narrow = not on_board and rng.random() < 0.2
        return cls(
            faults,
            _random_rate(max_rate_hz, rng, on_road=True),
            uneven=bool(rng.random() < (0.4 if faults.is_raw else 0.04)),
            range_m=rng.uniform(*((30, 60) if narrow else (60, 120) if on_board else (70, 170))),
            on_board=on_board,
            occluded=on_board and rng.random() < 0.5,
            losses_per_s=rng.uniform(0.005, 0.04) if on_board else rng.uniform(0, 0.01),
            mistaken_share=rng.uniform(0, 0.15) * (rng.random() < 0.3),
            classes=bool(rng.random() > (0.4 if faults.is_raw else 0.02)),
            headings=bool(rng.random() < (0.3 if faults.is_raw else 0.75)),
            sizes=bool(rng.random() < (0.2 if faults.is_raw else 0.55)),
        )

    @classmethod
    def on_open_ground(cls, range_m: float, max_rate_hz: float, rng: Generator) -> Self:
        """Draws a camera that looks down on people."""
        return cls(
            Faults.random(rng, on_road=False),
            _random_rate(max_rate_hz, rng, on_road=False),
            range_m=range_m,
            losses_per_s=rng.uniform(0, 0.01),
            mistaken_share=rng.uniform(0, 0.2) * (rng.random() < 0.15),
            headings=bool(rng.random() < 0.25),
            sizes=bool(rng.random() < 0.15),
        )

    def frame_times(self, duration_s: float, rng: Generator) -> FloatArray:
        """Returns [frame] increasing times from 0 to about `duration_s`."""
        frames = np.arange(int(duration_s * self.rate_hz) + 1, dtype=float)
        if self.uneven:
            frames[1:] += rng.uniform(-0.15, 0.15, len(frames) - 1)
            frames = frames[(rng.random(len(frames)) > 0.04) | (frames == 0)]
        return np.round(frames / self.rate_hz, 3)

    def viewpoints(self, traffic: Traffic, rng: Generator) -> Points:
        """Returns [step] where the sensor is."""
        if self.on_board:
            present = np.isfinite(traffic.xy) & (traffic.time_s >= 0)
            moves = np.nansum(np.abs(np.diff(traffic.xy)) * present[:, 1:], axis=1) > 30
            drives = traffic.movers["agent_class"] == AgentClass.VEHICLE
            odds = (moves & drives) * present.mean(axis=1) ** 4
            if odds.any():
                carrier = rng.choice(len(odds), p=odds / odds.sum())
                known = present[carrier]
                return np.interp(traffic.time_s, traffic.time_s[known], traffic.xy[carrier, known])
        return np.zeros(len(traffic.time_s), complex)

    def observe(
        self, traffic: Traffic, viewpoints: Points, time_s: FloatArray, rng: Generator
    ) -> Tracks | None:
        """Returns the tracks seen from [step] `viewpoints` at the [frame] times `time_s`.

        Returns None if the first frame is empty, as the tracks' clock would then start late.
        """
        steps, share = np.divmod((time_s - traffic.time_s[0]) / STEP_S + 1e-9, 1)
        steps = steps.astype(int)
        lost, piece = self._losses((len(traffic.xy), len(time_s)), rng)
        seen = self._in_view(traffic, viewpoints, steps, rng) & ~lost
        if not seen[:, 0].any():
            return None
        agent, frame = np.nonzero(seen)
        # Whatever leaves the view for more than a second comes back under a new name.
        starts = np.diff(time_s[frame], prepend=-np.inf) > 1.0
        starts[1:] |= (np.diff(agent) != 0) | (np.diff(piece[seen]) != 0)

        step, classes = steps[frame], traffic.movers["agent_class"][agent]
        around = traffic.xy[agent[:, None], step[:, None] + np.arange(-1, 3)]
        xy = (around * (np.vander(share, 4) @ _CATMULL_ROM)[frame]).sum(axis=1)
        velocity, ahead = (around[:, 2] - around[:, 1]) / STEP_S, traffic.ahead[agent, step]
        ahead += (traffic.ahead[agent, step + 1] - ahead) * share[frame]
        ahead = np.exp(1j * np.angle(ahead))
        rows = Rows(
            starts, frame, time_s[frame], xy, velocity, ahead, classes != AgentClass.VEHICLE
        )

        mistaken = (rng.random(len(rows.firsts)) < self.mistaken_share)[rows.track] & rows.small
        classes = np.where(mistaken, _MISTAKEN_FOR[classes], classes)
        heading_rad = np.nan
        if self.headings:
            wobble_rad = self.faults.drift_m * curves.smooth_noise(len(xy), self.rate_hz, rng)
            heading_rad = np.angle(ahead) + wobble_rad * np.where(rows.small, 1.0, 0.12)
        size_m = np.stack([traffic.movers[name] for name in ("length_m", "width_m")], axis=-1)
        return Tracks.from_rows(
            np.arange(len(rows.firsts)).astype(str),
            rows.track,
            rows.time_s,
            curves.pairs(self.faults.apply(rows, self.rate_hz, rng)).round(3),
            classes=classes if self.classes else AgentClass.VEHICLE,
            heading_rad=heading_rad,
            size_m=size_m.round(1)[agent] if self.sizes else np.nan,
        )

    def _in_view(
        self, traffic: Traffic, viewpoints: Points, steps: IntArray, rng: Generator
    ) -> BoolArray:
        """Returns [agent, frame] whether each is there, in range and not hidden."""
        offsets = traffic.xy - viewpoints
        reach_m = self.range_m * rng.uniform(0.7 if self.on_board else 1.0, 1.0, (len(offsets), 1))
        in_range, there = np.abs(offsets) < reach_m, np.isfinite(offsets)
        seen = in_range[:, steps] & there[:, steps - 1] & there[:, steps + 2]
        if self.occluded:
            stride = round(1 / STEP_S)
            solid = traffic.movers["agent_class"] == AgentClass.VEHICLE
            for first in range(steps[0], steps[-1] + 1, stride):
                near = np.flatnonzero(in_range[:, first])
                hidden = near[_hidden(offsets[near, first], solid[near])]
                seen[hidden, slice(*steps.searchsorted([first, first + stride]))] = False
        return seen

    def _losses(self, shape: tuple[int, int], rng: Generator) -> tuple[BoolArray, IntArray]:
        """Returns [agent, frame] whether the agent is lost, and how often its name has changed."""
        lost, renamed = np.zeros(shape, bool), np.zeros(shape, np.int16)
        count = rng.poisson(self.losses_per_s / self.rate_hz * lost.size)
        for agent, frame in rng.integers(shape, size=(count, 2)):
            lost[agent, frame : frame + 1 + int(rng.exponential(0.6) * self.rate_hz)] = True
            # Smoothing goes by frames, so it cannot bridge a gap.
            renamed[agent, frame:] += self.faults.smoothing_s > 0 or rng.random() < 0.3
        return lost, renamed


def _random_rate(max_rate_hz: float, rng: Generator, *, on_road: bool) -> float:
    shares = [both[not on_road] for both in _RATES_HZ.values()]
    return min(float(rng.choice(list(_RATES_HZ), p=shares)), max_rate_hz)


def _hidden(offsets: Points, solid: BoolArray) -> BoolArray:
    """Returns [agent] whether each is far from the sensor, and right behind a solid one."""
    distance_m = np.abs(offsets)
    blockers = offsets[solid & (distance_m > 2)]
    local = blockers * np.exp(-1j * np.angle(offsets))[:, None]
    between = (local.real > 0) & (local.real < distance_m[:, None] - 4)
    return (distance_m > _SEEN_OVER_M) & (between & (np.abs(local.imag) < _SHADOW_M)).any(axis=1)
