"""Joins the sightings of all views into whole lines.

Each point of each sighting is a vote, worth its view's share of all the views of that place. Lines
are the ridges of these votes, followed a metre at a time. So the order of the views does not
matter, and a road that was passed twice has twice the votes for the same lines.
"""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from drivecore.arrays import BoolArray, ComplexArray, FloatArray, IntArray, runs
from drivecore.labels import LineType
from drivecore.lanemap import Line
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.mapping import curves, sightings
from hrnet_maps.mapping.sightings import TYPES, Sightings
from hrnet_maps.mapping.views import OTHER_LEVEL_M, is_on_level

_STEP_M = 1.0
_PARALLEL = np.cos(np.radians(35))
_FOLLOWED, _DRAWN, _BELIEVED = 0.1, 0.3, 0.45  # Support, at a point and as a line's mean.
_SURE, _SURE_STEPS = 0.85, 9  # With such support for so long, paint may be too faint to measure.
_COASTING_STEPS = 3
_LONGEST_GAP_M = 15  # Between dashes. A longer gap is a junction.
_SHORTEST_M, _SHORTEST_TYPE_M = 5, 12
_END_M = 0.5
_SWAY_M, _NOISE_M = 50, 0.08  # A line that sways this little over such a length does not sway.
_SOLID_SHARE = 0.75
_ACROSS = (
    0.03  # What a view counts for on a line that crosses it, whose pixels are coarse that way.
)
_DIMMEST = 0.25  # Of the drive's usual paint. Streaks and kerbs outshine the noise, but not this.
_ON_AN_EDGE = 0.7  # Of the usual paint. What is as bright on a road's edge may continue a line.
_LEAST_TRACED = 0.35  # The share of such a line that must have been traced as paint.
_TOUCHING_M = 0.03
_SOLID, _EDGE = TYPES.index("solid"), TYPES.index("road_edge")
_MAYBE_DASHED = [TYPES.index("dashed"), TYPES.index("unknown")]


@dataclasses.dataclass(frozen=True)
class _Kind:
    """Paint or road edges: how far aside a vote still counts, and the shortest ripple kept."""

    is_edge: bool
    reach_m: float
    ripple_m: float


_PAINT, _EDGES = _Kind(False, 0.45, 12.0), _Kind(True, 0.7, 14.0)


type Traced = tuple[FloatArray, Sightings | None]
"""A view's [4, 4] pose, and what was traced in it."""


def join(
    views: Sequence[Traced], extent: BirdseyeConfig, aside: Sequence[Traced] = ()
) -> list[Line]:
    """Returns the lines in views. Those `aside` vote on paint only: they take fences for edges."""
    paint = _lines([*_paint_in(views), *_only(aside, _PAINT)], _PAINT, extent)
    return uncrossed([*paint, *_lines(_only(views, _EDGES), _EDGES, extent)])


def _only(views: Sequence[Traced], kind: _Kind) -> list[Traced]:
    return [
        (pose, seen and seen.where((seen.type == _EDGE) == kind.is_edge)) for pose, seen in views
    ]


def _paint_in(views: Sequence[Traced]) -> list[Traced]:
    """Keeps the paint, on road edges too: close by a kerb, often only the kerb is traced."""
    painted = [seen for _, seen in _only(views, _PAINT) if seen]
    usual = _usual_contrast(_pooled(painted), 1.0) if painted else 0.0

    def paint_of(seen: Sightings) -> Sightings:
        moved = seen.xyz + curves.in_space(1j * seen.tangent * seen.paint_m, 0 * seen.paint_m)
        bright = (seen.contrast > _ON_AN_EDGE * usual) & (usual > 0)
        return seen._replace(xyz=moved).where((seen.type != _EDGE) | bright)

    return [(pose, seen and paint_of(seen)) for pose, seen in views]


def _pooled(sightings: Sequence[Sightings]) -> Sightings:
    return Sightings(*map(np.concatenate, zip(*sightings, strict=True)))


def _lines(views: Sequence[Traced], kind: _Kind, extent: BirdseyeConfig) -> list[Line]:
    if not (found := [(pose, seen) for pose, seen in views if seen]):
        return []
    points = _pooled([seen for _, seen in found])
    own = np.concatenate([_coverage(pose, seen.xyz, seen.tangent, extent) for pose, seen in found])
    chances, tree = np.zeros(len(own)), KDTree(points.xyz)
    for pose, _ in views:
        near = tree.query_ball_point(pose[:3, 3], np.hypot(extent.ahead_m, extent.side_m) + 1)
        chances[near] += _coverage(pose, points.xyz[near], points.tangent[near], extent)
    votes = points.confidence * own / np.maximum(chances, 1e-9)
    return [line for ridge in _Ridges(points, votes, kind) for line in _lines_of(ridge, kind)]


def _coverage(
    world_from_view: FloatArray, xyz: FloatArray, tangent: ComplexArray, extent: BirdseyeConfig
) -> FloatArray:
    """Returns [point] how well a view shows a line: less at its rim, aside, and across it."""
    local = (xyz - world_from_view[:3, 3]) @ world_from_view[:3, :3]
    x, y, _ = local.T
    inside_m = np.minimum(np.minimum(x, extent.ahead_m - x), extent.side_m - np.abs(y))
    shown = is_on_level(local) * np.clip((inside_m + 0.3) / 4, 0, 1) / (1 + (y / 12) ** 2)
    along = (tangent / curves.plane(world_from_view[:2, 0])).real
    return np.asarray(shown * (along**2 + _ACROSS))


def _usual_contrast(points: Sightings, votes: FloatArray | float) -> float:
    """Returns the median contrast of the paint under the sightings."""
    weights = votes * sightings.as_paint(points.contrast)
    if not weights.any():
        return 0.0
    return float(np.quantile(points.contrast, 0.5, weights=weights, method="inverted_cdf"))


@dataclasses.dataclass(frozen=True)
class _Ridge:
    """The consensus at each step. Arrays are [step, ...], and `types` is [step, type] shares."""

    xyz: FloatArray
    support: FloatArray
    views: FloatArray
    observed: FloatArray
    paint: FloatArray
    types: FloatArray


class _Ridges:
    """Follows ridges from the best votes first. A vote belongs to the first ridge to pass it."""

    def __init__(self, points: Sightings, votes: FloatArray, kind: _Kind) -> None:
        self._xy, self._tangent = curves.plane(points.xyz), points.tangent
        paint = sightings.as_paint(points.contrast, _DIMMEST * _usual_contrast(points, votes))
        self._votes, self._reach_m, self._seeds = votes, kind.reach_m, paint + 0.1
        one_hot = np.eye(len(TYPES), dtype=np.float32)[points.type]
        self._values = np.column_stack([points.xyz[:, 2], points.observed, paint, one_hot])
        self._tree = KDTree(points.xyz * (1, 1, 1.5 / OTHER_LEVEL_M))
        self._taken_at = np.full(len(votes), np.nan)  # The step at which its ridge passed.

    def __iter__(self) -> Iterator[_Ridge]:
        for seed in np.argsort(-self._votes * self._seeds, kind="stable").tolist():
            if np.isnan(self._taken_at[seed]):
                passed = [np.array([seed])]
                ahead, behind = (self._follow(seed, way, passed) for way in (1, -1))
                self._taken_at[np.concatenate(passed)] = np.inf
                if len(steps := np.array(behind[:0:-1] + ahead)) > _SHORTEST_M:
                    x, y, support, views, z, observed, paint = steps[:, :7].T
                    xyz = np.column_stack([x, y, z])
                    yield _Ridge(xyz, support, views, observed, paint, steps[:, 7:])

    def _follow(self, seed: int, way: int, passed: list[IntArray]) -> list[FloatArray]:
        """Returns each step's x, y, support, views and mean values. Adds its votes to `passed`."""
        at, heading, values = self._xy[seed], way * self._tangent[seed], self._values[seed]
        steps: list[FloatArray] = []
        coasted = 0
        while coasted <= _COASTING_STEPS:
            step, where = way * len(steps), (at.real, at.imag, values[0] * 1.5 / OTHER_LEVEL_M)
            near = np.array(self._tree.query_ball_point(where, 1.5), int)
            turn = self._tangent[near] * heading.conjugate()
            usable = (np.abs(turn.real) > _PARALLEL) & ~(np.abs(self._taken_at[near] - step) > 3)
            near, turn = near[usable], turn[usable] * np.sign(turn[usable].real)
            local = (self._xy[near] - at) * heading.conjugate()
            aside_m = local.imag - local.real * turn.imag / turn.real  # Along each one's own line.
            nearness = np.maximum(1 - np.abs(local.real) / _STEP_M, 0)
            abreast = self._votes[near] * nearness
            shift_m = 0.0
            for _ in range(3):  # Mean shift, to the nearest ridge.
                weight = abreast * np.exp(-4 * ((aside_m - shift_m) / self._reach_m) ** 2)
                shift_m = weight @ aside_m / (weight.sum() + 1e-5)
            within = np.abs(aside_m - shift_m) < self._reach_m
            support, views = np.array([abreast, nearness]) @ within * sightings.STEP_M / _STEP_M
            coasted = coasted + 1 if support < _FOLLOWED else 0
            if not coasted:
                at += 1j * heading * shift_m
                heading *= np.exp(1j * np.angle(weight @ turn))
                values = weight @ self._values[near] / weight.sum()
            passed.append(taken := near[within & np.isnan(self._taken_at[near]) & (abreast > 0)])
            self._taken_at[taken] = step
            steps.append(np.concatenate([(at.real, at.imag, min(support, 1.0), views), values]))
            at += heading * _STEP_M
        return steps[:-coasted]


def _lines_of(ridge: _Ridge, kind: _Kind) -> Iterator[Line]:
    """Yields the stretches of a ridge that enough views drew, from paint to paint."""
    seen = ((ridge.observed if kind.is_edge else ridge.paint) > 0.4) & (ridge.support > _FOLLOWED)
    drawn = curves.without_gaps(ridge.support > _DRAWN, _LONGEST_GAP_M // 2)
    if not kind.is_edge:
        sure = ndimage.minimum_filter1d(ridge.support, _SURE_STEPS, mode="constant") > _SURE
        drawn = (drawn | seen) & ~_is_bare(seen | sure, ridge)
        # Far from any paint, what one view alone drew is a guess.
        drawn &= (ridge.views > 1.5) | ndimage.maximum_filter1d(seen, _LONGEST_GAP_M)
    for part in runs(curves.without_gaps(drawn, 0 if kind.is_edge else _LONGEST_GAP_M)):
        support, shares = ridge.support[part], ridge.types[part].copy()
        if not kind.is_edge:
            if 1 - shares[:, _EDGE].mean() < _LEAST_TRACED:
                continue
            shares[:, _SOLID] += shares[:, _EDGE] / 2
            shares[:, _EDGE] = 0
        if len(support) > _SHORTEST_M and support.mean() > _BELIEVED:
            xyz = curves.smoothed(ridge.xyz[part], kind.ripple_m / _STEP_M, support)
            xyz[:, :2] = curves.straightened(xyz[:, :2], _SWAY_M / _STEP_M, _NOISE_M)
            types = _types_along(shares, seen[part], ridge.observed[part])
            yield Line(xyz, types[1:], seen[part][1:] | seen[part][:-1], float(support.mean()))


def _is_bare(painted: BoolArray, ridge: _Ridge) -> BoolArray:
    """Says where a line cannot be: beyond its paint, and where returns show none for too long."""
    bare = np.zeros(len(painted), bool)
    for gap in runs(~painted):
        longest_m: float = _LONGEST_GAP_M
        if gap.start == 0 or gap.stop == len(painted):  # Only a dashed line may end in a gap.
            dashed = float(ridge.types[gap][:, _MAYBE_DASHED].sum(axis=1).mean())
            longest_m = dashed * _LONGEST_GAP_M / 2 + _END_M
        bare[gap] = ridge.observed[gap].sum() * _STEP_M > longest_m
    return bare


def _types_along(shares: FloatArray, painted: BoolArray, observed: FloatArray) -> list[LineType]:
    """Returns [step] the tracer's types, or where it has none, what the gaps in the paint say."""
    window = 2 * _SHORTEST_TYPE_M + 1
    shares = ndimage.uniform_filter1d(shares, window, axis=0)
    paint, looked = ndimage.uniform_filter1d([painted * observed, observed], window)
    by_paint = np.where(paint >= _SOLID_SHARE * looked, _SOLID, TYPES.index("dashed"))
    codes = np.where(
        shares.argmax(axis=1) == TYPES.index("unknown"), by_paint, shares.argmax(axis=1)
    )
    while len(starts := np.flatnonzero(np.diff(codes, prepend=-1))) > 1:
        lengths = np.diff(starts, append=len(codes))
        if lengths[shortest := lengths.argmin()] * _STEP_M >= _SHORTEST_TYPE_M:
            break
        start = starts[shortest]
        codes[start : start + lengths[shortest]] = codes[start - 1 if start else starts[1]]
    return [TYPES[code] for code in codes]


def uncrossed(lines: list[Line]) -> list[Line]:
    """Cuts a line where it touches itself or a better one. Paint is better than a road edge."""
    if not lines:
        return []
    lines = sorted(
        lines, key=lambda line: (line.type == "road_edge", -line.confidence * len(line.xyz))
    )
    ends = np.concatenate([np.stack([line.xyz[:-1], line.xyz[1:]], axis=1) for line in lines])
    owner = np.repeat(np.arange(len(lines)), [len(line.types) for line in lines])
    segments = shapely.linestrings(ends[..., :2])
    worse, better = shapely.STRtree(segments).query(segments, "dwithin", _TOUCHING_M)
    apart = worse > better + (owner[worse] == owner[better])
    cut = np.zeros(len(ends), bool)
    cut[worse[apart & (np.abs(ends[worse, 0, 2] - ends[better, 0, 2]) < OTHER_LEVEL_M)]] = True
    return [
        line.part(part)
        for index, line in enumerate(lines)
        for part in runs(~cut[owner == index])
        if (part.stop - part.start) * _STEP_M >= _SHORTEST_M
    ]
