"""What a sensor reports of the light that comes back. Brightness is in units of asphalt's."""

import math
from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import kernel
from hrnet_maps.simulation.draws import chance, log_uniform

_FAINT_CEILING = 99.0


class Response(NamedTuple):
    """One sensor's faults and scale.

    Attributes:
        gain: [laser] factor.
        bias: [laser] offset.
        noise: Standard deviation on asphalt.
        contrast: How much brighter than asphalt good paint is.
        speckle: Standard deviation of the logarithm of paint's contrast, from return to return.
        falloff: Brightness is halved at 10 m / `falloff`.
        floor: Subtracted for each metre of range, so that far asphalt reads exactly zero.
        reach_m: Range at which half of the returns from asphalt are lost.
        dropout: Returns are lost where a standard normal value exceeds this.
        levels: Steps of the reported integer for one unit of brightness.
        ceiling: The largest reported integer.
    """

    gain: FloatArray
    bias: FloatArray
    noise: float
    contrast: float
    speckle: float
    falloff: float
    floor: float
    reach_m: float
    dropout: float
    levels: float
    ceiling: float

    @property
    def is_faint(self) -> bool:
        """Whether it squeezes all brightness into a narrow range, as KITTI's does."""
        return self.ceiling == _FAINT_CEILING


def draw_response(random: np.random.Generator, lasers: int, retroreflective: bool) -> Response:
    """Returns a response between KITTI's faint paint and Argoverse's strong one.

    Good `retroreflective` paint is 5 to 17 times as bright as asphalt.
    """
    faint = chance(random, 0.45) and not retroreflective
    weakest = 4.0 if retroreflective else 1.8
    noise = random.uniform(0.06, 0.2) if faint else random.uniform(0.08, 0.3)
    contrast = noise * log_uniform(random, 4, 14) if faint else log_uniform(random, weakest, 16)
    levels = random.uniform(18, 40) if faint else log_uniform(random, 5, 120 / (1 + contrast) + 5)
    return Response(
        gain=np.exp(random.normal(0, random.uniform(0.02, 0.15 if faint else 0.35), lasers)),
        bias=random.normal(0, random.uniform(0, 0.32 if faint else 0.15), lasers),
        noise=noise,
        contrast=contrast,
        speckle=random.uniform(0.1, 0.45),
        falloff=random.uniform(-0.08, 0.15) if chance(random, 0.7) else random.uniform(0.15, 1),
        floor=random.uniform(0.008, 0.03) if faint and chance(random, 0.6) else 0.0,
        reach_m=log_uniform(random, 35, 200),
        dropout=random.uniform(1.1, 3.5),
        levels=levels,
        ceiling=_FAINT_CEILING if faint else 255.0,
    )


@kernel
def respond(
    response: Response,
    range_m: FloatArray,
    laser: IntArray,
    surface: FloatArray,
    paint: FloatArray,
    noise: FloatArray,
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
    """Turns hits into returns.

    Args:
        response: The sensor.
        range_m: [hit].
        laser: [hit].
        surface: [hit] brightness without paint.
        paint: [hit] share of good paint's contrast that is added.
        noise: [hit, 3] standard normal values.

    Returns:
        For each hit that is not lost: its index, its intensity, the intensity that it would have
        without paint, and their difference in standard deviations of the noise.
    """
    kept = np.empty(len(range_m), np.int64)
    values = np.zeros((3, len(range_m)), np.float32)
    gains, biases = response.gain, response.bias
    count = 0
    for i in range(len(range_m)):
        added = 0.0
        if paint[i] > 0:
            added = paint[i] * response.contrast * math.exp(response.speckle * noise[i, 2])
        reach_m = response.reach_m * math.sqrt(surface[i] + added)
        if noise[i, 1] > response.dropout or range_m[i] > reach_m * (1 - 0.15 * noise[i, 1]):
            continue
        gain = gains[laser[i]] / (1 + response.falloff * range_m[i] / 10)
        spread = response.noise * (0.4 + 0.6 * gain * surface[i])
        bare = gain * surface[i] + biases[laser[i]] + spread * noise[i, 0]
        bare -= response.floor * max(range_m[i] - 8, 0.0)
        values[0, count] = values[1, count] = _reported(bare, response.levels, response.ceiling)
        if added > 0:
            values[0, count] = _reported(bare + gain * added, response.levels, response.ceiling)
            values[2, count] = (values[0, count] - values[1, count]) / (spread * response.levels)
        kept[count] = i
        count += 1
    return kept[:count], values[0, :count], values[1, :count], values[2, :count]


@kernel
def _reported(brightness: float, levels: float, ceiling: float) -> float:
    return min(max(np.rint(brightness * levels), 0.0), ceiling)
