"""Where a sensor's rays point. The designs of `UNSEEN` are kept out of training."""

import cmath
import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M, SimulationConfig
from hrnet_maps.simulation.draws import chance, log_uniform, pick, sign

_HIGHEST_DEG = 2.5  # Rays above this meet only what the bird's-eye image drops.
_USUAL_HEIGHT_M = 1.9
_UNSEEN_RINGS = (40, 80, 112)


class Rays(NamedTuple):
    """Arrays are [ray]. `slope` is the tangent of the elevation."""

    azimuth_rad: FloatArray
    slope: FloatArray
    laser: IntArray


@dataclasses.dataclass(frozen=True, eq=False)
class Spinning:
    """Lasers at fixed [laser] elevations, which fire every `step_deg` of a turn."""

    elevation_deg: FloatArray
    step_deg: float

    @property
    def lasers(self) -> int:
        return len(self.elevation_deg)

    def rays(
        self,
        random: np.random.Generator,
        span_rad: float,
        thinning: float,
        highest_deg: float = _HIGHEST_DEG,
    ) -> Rays:
        """Returns one in `thinning` of the rays within `span_rad` of straight ahead."""
        laser = np.flatnonzero(self.elevation_deg < highest_deg).astype(np.int16)
        step = math.radians(self.step_deg) * thinning
        turn = np.arange(-span_rad, span_rad - step, step, dtype=np.float32)
        azimuth = turn + step * random.random((len(laser), 1), np.float32)
        slope = np.tan(np.radians(self.elevation_deg[laser], dtype=np.float32))
        return Rays(azimuth.ravel(), slope.repeat(len(turn)), laser.repeat(len(turn)))


@dataclasses.dataclass(frozen=True)
class SolidState:
    """A few lasers that trace a curve, never twice the same, over a window in front."""

    curve: str
    wide_deg: float
    high_deg: float
    down_deg: float
    points: int
    turns: float
    lasers: int

    def rays(self, random: np.random.Generator, span_rad: float, thinning: float) -> Rays:
        """Returns one in `thinning` of the rays. The window is narrower than any `span_rad`."""
        time = np.linspace(0, 1, int(self.points / self.lasers / thinning), dtype=np.float32)
        fast = 2 * math.pi * (self.turns * time + random.random())
        if self.curve == "rosette":  # Two prisms that turn against each other.
            other = -0.6377 * fast + random.uniform(0, 2 * math.pi)
            across, up = (np.cos(fast) + np.cos(other)) / 2, (np.sin(fast) + np.sin(other)) / 2
        elif self.curve == "raster":  # A fast mirror and a slow one.
            across = np.sin(fast)
            up = (2 * time - 1) * (1 - 0.1 * across**2)
        else:  # Lissajous: two resonant mirrors.
            across, up = np.sin(fast), np.sin(0.1459 * fast + random.uniform(0, 2 * math.pi))
        fan_deg = 0.27 * np.arange(self.lasers, dtype=np.float32)[:, None]
        elevation_deg = up * (self.high_deg / 2) - self.down_deg - fan_deg
        low = elevation_deg < _HIGHEST_DEG
        azimuth = np.broadcast_to(across * math.radians(self.wide_deg / 2), low.shape)
        laser = np.arange(self.lasers, dtype=np.int16).repeat(low.sum(axis=1))
        return Rays(azimuth[low], np.tan(np.radians(elevation_deg[low])), laser)


@dataclasses.dataclass(frozen=True, eq=False)
class Tilted:
    """A spinning sensor that is pitched down and rolled. Its rays are given in a level frame."""

    scanner: Spinning
    pitch_rad: float
    roll_rad: float

    @property
    def lasers(self) -> int:
        return self.scanner.lasers

    def rays(self, random: np.random.Generator, span_rad: float, thinning: float) -> Rays:
        """Returns one in `thinning` of the rays within `span_rad` of straight ahead."""
        azimuth, slope, laser = self.scanner.rays(random, math.pi, thinning, highest_deg=90.0)
        left_up = (np.sin(azimuth) + 1j * slope) * cmath.rect(1, self.roll_rad)
        ahead_up = (np.cos(azimuth) + 1j * left_up.imag) * cmath.rect(1, -self.pitch_rad)
        azimuth = np.arctan2(left_up.real, ahead_up.real)
        slope = ahead_up.imag / np.hypot(left_up.real, ahead_up.real)
        kept = (np.abs(azimuth) < span_rad) & (slope > -2)
        kept &= slope < math.tan(math.radians(_HIGHEST_DEG))
        return Rays(azimuth[kept], slope[kept], laser[kept])


@dataclasses.dataclass(frozen=True)
class Scattered:
    """Rays that cover level ground evenly, as the points of a survey do."""

    per_m2: float
    lasers: int = 1

    def rays(self, random: np.random.Generator, span_rad: float, thinning: float) -> Rays:
        """Returns one in `thinning` of the rays. They all lead ahead."""
        count = int(self.per_m2 * AHEAD_M * 2 * SIDE_M / thinning)
        ahead, aside = random.random((2, count), np.float32)
        x_m, y_m = AHEAD_M * np.sort(ahead), SIDE_M * (2 * aside - 1)
        slope = -_USUAL_HEIGHT_M / np.maximum(np.hypot(x_m, y_m), 1)
        return Rays(np.arctan2(y_m, x_m), slope, np.zeros(count, np.int16))


Scanner = Spinning | SolidState | Tilted | Scattered


def _two_blocks(random: np.random.Generator) -> Scanner:
    """Around KITTI's HDL-64E."""
    elevation = np.concatenate([np.linspace(2.3, -7.8, 32), np.linspace(-8.4, -23.6, 32)])
    return Spinning(elevation + random.normal(0, 0.07, 64), random.uniform(0.17, 0.22))


def _horizon_units(random: np.random.Generator) -> Scanner:
    """Around Argoverse's VLP-32C: one, or two of which the second may be upside down."""
    low = [-25, -15.6, -11.3, -8.8, -7.3, -6.2, -5.3, -4.7]
    unit = np.concatenate([low, np.arange(-4, 1.7, 1 / 3), [2.3, 3.3, 4.7, 7, 10.3, 15]])
    second = (-unit if chance(random, 0.7) else unit) + random.normal(0, 0.3)
    elevation = np.concatenate([unit, second]) if chance(random, 0.8) else unit
    return Spinning(elevation, random.uniform(0.18, 0.22))


def _sparse(random: np.random.Generator) -> Scanner:
    """Around nuScenes' HDL-32E."""
    return Spinning(np.linspace(-30.6, 10.7, 32), random.uniform(0.16, 0.35))


def _any_rings(random: np.random.Generator) -> Scanner:
    """32 to 128 rings, spread evenly or crowded towards the horizon."""
    rings = round(log_uniform(random, 32, 128))
    rings += rings in _UNSEEN_RINGS
    power = 1.0 if chance(random, 0.5) else random.uniform(1.2, 2.5)
    step_deg = random.uniform(0.15, 0.3) + rings / 1000
    return _graded(rings, -random.uniform(14, 32), random.uniform(2, 20), power, step_deg)


def _graded(rings: int, low_deg: float, high_deg: float, power: float, step_deg: float) -> Scanner:
    even = np.linspace(-((-low_deg - 1) ** (1 / power)), (high_deg + 1) ** (1 / power), rings)
    return Spinning(np.sign(even) * np.abs(even) ** power - 1, step_deg)


def _solid_state(random: np.random.Generator) -> Scanner:
    rosette = chance(random, 0.6)
    return SolidState(
        curve="rosette" if rosette else "raster",
        wide_deg=random.uniform(70, 125),
        high_deg=random.uniform(24, 60 if rosette else 32),
        down_deg=random.uniform(0, 8),
        points=round(log_uniform(random, 24e3, 70e3)),
        turns=random.uniform(12, 40),
        lasers=int(random.integers(1, 7)),
    )


def _tilted(random: np.random.Generator) -> Scanner:
    """Rings that are pitched, mostly down, or rolled, or both."""
    scanner = pick(random, {_two_blocks: 0.25, _sparse: 0.1, _any_rings: 0.65})(random)
    assert isinstance(scanner, Spinning)
    pitch_deg = log_uniform(random, 4, 45) if chance(random, 0.7) else random.uniform(-8, 4)
    roll_deg = sign(random) * log_uniform(random, 3, 45) * chance(random, 0.5)
    return Tilted(scanner, math.radians(pitch_deg), math.radians(roll_deg))


def _scattered(random: np.random.Generator) -> Scanner:
    return Scattered(log_uniform(random, 6, 40))


_Shares = dict[Callable[[np.random.Generator], Scanner], float]
_TRAINING: _Shares = {
    _two_blocks: 0.24,
    _horizon_units: 0.22,
    _sparse: 0.08,
    _any_rings: 0.31,
    _solid_state: 0.15,
}
_STREETS: _Shares = {
    _two_blocks: 0.3,
    _horizon_units: 0.15,
    _sparse: 0.05,
    _any_rings: 0.3,
    _solid_state: 0.1,
    _tilted: 0.07,
    _scattered: 0.03,
}
UNSEEN: dict[str, Scanner] = {
    "40 rings": Spinning(np.r_[-25, -19, -14:-6, -6 : 2.1 : 1 / 3, 3, 5, 8, 11, 15], 0.2),
    "80 rings": _graded(80, -25, 15, 1.8, 0.2),
    "112 rings": _graded(112, -22.5, 22.5, 1.0, 0.35),
    "Lissajous": SolidState("lissajous", 110, 28, 4, 56_000, 31, 4),
}


def draw_scanner(random: np.random.Generator, config: SimulationConfig) -> Scanner:
    """Returns a scan pattern from the set that `config.sensors` names."""
    if config.sensors == "unseen":
        return list(UNSEEN.values())[random.integers(len(UNSEEN))]
    return pick(random, _STREETS if config.setting == "streets" else _TRAINING)(random)
