"""The errors that trackers, filters and annotators leave in positions."""

import dataclasses
import functools
from typing import Self

import numpy as np
from numpy.random import Generator

from drivecore.arrays import BoolArray, FloatArray, IntArray
from rotr_tf.simulation import curves
from rotr_tf.simulation.curves import Points

# Shares on roads and on open ground.
_QUALITIES = {
    "clean": (0.11, 0.17),
    "smoothed": (0.28, 0.16),
    "oversmoothed": (0.09, 0.04),
    "keyframed": (0.23, 0.43),
    "jittery": (0.12, 0.15),
    "raw": (0.17, 0.05),
}
_STRIDES_HZ = 0.92
_ACROSS_SHARE = 0.45  # a box's length is harder to see than its width
_SMALL_SHARE = 0.3  # and a person is easier to place than a car


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """The truth at each observation, sorted by track and time.

    Attributes:
        starts: [row] whether it is its track's first.
        frame: [row] its number.
        time_s: [row].
        xy: [row].
        velocity: [row].
        ahead: [row] unit heading.
        small: [row] whether it is of anything but a vehicle.
    """

    starts: BoolArray
    frame: IntArray
    time_s: FloatArray
    xy: Points
    velocity: Points
    ahead: Points
    small: BoolArray

    @functools.cached_property
    def track(self) -> IntArray:
        return np.cumsum(self.starts) - 1

    @functools.cached_property
    def firsts(self) -> IntArray:
        """[track] its first row."""
        return np.flatnonzero(self.starts)


@dataclasses.dataclass(frozen=True)
class Faults:
    """What happens to positions between the road and the file. The defaults leave the truth.

    Attributes:
        white_m: Typical size of the error that is new in each frame.
        drift_m: Typical size of the error that lasts.
        drift_s: How long that error lasts.
        late_s: Typical error of the moment at which a position was really measured.
        stale_share: Of frames that repeat the positions of the frame before.
        keyframes_s: Mean time between the frames at which positions are measured; the velocity
            is constant in between. 0 measures every frame.
        smoothing_s: Window of the polynomial filter that smooths finished tracks.
        slow_ends: Whether that filter pads with the end points, so tracks start and end slowly.
        settling_s: How long a filter that starts from rest takes to find the speed.
        gait_m: How far a walker's position sways from side to side, as the head does.
        dead_band_mps: Anything slower is reported as standing.
    """

    white_m: float = 0.0
    drift_m: float = 0.0
    drift_s: float = 1.0
    late_s: float = 0.0
    stale_share: float = 0.0
    keyframes_s: float = 0.0
    smoothing_s: float = 0.0
    slow_ends: bool = False
    settling_s: float = 0.0
    gait_m: float = 0.0
    dead_band_mps: float = 0.0

    @classmethod
    def random(cls, rng: Generator, *, on_road: bool) -> Self:
        """Draws faults, from survey quality to the raw output of a car's perception."""
        shares = [both[not on_road] for both in _QUALITIES.values()]
        uniform, lasting_s = rng.uniform, rng.uniform(0.2, 0.7)
        match rng.choice(list(_QUALITIES), p=shares):
            case "clean":
                exact = rng.random() < 0.4
                return (
                    cls()
                    if exact
                    else cls(uniform(0, 0.01), uniform(0, 0.06), lasting_s, gait_m=uniform(0, 0.04))
                )
            case "smoothed":
                noisy = cls(uniform(0.02, 0.1), uniform(0.04, 0.27), lasting_s)
                return dataclasses.replace(
                    noisy, smoothing_s=uniform(1, 2.2), slow_ends=rng.random() < 0.7
                )
            case "oversmoothed":
                return cls(
                    drift_m=uniform(0.05, 0.4),
                    drift_s=uniform(0.8, 1.5),
                    smoothing_s=uniform(2.5, 4.5),
                    settling_s=uniform(0.4, 1.3) * (rng.random() < 0.6),
                    dead_band_mps=uniform(0.1, 0.6),
                )
            case "keyframed":
                keyframes_s = uniform(0.8, 2.2 if on_road else 3.2)
                smoothing_s = uniform(0.4, 0.9) * (on_road or rng.random() < 0.3)
                return cls(
                    0, uniform(0.06, 0.3), 0.3, keyframes_s=keyframes_s, smoothing_s=smoothing_s
                )
            case "jittery":
                return cls(
                    uniform(0, 0.03),
                    uniform(0.03, 0.16),
                    uniform(0.12, 0.6),
                    gait_m=uniform(0, 0.05),
                )
        stale_share = uniform(0.05, 0.2) * (rng.random() < 0.15)
        return cls(
            uniform(0.05, 0.2),
            uniform(0.06, 0.25),
            uniform(0.1, 0.4),
            uniform(0.003, 0.03),
            stale_share,
        )

    @property
    def is_raw(self) -> bool:
        """Whether these are the faults of a car's own perception."""
        return self.late_s > 0

    def apply(self, rows: Rows, rate_hz: float, rng: Generator) -> Points:
        """Returns [row] the positions as they are reported."""
        xy = rows.xy + self._noise(rows, rate_hz, rng)
        if self.stale_share:
            stale = rng.random(int(rows.frame.max()) + 1)[rows.frame] < self.stale_share
            stale &= ~rows.starts
            xy = np.where(stale, np.roll(xy, 1), xy)
        if self.keyframes_s:
            xy = self._between_keyframes(rows, xy, rate_hz, rng)
        if self.settling_s:
            first = rows.firsts[rows.track]
            fading = np.exp((rows.time_s[first] - rows.time_s) / self.settling_s)
            xy = xy + rows.velocity[first] * self.settling_s * fading
        if (reach := round(self.smoothing_s * rate_hz / 2)) > 1:
            xy = self._smoothed(rows, xy, reach)
        if self.dead_band_mps:
            steps = np.diff(xy, prepend=xy[0])
            lost = np.cumsum(steps * (np.abs(steps) * rate_hz < self.dead_band_mps))
            xy = xy - lost + lost[rows.firsts[rows.track]]
        return xy

    def _noise(self, rows: Rows, rate_hz: float, rng: Generator) -> Points:
        """Some tracks, and some spells, are much worse than others."""
        count = len(rows.xy)
        drift = curves.smooth_noise(2 * count, self.drift_s * rate_hz, rng).reshape(2, count)
        white = rng.standard_normal((3, count))
        spells = np.repeat(curves.smooth_noise(count // 5 + 1, 0.3 * rate_hz, rng), 5)[:count]
        scale = np.exp(rng.normal(-0.25, 0.5, len(rows.firsts))[rows.track] + 0.45 * spells)
        along, across = scale * (self.drift_m * drift + self.white_m * white[:2])
        local = np.where(
            rows.small, _SMALL_SHARE * (along + 1j * across), along + 1j * _ACROSS_SHARE * across
        )
        if self.gait_m:
            stride_rad = (
                2
                * np.pi
                * _STRIDES_HZ
                * rows.time_s
                * rng.normal(1, 0.1, len(rows.firsts))[rows.track]
            )
            walks = rows.small & (np.abs(np.abs(rows.velocity) - 1.4) < 1)
            local += walks * self.gait_m * (0.5 * np.sin(2 * stride_rad) + 1j * np.sin(stride_rad))
        return local * rows.ahead + rows.velocity * self.late_s * scale * white[2]

    def _between_keyframes(self, rows: Rows, xy: Points, rate_hz: float, rng: Generator) -> Points:
        count = len(xy)
        gaps = self.keyframes_s * rate_hz * rng.uniform(0.3, 1.7, count)
        is_key = rows.starts | np.roll(rows.starts, -1)
        is_key[(keys := np.cumsum(gaps))[keys < count].astype(int)] = True
        # Those who wait are placed exactly.
        placed = np.where(np.abs(rows.velocity) > 0.3, xy, rows.xy)
        clock = rows.time_s + rows.track * (rows.time_s.max() + 1)
        error = np.interp(clock, clock[is_key], placed[is_key]) - rows.xy
        # Vehicles keep to their curves between keyframes, as if measured along the lane.
        along = (error / rows.ahead).real + 0.4j * ((placed - rows.xy) / rows.ahead).imag
        return rows.xy + np.where(rows.small, error, along * rows.ahead)

    def _smoothed(self, rows: Rows, xy: Points, reach: int) -> Points:
        """A quadratic Savitzky-Golay filter over each track, padded by `reach` rows."""
        lengths = np.diff(rows.firsts, append=len(xy))
        track = np.repeat(np.arange(len(lengths)), lengths + 2 * reach)
        row = np.arange(len(track)) - reach * (2 * track + 1)
        first, last = rows.firsts[track], (rows.firsts + lengths - 1)[track]
        nearest = row.clip(first, last)
        padded = xy[nearest]
        if not self.slow_ends:
            padded = 2 * padded - xy[(2 * nearest - row).clip(first, last)]
        weights = np.linalg.pinv(np.vander(np.arange(-reach, reach + 1), 3))[-1]
        return np.convolve(padded, weights, "same")[row == nearest]
