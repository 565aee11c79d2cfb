"""The habits of real sensors that could pass for paint or for a kerb."""

import dataclasses
import math

import numpy as np

from drivecore.arrays import FloatArray
from hrnet_maps.simulation.casting import Hits
from hrnet_maps.simulation.draws import chance, log_uniform, noise

_DARKEST = 0.12
_FLICKER = np.array([1.0, -0.4, -0.2, -0.4], np.float32)


@dataclasses.dataclass(frozen=True, eq=False)
class Flaws:
    """One sensor's habits. Brightness is in units of asphalt's.

    Attributes:
        aim: [laser, (up, sideways)] error of height, per metre of range and per metre of y.
        height_noise_m: Standard deviation of z, besides that along the ray.
        knee: [laser] below this brightness it falls away steeply, as KITTI's does in wheel tracks.
        flicker: [laser] how much brighter it reports every fourth return.
        masts: Each (azimuth, half its angle, range) of a shadow that the car itself casts.
        own_car: [return, xyz] from the car's own bonnet and roof, with the ground at z = 0.
    """

    aim: FloatArray
    height_noise_m: float
    knee: FloatArray
    flicker: FloatArray
    masts: list[tuple[float, float, float]]
    own_car: FloatArray

    @property
    def noise(self) -> float:
        """What they add to the standard deviation of asphalt's brightness."""
        return float(np.sqrt(np.mean(np.square(self.flicker))) * _FLICKER.std())

    def spoil(self, random: np.random.Generator, hits: Hits) -> None:
        """Changes hits in place. One that is hidden gets an endless range."""
        (x_m, y_m, z_m), range_m, laser = hits.xyz.T, hits.range_m, hits.laser
        z_m += self.aim[:, 0].take(laser) * range_m + self.aim[:, 1].take(laser) * y_m
        z_m += self.height_noise_m * noise(random, len(z_m))[:, 0]
        if self.knee.any():
            short = np.maximum(self.knee.take(laser) - hits.surface, 0)
            hits.surface[:] += (
                self.flicker.take(laser) * np.resize(_FLICKER, len(z_m)) - 2.5 * short
            )
            np.maximum(hits.surface, _DARKEST, out=hits.surface)
        for azimuth_rad, half_rad, reach_m in self.masts:
            aside_m = np.abs(y_m * math.cos(azimuth_rad) - x_m * math.sin(azimuth_rad))
            range_m[(aside_m < half_rad * range_m) & (range_m < reach_m)] = np.inf
        own = slice(min(len(self.own_car), len(z_m)))
        hits.xyz[own], hits.paved[own], range_m[own] = self.own_car[own], False, 1.0


def draw_flaws(random: np.random.Generator, lasers: int, faint: bool) -> Flaws:
    """Returns the habits of a sensor, which may be one that shows paint only `faint`ly."""
    aim = random.normal(0, log_uniform(random, 1e-4, 1.2e-3), (lasers, 2))
    if chance(random, 0.3):  # Two units, or two blocks of lasers, that disagree.
        aim[lasers // 2 :] += random.normal(0, 1.5e-3, 2)
    uneven = faint and chance(random, 0.7)
    own_returns = round(log_uniform(random, 2, 120)) * chance(random, 0.5)
    masts = [
        (random.uniform(-1.6, 1.6), log_uniform(random, 0.03, 0.25), log_uniform(random, 5, 14))
        for _ in range(random.poisson(0.6))
    ]
    return Flaws(
        aim=aim.astype(np.float32),
        height_noise_m=log_uniform(random, 0.003, 0.025) if chance(random, 0.2) else 0.0,
        knee=(uneven * random.normal(random.uniform(0.5, 0.85), 0.12, lasers)).astype(np.float32),
        flicker=(uneven * random.exponential(random.uniform(0.02, 0.12), lasers)).astype(
            np.float32
        ),
        masts=masts,
        own_car=random.uniform((0, -1.2, 0.8), (2.8, 1.2, 1.7), (own_returns, 3)),
    )
