"""Turns lines as people and maps give them into whole boundaries in a sweep's view."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length
from drivecore.labels import Labels
from hrnet_maps.birdseye.clipping import clip

AHEAD_RAD = math.radians(60)
"""A drawer that steps forwards cannot follow a line that is turned further than this."""

_ON_THE_EDGE_M = 1e-9
_JOINT_M = 0.3
_MOST_AT_A_JOINT = 16
_SHARPEST_JOINT = np.cos(np.radians(35))
_SAME_PAINT_M = 0.35
_REPEAT_SHARE = 0.8


def chain(pieces: Sequence[FloatArray]) -> list[FloatArray]:
    """Joins [point, xyz] pieces end to end, in either direction. At a fork the straightest wins."""
    pieces = [piece for piece in map(_without_repeats, pieces) if len(piece) > 1]
    if not pieces:
        return []
    # End 2 * i is the start of piece i, and 2 * i + 1 its finish.
    ends = np.array([piece[index] for piece in pieces for index in (0, -1)])
    outwards = ends - np.array([piece[index] for piece in pieces for index in (1, -2)])
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
    _, nearest = KDTree(ends).query(ends, _MOST_AT_A_JOINT, distance_upper_bound=_JOINT_M)
    pairs = np.column_stack([np.repeat(np.arange(len(ends)), _MOST_AT_A_JOINT), nearest.ravel()])
    pairs = pairs[(pairs[:, 0] < pairs[:, 1]) & (pairs[:, 1] < len(ends))]
    straightness = -np.sum(outwards[pairs[:, 0]] * outwards[pairs[:, 1]], axis=1)
    joined: dict[int, int] = {}
    for index in np.argsort(-straightness, kind="stable"):
        one, other = pairs[index].tolist()
        if straightness[index] > _SHARPEST_JOINT and one not in joined and other not in joined:
            joined[one], joined[other] = other, one

    chains, used = [], set()
    for first in sorted(range(len(ends)), key=joined.__contains__):  # Loose ends, then circuits.
        parts: list[FloatArray] = []
        end: int | None = first
        while end is not None and end // 2 not in used:
            used.add(end // 2)
            parts.append(pieces[end // 2][:: -1 if end % 2 else 1][1 if parts else 0 :])
            end = joined.get(end ^ 1)
        if parts:
            chains.append(np.concatenate(parts))
    return chains


def in_view(
    lines: Sequence[FloatArray],
    ahead_m: float,
    side_m: float,
    shortest_m: float,
    steepest_rad: float = math.pi,
) -> Labels:
    """Returns the parts of [point, xy] lines, or of `Labels`, that lie in view.

    Each starts at its end with the lower x, and they are listed from left to right by their starts.
    A line that is given twice counts once. It is cut where it turns more than `steepest_rad` from
    straight ahead.
    """
    labels, parts = Labels.of(lines), {}
    for line, line_type in zip(*labels.with_edges(), strict=True):
        for way in (line, line[::-1]) if steepest_rad < math.pi / 2 else (line,):
            for part in clip(way, ahead_m, side_m, steepest_rad, margin_m=_ON_THE_EDGE_M).parts:
                if arc_length(part)[-1] >= shortest_m:
                    part = part if tuple(part[0]) <= tuple(part[-1]) else part[::-1]
                    parts[part.tobytes()] = part, line_type
    found = sorted(parts.values(), key=lambda pair: (-pair[0][0, 1], -pair[0][-1, 1]))
    return Labels.of([p for p, _ in found], [kind for _, kind in found], labels.edges is not None)


def without_doubles(lines: Sequence[FloatArray]) -> list[FloatArray]:
    """Drops each [point, xy] line that mostly lies on longer ones. The order is kept."""
    import shapely  # Training on simulated sweeps does without it.

    shapes = [shapely.LineString(line) for line in lines]
    covered, kept = shapely.Polygon(), []
    for index in np.argsort(-shapely.length(shapes), kind="stable"):
        if shapes[index].intersection(covered).length < _REPEAT_SHARE * shapes[index].length:
            covered |= shapes[index].buffer(_SAME_PAINT_M)
            kept.append(index)
    return [lines[index] for index in sorted(kept)]


def _without_repeats(line: FloatArray) -> FloatArray:
    return line[np.concatenate([[True], np.diff(arc_length(line)) > 1e-6])]
