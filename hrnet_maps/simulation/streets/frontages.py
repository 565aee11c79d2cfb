"""What lies along a road's edge, plot by plot: kerb, strip, pavement, garden, fence and cars."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hrnet_maps.simulation.draws import chance, log_uniform, pick
from hrnet_maps.simulation.road import Surroundings

_FAR_M = 1e3


class Band(NamedTuple):
    """A strip of ground along the road.

    Attributes:
        width_m: Across.
        step_m: Up from the band before it.
        slope: Rise per metre, away from the road.
        brightness: In units of asphalt's, for a sensor that reports it in proportion.
        roughness_m: Scatter of its heights.
    """

    width_m: float
    step_m: float
    slope: float
    brightness: float
    roughness_m: float


class Fence(NamedTuple):
    """A wall, rail or hedge, `offset_m` from the road. The rest is as for a panel."""

    offset_m: float
    bottom_m: float
    top_m: float
    brightness: float
    depth_m: float


class Parking(NamedTuple):
    """Cars whose middles are `offset_m` from the road, turned from its direction, on a share."""

    offset_m: float
    turn_rad: float
    share: float


class Plot(NamedTuple):
    """A stretch of roadside that is alike all along.

    Attributes:
        length_m: Along the road.
        kerb: The first band. Its step is the kerb's height.
        strip: Grass, a cycle path or bays for parking. Like the next, it may have no width.
        pavement: For walking.
        land: All that lies beyond.
        fence: What closes it off.
        parking: Where its cars stand.
        house_m: From the road to a building's front.
    """

    length_m: float
    kerb: Band
    strip: Band
    pavement: Band
    land: Band
    fence: Fence
    parking: Parking
    house_m: float


_NO_BAND = Band(0.0, 0.0, 0.0, 1.0, 0.0)
_NO_FENCE = Fence(math.nan, 0.0, 0.0, 1.0, 0.0)
_NO_PARKING = Parking(0.0, 0.0, 0.0)


def plots_along(random: np.random.Generator, surroundings: Surroundings) -> Iterator[Plot]:
    """Yields the plots on one side of a road, without end."""
    while True:
        if surroundings == "tidy":
            yield _tidy_plot(random)
        elif chance(random, 0.85 if surroundings == "town" else 0.1):
            yield from _town_block(random)
        else:
            yield from _verges(random)


def _town_block(random: np.random.Generator) -> Iterator[Plot]:
    """Yields plots that share a kerb and a pavement. Most real kerbs are only a few cm high."""
    kerb_m = random.uniform(0.015, 0.06) if chance(random, 0.45) else random.uniform(0.06, 0.18)
    pavement = _paving(random, log_uniform(random, 0.9, 5))
    shine = pavement.brightness * log_uniform(random, 0.85, 1.9)
    kerb = Band(random.uniform(0.1, 0.3), kerb_m, 0.0, shine, 0.0)
    strip, parking = _NO_BAND, _NO_PARKING
    use = pick(random, {"none": 0.55, "bays": 0.22, "grass": 0.18, "cycling": 0.05})
    if use == "bays":
        across = chance(random, 0.25)
        strip = _paving(random, random.uniform(4.2, 5.2) if across else random.uniform(1.7, 2.3))
        kerb = kerb._replace(step_m=random.uniform(0.01, 0.08))
        pavement = pavement._replace(step_m=random.uniform(0, 0.13))
        turn_rad = across * random.uniform(1.0, 1.7)
        parking = Parking(kerb.width_m + strip.width_m / 2, turn_rad, random.uniform(0.15, 1))
    elif use == "grass":
        strip = _grass(random, log_uniform(random, 0.6, 5))
    elif use == "cycling":
        strip = _paving(random, random.uniform(1.2, 2.2))
        pavement = pavement._replace(step_m=random.uniform(0, 0.06))
    if use != "bays" and chance(random, 0.4):  # At the kerb, or half on the pavement.
        offset_m = random.uniform(-1.25, -0.95) if chance(random, 0.7) else random.uniform(-0.6, 1)
        parking = Parking(offset_m, 0.0, random.uniform(0.1, 1))
    back_m = kerb.width_m + strip.width_m + pavement.width_m
    terraced, driveways = chance(random, 0.2), random.uniform(0, 0.7)

    for _ in range(random.integers(2, 12)):
        land = _grass(random, _FAR_M) if chance(random, 0.7) else _paving(random, _FAR_M)
        land = land._replace(step_m=random.uniform(0, 0.15) * chance(random, 0.6))
        fence = _fence(random, back_m + random.exponential(0.3))
        house_m = back_m + (0.0 if terraced else random.uniform(2, 14))
        plot = Plot(random.uniform(6, 22), kerb, strip, pavement, land, fence, parking, house_m)
        yield plot
        if use == "bays" and chance(random, 0.5):  # A bed between the bays.
            bed = _grass(random, strip.width_m)._replace(step_m=random.uniform(0, 0.1))
            yield plot._replace(length_m=random.uniform(1.5, 5), strip=bed, parking=_NO_PARKING)
        if chance(random, driveways):
            yield _driveway(random, plot)


def _verges(random: np.random.Generator) -> Iterator[Plot]:
    """Yields grass that meets the road, with a path, a ditch or a bank behind it."""
    kerb = _NO_BAND
    if chance(random, 0.3):
        kerb = Band(0.15, random.uniform(0.02, 0.16), 0.0, log_uniform(random, 1, 2.5), 0.0)
    elif chance(random, 0.3):  # Gravel.
        width_m, shine = random.uniform(0.2, 1.2), log_uniform(random, 1, 2.5)
        kerb = Band(width_m, random.uniform(-0.04, 0.01), -0.03, shine, random.uniform(0.008, 0.02))
    strip = _grass(random, log_uniform(random, 0.6, 6))
    path = _paving(random, random.uniform(1.5, 3)) if chance(random, 0.25) else _NO_BAND
    back_m = kerb.width_m + strip.width_m + path.width_m
    rail = Fence(random.uniform(0.3, 1.3), 0.4, 0.75, log_uniform(random, 0.6, 6), 0.0)
    if chance(random, 0.3):  # Of concrete.
        rail = rail._replace(bottom_m=-0.3, top_m=random.uniform(0.6, 1.1))
    railed, slope = chance(random, 0.2), random.normal(0, 0.2)

    for _ in range(random.integers(2, 8)):
        land = _grass(random, _FAR_M)._replace(slope=slope + random.normal(0, 0.04))
        thicket = Fence(back_m, -0.3, random.uniform(0.6, 5), 2.5, random.uniform(0.3, 1.2))
        fence = rail if railed else thicket if chance(random, 0.5) else _NO_FENCE
        plot = Plot(random.uniform(10, 40), kerb, strip, path, land, fence, _NO_PARKING, math.nan)
        yield plot
        if not railed and chance(random, 0.12):
            yield _driveway(random, plot)


def _driveway(random: np.random.Generator, plot: Plot) -> Plot:
    """Returns an entrance through a plot, whose kerb is dropped and still ends the road."""
    kerb_m = min(plot.kerb.step_m, random.uniform(0.005, 0.04))
    yard = _paving(random, _FAR_M)._replace(slope=random.normal(0.02, 0.06))
    strip = yard._replace(width_m=plot.strip.width_m, slope=0.03)
    ramp = (plot.kerb.step_m - kerb_m + plot.pavement.step_m) / max(plot.pavement.width_m, 1.5)
    back_m = strip.width_m + plot.pavement.width_m
    return plot._replace(
        length_m=random.uniform(2.5, 8),
        kerb=plot.kerb._replace(step_m=kerb_m),
        strip=strip,
        pavement=plot.pavement._replace(step_m=0.0, slope=plot.pavement.slope + ramp),
        land=yard,
        fence=_fence(random, back_m + 0.3) if chance(random, 0.25) else _NO_FENCE,
        parking=Parking(back_m + random.uniform(2.8, 6), math.pi / 2, 0.3),
        house_m=back_m + random.uniform(6, 18),
    )


def _tidy_plot(random: np.random.Generator) -> Plot:
    """Returns a roadside as a drawing has it: one kerb, level ground, and perhaps a wall."""
    pavement = Band(random.uniform(1.5, 6), 0.0, 0.0, log_uniform(random, 0.9, 3), 0.0)
    kerb = pavement._replace(width_m=0.15, step_m=random.uniform(0.08, 0.22))
    land = _grass(random, _FAR_M)._replace(slope=0.0)
    if chance(random, 0.2):
        kerb = pavement = _NO_BAND
    elif chance(random, 0.6):
        land = pavement._replace(width_m=_FAR_M)
    wall = Fence(pavement.width_m + random.uniform(0.2, 5), -0.3, 6.0, 2.0, 0.0)
    fence = wall if chance(random, 0.5) else _NO_FENCE
    parking = Parking(-1.0, 0.0, random.uniform(0, 0.5) * chance(random, 0.2))
    return Plot(_FAR_M, kerb, _NO_BAND, pavement, land, fence, parking, math.nan)


def _paving(random: np.random.Generator, width_m: float) -> Band:
    """Asphalt, slabs or setts, which drain towards the road."""
    slope = random.uniform(-0.005, 0.045) / max(min(width_m, 8) / 3, 1)
    return Band(
        width_m, 0.0, slope, log_uniform(random, 0.85, 2.6), log_uniform(random, 5e-4, 6e-3)
    )


def _grass(random: np.random.Generator, width_m: float) -> Band:
    """From a lawn to weeds."""
    step_m, slope = random.uniform(-0.03, 0.03), random.normal(0.02, 0.05)
    return Band(
        width_m, step_m, slope, log_uniform(random, 1.1, 4), log_uniform(random, 0.012, 0.13)
    )


def _fence(random: np.random.Generator, offset_m: float) -> Fence:
    bottom_m, top_m, depth_m = (
        (-0.3, random.uniform(0.3, 2), 0.0),  # A wall,
        (-0.3, random.uniform(0.7, 1.8), random.uniform(0.03, 0.1)),  # a fence,
        (-0.3, random.uniform(0.6, 2.5), random.uniform(0.12, 0.5)),  # or a hedge.
    )[random.integers(3)]
    fence = Fence(offset_m, bottom_m, top_m, log_uniform(random, 1, 4), depth_m)
    return fence if chance(random, 0.8) else _NO_FENCE
