"""Everything flat on the road, as strokes: boundaries, symbols, patches and seams.

A stroke is a rectangle round a segment, and a row (x0, y0, x1, y1, half width, strength, owner,
along, dash, period). It is dashed where (along + distance) % period >= dash. Its owner is the
index of a line, `SYMBOL` or `PATCH`. A patch's strength multiplies the asphalt's brightness;
paint's is its share of good paint's contrast.
"""

import math

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import kernel
from hrnet_maps.simulation.draws import chance, log_uniform, sign
from hrnet_maps.simulation.road import Mark, Road, length_of, stations

HALF_WIDTH, STRENGTH, OWNER, ALONG, DASH, PERIOD = range(4, 10)
SYMBOL, PATCH = -1, -2

# Dash and gap in metres, from several countries' rules.
_DASHES = ((3, 9), (6, 12), (3, 6), (4, 8), (2, 4), (3, 3), (1.5, 1.5), (1, 3), (6, 3), (3, 10))

Stroke = tuple[float, ...]


def draw_strokes(random: np.random.Generator, road: Road) -> FloatArray:
    """Returns [stroke, 10] for a road."""
    rows = _symbols(random, road) + _repairs(random, road)
    for ends in road.crossings:
        rows += _crossing(random, *_complex(ends))
    for bars, width_m in ((road.stop_lines, 0.45), (road.hatching, random.uniform(0.15, 0.5))):
        rows += [_stroke(start, end, width_m, 0.8) for start, end in map(_complex, bars)]
    return np.concatenate([np.reshape(rows, (-1, 10)), *_boundaries(random, road)])


def _boundaries(random: np.random.Generator, road: Road) -> list[FloatArray]:
    usual_dashes, usual_m = _dashes(random), random.uniform(0.1, 0.17)
    wear = random.uniform(0, 0.9) ** 2
    strokes = []
    for owner, (xy, marks) in enumerate(road.lines):
        dash_m, gap_m = usual_dashes if chance(random, 0.75) else _dashes(random)
        scale = random.uniform(0.9, 1.1)
        width_m = usual_m if chance(random, 0.75) else random.uniform(0.1, 0.3)
        strength = random.uniform(0.5, 1.25) * (1 - wear * random.random(len(xy)))
        dashes = (random.uniform(0, 20), dash_m * scale, (dash_m + gap_m) * scale)
        apart_m = sign(random) * (usual_m + random.uniform(0.08, 0.22))
        strokes.append(_line_strokes(xy, marks, strength, owner, width_m, usual_m, apart_m, dashes))
    return strokes


def _dashes(random: np.random.Generator) -> tuple[float, float]:
    return _DASHES[random.integers(len(_DASHES))]


@kernel
def _line_strokes(
    xy: FloatArray,
    marks: IntArray,
    strength: FloatArray,
    owner: int,
    single_m: float,
    double_m: float,
    apart_m: float,
    dashes: tuple[float, float, float],
) -> FloatArray:
    """Returns a stroke for each segment of a line, or two where it is double."""
    strokes = np.empty((2 * len(xy), 10))
    along_m, dash_m, period_m = dashes
    count = 0
    for i in range(len(xy) - 1):
        start, end = complex(xy[i, 0], xy[i, 1]), complex(xy[i + 1, 0], xy[i + 1, 1])
        double = marks[i] >= Mark.DOUBLE.value
        for strand in range(1 + double):
            shift = 1j * (end - start) / (abs(end - start) + 1e-9) * apart_m * (strand - double / 2)
            a, b = start + shift, end + shift
            dashed = marks[i] == (Mark.SOLID_AND_DASHED.value if strand else Mark.DASHED.value)
            strokes[count, :4] = a.real, a.imag, b.real, b.imag
            strokes[count, 4:7] = (double_m if double else single_m) / 2, strength[i], float(owner)
            strokes[count, 7:] = along_m, dash_m if dashed else period_m, period_m
            count += 1
        along_m += abs(end - start)
    return strokes[:count]


def _stroke(
    start: complex, end: complex, width_m: float, strength: float, owner: int = SYMBOL
) -> Stroke:
    return (start.real, start.imag, end.real, end.imag, width_m / 2, strength, owner, 0, 1, 1)


def _complex(points: FloatArray) -> list[complex]:
    return [complex(x, y) for x, y in points.tolist()]


def _places(random: np.random.Generator, road: Road, per_m: float) -> list[list[complex]]:
    """Returns the (position, direction) of random places on the lanes' centre lines."""
    places = []
    for lane in road.lanes if per_m else []:
        length_m = length_of(lane)
        if (count := random.poisson(per_m * length_m)) and lane[:, 2].min() > 0.6:
            found = stations(lane, random.uniform(0, length_m, count))
            places += found.view(np.complex128).tolist()
    return places


def _abreast(road: Road, x_m: float) -> list[list[complex]]:
    """Returns the (position, direction) of each lane's centre line at one x."""
    places = []
    for lane in road.lanes:
        i = int(np.abs(lane[:-1, 0] - x_m).argmin())
        start, end = _complex(lane[i : i + 2, :2])
        if lane[i, 2] > 1.2 and abs(start.real - x_m) < 4 and abs(end.real - start.real) > 1:
            forward = (end - start) / abs(end - start)
            places.append([start + forward * (x_m - start.real) / forward.real, forward])
    return places


def _symbols(random: np.random.Generator, road: Road) -> list[Stroke]:
    """Arrows and lettering, here and there or in a row across the road."""
    rows = []
    places = _places(random, road, random.uniform(0.005, 0.04) * chance(random, 0.25))
    if chance(random, 0.2):
        places += _abreast(road, random.uniform(2, 30))
    for at, forward in places:
        length_m, strength = random.uniform(2, 6), random.uniform(0.5, 1.1)
        if chance(random, 0.7):
            neck = at + forward * length_m * 0.7
            head = (
                forward * length_m * 0.1 if chance(random, 0.5) else forward * sign(random) * 0.2j
            )
            rows.append(_stroke(at, neck, random.uniform(0.12, 0.25), strength))
            for i, width_m in enumerate((0.7, 0.45, 0.2)):
                rows.append(_stroke(neck + i * head, neck + (i + 1) * head, width_m, strength))
        else:
            for offset_m in np.arange(-0.9, 0.91, random.uniform(0.25, 0.5)).tolist():
                foot = at + forward * 1j * offset_m
                top = foot + forward * (length_m / 2 + 1j * random.normal(0, 0.15))
                rows.append(_stroke(foot, top, 0.13, strength))
    return rows


def _repairs(random: np.random.Generator, road: Road) -> list[Stroke]:
    """Patches of other asphalt, dark tar seams, manhole covers and bright litter."""
    rows = []
    for at, forward in _places(random, road, random.uniform(0, 0.04) * chance(random, 0.7)):
        kind, aside = random.random(), at + forward * 1j * random.uniform(-1.8, 1.8)
        if kind < 0.12:  # A whole lane was resurfaced.
            end, width_m = at + forward * random.uniform(10, 40), random.uniform(2.6, 3.6)
            rows.append(_stroke(at, end, width_m, log_uniform(random, 0.45, 1.5), PATCH))
        elif kind < 0.4:
            end, width_m = aside + forward * log_uniform(random, 1, 25), random.uniform(0.9, 3.5)
            rows.append(_stroke(aside, end, width_m, log_uniform(random, 0.5, 1.6), PATCH))
        elif kind < 0.65:
            end = aside + forward * complex(random.uniform(3, 25), random.normal(0, 0.3))
            rows.append(_stroke(aside, end, 0.1, random.uniform(0.3, 0.8), PATCH))
        elif kind < 0.8:
            rows.append(_stroke(aside, aside + 0.6, 0.6, log_uniform(random, 0.4, 2.5), PATCH))
        else:
            rows.append(_stroke(aside, aside + 0.15, 0.12, random.uniform(0.3, 1.2)))
    return rows


def _crossing(random: np.random.Generator, start: complex, end: complex) -> list[Stroke]:
    """Zebra bars, or two lines across the road."""
    width_m, strength = random.uniform(2.5, 4), random.uniform(0.4, 1.1)
    if chance(random, 0.7):
        bar_m = random.uniform(0.4, 0.6)
        return [(*_stroke(start, end, width_m, strength)[:DASH], bar_m, 2 * bar_m)]
    shift = 1j * (end - start) / math.hypot(abs(end - start), 1e-9) * width_m / 2
    return [_stroke(start + side, end + side, 0.25, strength) for side in (shift, -shift)]
