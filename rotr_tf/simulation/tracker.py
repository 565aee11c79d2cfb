"""A randomised tracker: what a real sensor and its software make of the truth."""

import dataclasses
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import signal

from drivecore.arrays import BoolArray, FloatArray
from drivecore.geometry import arc_length
from drivecore.scene import AgentClass, Tracks
from rotr_tf.simulation import curves
from rotr_tf.simulation.motion import Traffic

_RATES_HZ = {2.0: 0.02, 5.0: 0.07, 10.0: 0.81, 12.5: 0.03, 20.0: 0.03, 25.0: 0.04}
_QUALITIES = {"clean": 0.12, "smoothed": 0.36, "keyframed": 0.27, "jittery": 0.15, "raw": 0.1}


@dataclasses.dataclass(frozen=True)
class Tracker:
    """One recording set-up. The defaults record the truth.

    Attributes:
        rate_hz: Frames a second.
        uneven: Whether frames come early and late, and some not at all.
        range_m: How far it sees.
        on_board: Whether it rides on a vehicle. Otherwise it stands at the origin.
        white_m: Typical size of the position error that is new in each frame.
        drift_m: Typical size of the position error that lasts.
        drift_s: How long that error lasts.
        smoothing_s: Window of the polynomial filter that smooths finished tracks.
        keyframes_s: Mean time between the frames at which positions are measured; the speed
            is constant in between. 0 measures every frame.
        losses_per_s: How often a track is lost for a while.
        headings: Whether it reports headings.
        sizes: Whether it reports sizes.
    """

    rate_hz: float = 10.0
    uneven: bool = False
    range_m: float = np.inf
    on_board: bool = False
    white_m: float = 0.0
    drift_m: float = 0.0
    drift_s: float = 1.0
    smoothing_s: float = 0.0
    keyframes_s: float = 0.0
    losses_per_s: float = 0.0
    headings: bool = True
    sizes: bool = True

    @classmethod
    def random(cls, max_rate_hz: float, rng: Generator) -> Self:
        """Draws a set-up, from survey quality to the raw output of a car's perception."""
        quality = rng.choice(list(_QUALITIES), p=list(_QUALITIES.values()))
        faults = {
            "clean": cls(white_m=rng.uniform(0, 0.01), drift_m=rng.uniform(0, 0.04)),
            "smoothed": cls(
                white_m=rng.uniform(0.02, 0.1),
                drift_m=rng.uniform(0.04, 0.25),
                smoothing_s=rng.uniform(1.0, 2.2),
            ),
            "keyframed": cls(drift_m=rng.uniform(0.05, 0.24), keyframes_s=rng.uniform(0.8, 2.2)),
            "jittery": cls(white_m=rng.uniform(0, 0.04), drift_m=rng.uniform(0.03, 0.2)),
            "raw": cls(white_m=rng.uniform(0.04, 0.2), drift_m=rng.uniform(0.1, 0.3)),
        }[quality]
        on_board = bool(rng.random() < 0.4)
        return dataclasses.replace(
            faults,
            rate_hz=min(rng.choice(list(_RATES_HZ), p=list(_RATES_HZ.values())), max_rate_hz),
            uneven=bool(rng.random() < (0.5 if quality == "raw" else 0.04)),
            range_m=rng.uniform(60, 120) if on_board else rng.uniform(70, 160),
            on_board=on_board,
            drift_s=rng.uniform(0.2, 0.7),
            losses_per_s=rng.uniform(0.01, 0.07) if on_board else rng.uniform(0, 0.015),
            headings=bool(rng.random() < (0.3 if quality == "raw" else 0.8)),
            sizes=bool(rng.random() < 0.5),
        )

    def frame_times(self, duration_s: float, rng: Generator) -> FloatArray:
        """Returns [frame] increasing times from 0 to about `duration_s`."""
        frames = np.arange(int(duration_s * self.rate_hz) + 1, dtype=float)
        if self.uneven:
            frames[1:] += rng.uniform(-0.2, 0.2, len(frames) - 1)
            frames = frames[(rng.random(len(frames)) > 0.04) | (frames == 0)]
        return np.round(frames / self.rate_hz, 3)

    def viewpoints(self, traffic: Traffic, rng: Generator) -> FloatArray:
        """Returns [frame, xy] where the sensor is."""
        present = np.isfinite(traffic.heading_rad)
        moves = np.nansum(np.abs(np.diff(traffic.xy, axis=1)), axis=(1, 2)) > 30
        drives = [body.agent_class is AgentClass.VEHICLE for body in traffic.bodies]
        odds = (moves & np.array(drives, bool)) * present.mean(axis=1) ** 4
        if not self.on_board or not odds.any():
            return np.zeros((len(traffic.time_s), 2))
        carrier = rng.choice(len(odds), p=odds / odds.sum())
        known = present[carrier]
        return curves.interpolate(traffic.time_s, traffic.time_s[known], traffic.xy[carrier, known])

    def observe(self, traffic: Traffic, viewpoints: FloatArray, rng: Generator) -> Tracks | None:
        """Returns the tracks seen from [frame, xy] `viewpoints`.

        Returns None if the first frame is empty, as the tracks' clock would then start late.
        """
        agents, frames = traffic.heading_rad.shape
        distance_m = np.linalg.norm(traffic.xy - viewpoints, axis=-1)
        lost, piece = self._losses((agents, frames), rng)
        reach_m = self.range_m * rng.uniform(0.7 if self.on_board else 1.0, 1.0, (agents, 1))
        seen = (distance_m < reach_m) & ~lost
        if not seen[:, 0].any():
            return None
        agent, frame = np.nonzero(seen)
        # Whatever leaves the view for more than a second comes back under a new name.
        starts = np.diff(traffic.time_s[frame], prepend=-np.inf) > 1.0
        starts[1:] |= (np.diff(agent) != 0) | (np.diff(piece[seen]) != 0)
        track = np.cumsum(starts) - 1

        xy = (traffic.xy + self._errors(traffic, rng))[seen]
        if self.smoothing_s:
            xy = np.concatenate(
                [self._smoothed(own) for own in np.split(xy, starts.nonzero()[0][1:])]
            )
        wobble_rad = 0.12 * self.drift_m * curves.smooth_noise(seen.shape, self.rate_hz, rng)
        return Tracks.from_rows(
            np.arange(track[-1] + 1).astype(str),
            track,
            traffic.time_s[frame],
            xy,
            classes=np.array([body.agent_class for body in traffic.bodies])[agent],
            heading_rad=(traffic.heading_rad + wobble_rad)[seen] if self.headings else np.nan,
            size_m=traffic.size_m[agent].round(1) if self.sizes else np.nan,
        )

    def _losses(self, shape: tuple[int, int], rng: Generator) -> tuple[BoolArray, FloatArray]:
        """Returns [agent, frame] whether the agent is lost, and how often its name has changed."""
        lost, renamed = np.zeros(shape, bool), np.zeros(shape)
        for agent, frame in np.argwhere(rng.random(shape) < self.losses_per_s / self.rate_hz):
            lost[agent, frame : frame + 1 + int(rng.exponential(0.6) * self.rate_hz)] = True
            # Smoothing goes by frames, so it cannot bridge a gap.
            renamed[agent, frame:] += self.smoothing_s > 0 or rng.random() < 0.3
        return lost, renamed

    def _errors(self, traffic: Traffic, rng: Generator) -> FloatArray:
        """Returns [agent, frame, xy] metres. Some agents, and some spells, are much worse."""
        shape = traffic.heading_rad.shape
        drift = curves.smooth_noise((2, *shape), self.drift_s * self.rate_hz, rng)
        errors = self.drift_m * drift + self.white_m * rng.standard_normal(drift.shape)
        spells = curves.smooth_noise(shape, 1.5 * self.rate_hz, rng)
        along, across = errors * np.exp(rng.normal(-0.25, 0.5, (shape[0], 1)) + 0.5 * spells)
        if self.keyframes_s:
            along += self._keyframe_errors(traffic, rng)
        ahead, left = (curves.direction(traffic.heading_rad + turn) for turn in (0, np.pi / 2))
        # A box's length is harder to see than its width.
        return along[..., None] * ahead + 0.55 * across[..., None] * left

    def _keyframe_errors(self, traffic: Traffic, rng: Generator) -> FloatArray:
        """Returns [agent, frame] how far ahead of the truth the interpolated position is."""
        time_s, errors = traffic.time_s, np.zeros(traffic.heading_rad.shape)
        for agent, present in enumerate(np.isfinite(traffic.heading_rad)):
            if present.any():
                own_s, along_m = time_s[present], arc_length(traffic.xy[agent, present])
                gaps_s = self.keyframes_s * rng.uniform(0.3, 1.7, len(own_s))
                keys_s = own_s[0] + np.cumsum(gaps_s)
                keys_s = np.concatenate([own_s[:1], keys_s[keys_s < own_s[-1]], own_s[-1:]])
                keys_m = np.interp(keys_s, own_s, along_m)
                # Waiting vehicles are placed exactly.
                keys_m += rng.normal(0, self.drift_m, len(keys_s)) * (np.gradient(keys_m) > 1)
                errors[agent, present] = np.interp(own_s, keys_s, keys_m) - along_m
        return curves.smoothed(errors.T, 0.15 * self.rate_hz).T

    def _smoothed(self, xy: FloatArray) -> FloatArray:
        """Pads with the end points, as some datasets do, so a track starts and ends slowly."""
        window = max(3, int(self.smoothing_s * self.rate_hz) | 1)
        return signal.savgol_filter(xy, window, polyorder=2, axis=0, mode="nearest")
