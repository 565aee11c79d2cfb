"""Finds the crosswalks of a map that has only the painted lines along their sides."""

from collections.abc import Iterator

import numpy as np
import shapely

from drivecore.arrays import FloatArray
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.maps.map_builder import MEETING_M
from drivecore.geometry import resample

MAX_MARKINGS = 20_000

_NARROWEST_M = 1.0
_WIDEST_M = 10.0
_PARALLEL_COSINE = 0.9
_MOST_NEIGHBOURS = 50


def outlines(markings: list[FloatArray]) -> Iterator[FloatArray]:
    """Yields the [point, xy] polygon of each closed marking, and of each pair side by side."""
    require_at_most(len(markings), MAX_MARKINGS, "markings of crosswalks")
    closed = [np.hypot(*line[-1] - line[0]) < MEETING_M for line in markings]
    yield from (line for line, is_closed in zip(markings, closed, strict=True) if is_closed)
    sides = _joined([line for line, shut in zip(markings, closed, strict=True) if not shut])
    widths = ((_width_m(sides[a], sides[b]), a, b) for a, b in _neighbours(sides, _WIDEST_M))
    taken: set[int] = set()
    for _, one, other in sorted(pair for pair in widths if _NARROWEST_M <= pair[0] <= _WIDEST_M):
        if taken.isdisjoint((one, other)):
            taken.update((one, other))
            back = -1 if _cosine(sides[one], sides[other]) > 0 else 1
            yield np.concatenate([sides[one], sides[other][::back]])


def _joined(pieces: list[FloatArray]) -> list[FloatArray]:
    """Joins pieces that continue each other. Maps often cut a marking at every lane."""
    lines = dict(enumerate(pieces))
    line_of = list(range(len(pieces)))
    for pair in _neighbours(pieces, MEETING_M):
        one, other = (line_of[piece] for piece in pair)
        cosine = _cosine(lines[one], lines[other])
        if one == other or abs(cosine) < _PARALLEL_COSINE:
            continue
        both = lines[one], lines[other][:: 1 if cosine > 0 else -1]
        for first, second in (both, both[::-1]):
            if np.hypot(*first[-1] - second[0]) < MEETING_M:
                lines[one] = np.concatenate([first, second])
                del lines[other]
                line_of = [one if line == other else line for line in line_of]
                break
    return list(lines.values())


def _neighbours(lines: list[FloatArray], reach_m: float) -> Iterator[tuple[int, int]]:
    """Yields each pair of lines within reach of each other, once."""
    tree = shapely.STRtree([shapely.linestrings(line) for line in lines])
    for one, line in enumerate(tree.geometries):
        near = np.sort(tree.query(line, "dwithin", reach_m))
        require_at_most(len(near), _MOST_NEIGHBOURS, "markings of crosswalks in one place")
        yield from ((one, other) for other in near[near > one].tolist())


def _width_m(one: FloatArray, other: FloatArray) -> float:
    """Returns how far apart two lines are, or infinity unless they run side by side."""
    shorter, longer = sorted((one, other), key=lambda line: np.hypot(*line[-1] - line[0]))
    line, points = shapely.linestrings(longer), shapely.points(resample(shorter, 3))
    start_m, _, end_m = shapely.line_locate_point(line, points)
    abreast = abs(end_m - start_m) > np.hypot(*shorter[-1] - shorter[0]) / 2
    if not abreast or abs(_cosine(one, other)) < _PARALLEL_COSINE:
        return np.inf
    return float(np.median(shapely.distance(line, points)))


def _cosine(one: FloatArray, other: FloatArray) -> float:
    a, b = one[-1] - one[0], other[-1] - other[0]
    return float(a @ b / max(np.hypot(*a) * np.hypot(*b), 1e-9))
