"""The ground round a network of roads, as a grid that stays the same along a drive.

The road's edge is a contour of the distance from its lanes. Every cell belongs to the nearest
point of that edge, whose plot says how the ground goes on from there.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from drivecore.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from drivecore.compiled import kernel
from hrnet_maps.simulation import terrain
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M
from hrnet_maps.simulation.contours import outlines
from hrnet_maps.simulation.draws import chance, log_uniform, noise
from hrnet_maps.simulation.plan import as_complex, as_xy
from hrnet_maps.simulation.road import Pose, Road, length_of, outside_m
from hrnet_maps.simulation.streets.frontages import Plot, plots_along
from hrnet_maps.simulation.terrain import CELL_M, HEIGHT, SHADE

# The layers of the grid, with `HEIGHT` and `SHADE`. `BEYOND` is the distance from the road's edge,
# and `ALONG` counts the lengths of streaks.
BEYOND, KERB, IN_LANE, RUTS, ALONG, PLOT = 0, 3, 4, 5, 6, 7
# The columns of `Land.bands`. `END` is a distance from the road, and `LIFT` is above the kerb.
END, LIFT, BRIGHTNESS, ROUGHNESS = range(4)
STREAKS, STREAK_M = 48, 0.22  # The table of streaks, and the width of one.

_AROUND_M = 8.0  # The grid reaches this far beyond the view.
_PAVE_REACH_M = 3.0
_SMALLEST_ISLAND_M = 7.0  # Round its edge.
_LEVEL_FROM_M = 7.0  # Land stops rising or falling this far beyond the pavement.
_FAR_M = 99.0


class Kerbside(NamedTuple):
    """Points along the road's edges, about `CELL_M` apart. Arrays are [point].

    Attributes:
        at: x + iy.
        outwards: The direction away from the road.
        edge: Which edge it is on.
        plot: Which plot it borders.
    """

    at: ComplexArray
    outwards: ComplexArray
    edge: IntArray
    plot: IntArray


class Gutter(NamedTuple):
    """The road's last strip, and how wide a kerb's face is."""

    width_m: float
    depth_m: float
    brightness: float
    face_m: float


@dataclasses.dataclass(frozen=True, eq=False)
class Land:
    """The ground, in the frame of its road.

    Attributes:
        first: x + iy of the grid's first cell.
        grid: [x, y, layer].
        edges: Each [point, xy], with the road on its left.
        kerbside: The same, with their plots.
        plots: What lies beside the road.
        bands: [plot, band, column] of those.
        gutter: Alike on all edges.
        streaks: [along, across, 1] brightness of the marks that traffic draws out along the road.
    """

    first: complex
    grid: FloatArray
    edges: list[FloatArray]
    kerbside: Kerbside
    plots: list[Plot]
    bands: FloatArray
    gutter: Gutter
    streaks: FloatArray

    def look_up(self, points: ComplexArray, layer: int) -> FloatArray:
        """Returns a layer's value in the cells that are nearest to points."""
        cells = np.rint(as_xy(points - self.first) / CELL_M).astype(int)
        rows, columns = np.clip(cells, 0, np.array(self.grid.shape[:2]) - 1).T
        return self.grid[rows, columns, layer]

    def edge_lines(self, inset_m: float) -> list[FloatArray]:
        """Returns the [point, xy] lines that run along the road's edges, some way inside."""
        return outlines(self.grid[..., BEYOND] + inset_m, self.first, CELL_M, 1.5)

    def seen_from(self, pose: Pose) -> FloatArray:
        """Returns the grid of a car's view, as `terrain.sample` reads it."""
        forward = complex(math.cos(pose.heading_rad), math.sin(pose.heading_rad))
        corner = complex(pose.x_m, pose.y_m) + forward * terrain.FIRST - self.first
        return _resample(self.grid, corner / CELL_M, forward, terrain.CELLS)


def draw_land(
    random: np.random.Generator,
    road: Road,
    segments: FloatArray,
    vividness: float,
    streakiness: float = 0.0,
) -> Land:
    """Surveys all that the car will see of a road.

    Args:
        random: The source of its looks.
        road: The network.
        segments: Its lanes, from `segments_of`.
        vividness: The power to which the sensor raises the brightness of the roadside.
        streakiness: Standard deviation of the streaks' brightness.
    """
    first, shape = _extent(road)
    from_lanes_m, lane = _pave(segments, first.real, first.imag, *shape)
    ideal = road.surroundings in ("tidy", "open")
    narrow = chance(random, 0.5 if ideal else 0.9)
    margin_m = random.uniform(0.15, 0.6) if narrow else random.uniform(0.6, 2.2)
    rough_m = _blurred(from_lanes_m) - (_FAR_M if road.surroundings == "open" else margin_m)
    _pave_over_specks(rough_m)
    edges = outlines(rough_m, first, CELL_M, CELL_M)
    kerbside, plots = _divide(random, road, edges)
    beyond_m, nearest = _nearest_kerb(kerbside.at - first, kerbside.outwards, rough_m < 0)

    table = np.array([plot[1:5] for plot in plots])  # [plot, band, field of `Band`]
    width_m, step_m, slope, brightness, roughness_m = np.moveaxis(table, -1, 0)
    lift_m = np.cumsum(step_m * (width_m > 0), axis=1) - step_m[:, :1] * (width_m[:, :1] > 0)
    bands = np.stack([np.cumsum(width_m, axis=1), lift_m, brightness**vividness, roughness_m], -1)
    # The last entry serves the cells of a land without edges.
    plot = np.append(kerbside.plot, 0)
    kerb_m = np.convolve(np.pad(step_m[plot, 0], 1, "edge"), np.ones(3) / 3, "valid")

    grid = np.empty((*shape, PLOT + 1), np.float32)
    grid[..., BEYOND], grid[..., IN_LANE] = beyond_m, -from_lanes_m
    grid[..., KERB], grid[..., PLOT] = kerb_m[nearest], plot[nearest]
    grid[..., HEIGHT] = _roadside_relief(
        beyond_m, plot[nearest], bands, slope.copy(), noise(random, beyond_m.size)
    )
    grid[..., SHADE], grid[..., RUTS] = 1.0, 0.0
    if not ideal or chance(random, 0.3):
        _weather(random, grid, lane, len(road.lanes), vividness)
    rows, columns = np.indices(shape, sparse=True)
    grid[..., ALONG] = (rows + 0.4 * columns) * CELL_M / log_uniform(random, 0.7, 5)
    streaks = np.exp(random.normal(0, streakiness, (STREAKS + 1, STREAKS + 1, 1)), dtype=np.float32)
    gutter = _draw_gutter(random, ideal, vividness)
    land = Land(first, grid, edges, kerbside, plots, bands, gutter, streaks)
    if not road.drive_m:  # The poses of a drive are level.
        grid[..., HEIGHT] += _hills(random, first, shape, ideal)
    grid[..., HEIGHT] -= land.look_up(np.zeros(1, complex), HEIGHT)
    return land


def _extent(road: Road) -> tuple[complex, tuple[int, int]]:
    """Returns the first cell and the shape of a grid that holds every view."""
    low, high = np.array([0, -SIDE_M]), np.array([AHEAD_M, SIDE_M])
    if road.drive_m:
        reach_m = math.hypot(AHEAD_M, SIDE_M)
        low, high = road.route.min(axis=0) - reach_m, road.route.max(axis=0) + reach_m
    low, high = np.floor(low - _AROUND_M), high + _AROUND_M
    rows, columns = ((high - low) / CELL_M).astype(int).tolist()
    return complex(*low), (rows + 1, columns + 1)


def _blurred(values: FloatArray) -> FloatArray:
    """Averages each [x, y] value with its neighbours, which rounds the tips of islands."""
    wide = np.pad(values, 1, "edge")
    wide = wide[:-2] + wide[1:-1] + wide[2:]
    return (wide[:, :-2] + wide[:, 1:-1] + wide[:, 2:]) / 9


def _pave_over_specks(beyond_m: FloatArray) -> None:
    """Fills in the tiny islands that are left between lanes."""
    for line in outlines(beyond_m, 0j, 1.0, 0.5):
        if np.allclose(line[0], line[-1]) and length_of(line) * CELL_M < _SMALLEST_ISLAND_M:
            (top, left), (bottom, right) = line.min(axis=0), line.max(axis=0)
            beyond_m[int(top) : int(bottom) + 1, int(left) : int(right) + 1] = -1.0


def _divide(
    random: np.random.Generator, road: Road, edges: list[FloatArray]
) -> tuple[Kerbside, list[Plot]]:
    """Lines each edge with plots."""
    source = plots_along(random, road.surroundings)
    plots, owners = [next(source)], []
    for edge in edges:
        if chance(random, 0.7):  # Otherwise both sides of the road are alike.
            source = plots_along(random, road.surroundings)
        elif road.surroundings == "tidy":
            owners += [len(plots) - 1] * len(edge)
            continue
        end = len(owners) + len(edge)
        while len(owners) < end:
            plots.append(next(source))
            owners += [len(plots) - 1] * min(round(plots[-1].length_m / CELL_M), end - len(owners))
    lines = [as_complex(edge) for edge in edges]
    none = np.empty(0, complex)
    forward = np.concatenate([none, *map(np.gradient, lines)])
    numbers = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    outwards = -1j * forward / np.maximum(np.abs(forward), 1e-9)
    return Kerbside(np.concatenate([none, *lines]), outwards, numbers, np.array(owners, int)), plots


def _weather(
    random: np.random.Generator, grid: FloatArray, lane: IntArray, lanes: int, vividness: float
) -> None:
    """Gives the road its camber, unevenness, stains and wheel tracks."""
    depth_m, shape = np.maximum(-grid[..., BEYOND], 0), lane.shape
    crown_m = log_uniform(random, 2, 12)
    camber = random.uniform(0.01, 0.04) if chance(random, 0.8) else random.uniform(-0.015, 0.01)
    paved = np.minimum(depth_m, 1)
    height_m = camber * crown_m * np.tanh(depth_m / crown_m)
    height_m += paved * random.normal(0, log_uniform(random, 0.001, 0.01), lanes)[lane]
    height_m += _waves(random, shape, random.uniform(1.5, 5)) * log_uniform(random, 0.002, 0.012)
    grid[..., HEIGHT] += height_m

    stains = _waves(random, shape, random.uniform(1, 4)) * random.uniform(0.02, 0.12)
    stains += noise(random, lane.size)[:, 0].reshape(shape) * random.uniform(0, 0.06)
    stains += paved * random.normal(0, log_uniform(random, 0.02, 0.25), lanes)[lane]
    # Dust gathers at the kerb, and tyres polish the rest.
    polish = random.uniform(-0.1, 0.4) * chance(random, 0.7)
    stains -= polish * np.minimum(depth_m / random.uniform(0.5, 2.5), 1)
    grid[..., SHADE] = np.exp(stains * max(vividness, 0.7))
    ruts = random.uniform(-0.1, 0.5) * chance(random, 0.65) * random.uniform(0.1, 1, lanes)
    grid[..., RUTS] = ruts[lane] * (1 + 0.3 * _waves(random, shape, 3.0))


def _hills(
    random: np.random.Generator, first: complex, shape: tuple[int, int], ideal: bool
) -> FloatArray:
    """Returns [x, y] heights, under a car that is nearly parallel to the ground."""
    x_m = first.real + CELL_M * np.arange(shape[0])[:, None]
    y_m = first.imag + CELL_M * np.arange(shape[1])
    apart_m = random.uniform(10, 30)
    height_m = _waves(random, shape, apart_m) * apart_m * log_uniform(random, 0.002, 0.025)
    height_m *= not ideal or chance(random, 0.3)
    row, column = round(-first.real / CELL_M), round(-first.imag / CELL_M)
    pitch, roll = random.normal(0, 0.025 if chance(random, 0.25) else 0.008, 2)
    pitch -= (height_m[row + 1, column] - height_m[row - 1, column]) / (2 * CELL_M)
    roll -= (height_m[row, column + 1] - height_m[row, column - 1]) / (2 * CELL_M)
    return height_m + pitch * x_m + roll * y_m


def _waves(random: np.random.Generator, shape: tuple[int, ...], apart_m: float) -> FloatArray:
    """Returns smooth [x, y] noise with a standard deviation near 1."""
    apart = apart_m / CELL_M
    values = random.normal(0, 1.8, [int(cells / apart) + 4 for cells in shape])
    for cells in shape:  # A quadratic B-spline through the knots, along one axis and the other.
        knot, share = np.divmod(np.arange(cells) / apart + random.random(), 1)
        weights = (1 - share) ** 2 / 2, 0.5 + share - share**2, share**2 / 2
        values = np.sum([values.T[:, knot.astype(int) + k] * weights[k] for k in range(3)], 0)
    return values


def _draw_gutter(random: np.random.Generator, ideal: bool, vividness: float) -> Gutter:
    if ideal or chance(random, 0.45):
        return Gutter(0.0, 0.0, 1.0, random.uniform(0.01, 0.08))
    return Gutter(
        width_m=random.uniform(0.15, 0.5),
        depth_m=random.uniform(0, 0.02),
        brightness=log_uniform(random, 0.8, 2.8) ** vividness,
        face_m=log_uniform(random, 0.02, 0.2),
    )


@kernel
def _pave(
    segments: FloatArray, first_x_m: float, first_y_m: float, rows: int, columns: int
) -> tuple[FloatArray, IntArray]:
    """Returns [x, y] the distance from the nearest lane, and which that is."""
    nearest_m, lane = np.full((rows, columns), _PAVE_REACH_M), np.zeros((rows, columns), np.int64)
    for i in range(len(segments)):
        reach_m = _PAVE_REACH_M + max(segments[i, 4], segments[i, 5])
        x0, x1 = segments[i, 0] - first_x_m, segments[i, 2] - first_x_m
        y0, y1 = segments[i, 1] - first_y_m, segments[i, 3] - first_y_m
        for row in range(*terrain.span(x0, x1, reach_m, rows)):
            for column in range(*terrain.span(y0, y1, reach_m, columns)):
                x_m, y_m = first_x_m + row * CELL_M, first_y_m + column * CELL_M
                distance_m = outside_m(segments, i, x_m, y_m)
                if distance_m < nearest_m[row, column]:
                    nearest_m[row, column], lane[row, column] = distance_m, segments[i, 6]
    return nearest_m, lane


@kernel
def _nearest_kerb(
    at: ComplexArray, outwards: ComplexArray, paved: BoolArray
) -> tuple[FloatArray, IntArray]:
    """Returns [x, y] the signed distance from the road's edge, and its nearest point or -1.

    Each cell asks its neighbours for their nearest point, in a pass forth and a pass back.
    """
    rows, columns = paved.shape
    nearest, squares = np.full((rows, columns), -1), np.full((rows, columns), _FAR_M**2)
    x, y = at.real / CELL_M, at.imag / CELL_M
    for point in range(len(at)):
        row, column = min(int(x[point] + 0.5), rows - 1), min(int(y[point] + 0.5), columns - 1)
        nearest[row, column] = point
        squares[row, column] = (row - x[point]) ** 2 + (column - y[point]) ** 2
    for way in (1, -1):
        for row in range((rows - 1) * (way < 0), rows * (way > 0) - (way < 0), way):
            for column in range((columns - 1) * (way < 0), columns * (way > 0) - (way < 0), way):
                for neighbour in range(4):  # Three in the row before, and one in its own.
                    k, m = row - way * (neighbour < 3), column - way * min(neighbour - 1, 1)
                    point = nearest[k, m] if 0 <= k < rows and 0 <= m < columns else -1
                    if point >= 0:
                        square = (row - x[point]) ** 2 + (column - y[point]) ** 2
                        if square < squares[row, column]:
                            nearest[row, column], squares[row, column] = point, square
    beyond_m = np.empty((rows, columns))
    for row in range(rows):
        for column in range(columns):
            square, point = squares[row, column], nearest[row, column]
            if point >= 0:  # The edge is a line through its points.
                dx, dy = row - x[point], column - y[point]
                square -= min((dy * outwards[point].real - dx * outwards[point].imag) ** 2, 1.0)
            distance_m = CELL_M * math.sqrt(max(square, 0.0))
            beyond_m[row, column] = -distance_m if paved[row, column] else distance_m
    return beyond_m, nearest


@kernel
def _roadside_relief(
    beyond_m: FloatArray, plot: IntArray, bands: FloatArray, slopes: FloatArray, bumps: FloatArray
) -> FloatArray:
    """Returns [x, y] the heights that the bands' slopes and bumps give, without their steps."""
    rows, columns = beyond_m.shape
    height_m = np.zeros((rows, columns))
    for row in range(rows):
        for column in range(columns):
            own, start_m = plot[row, column], 0.0
            for band in range(bands.shape[1]):
                into_m = beyond_m[row, column] - start_m
                if into_m <= 0:
                    break
                width_m = bands[own, band, END] - start_m
                height_m[row, column] += slopes[own, band] * min(into_m, width_m, _LEVEL_FROM_M)
                if into_m < width_m:
                    bump_m = 0.5 * bands[own, band, ROUGHNESS] * bumps[row * columns + column, 0]
                    height_m[row, column] += bump_m * min(into_m, 1.0)
                start_m += width_m
    return height_m


@kernel
def _resample(grid: FloatArray, corner: complex, forward: complex, cells: int) -> FloatArray:
    """Returns a square of cells that begins at a corner, and is turned `forward`."""
    view = np.empty((cells, cells, grid.shape[2]), np.float32)
    for row in range(cells):
        for column in range(cells):
            at = corner + forward * complex(row, column)
            u = min(max(at.real, 0.0), grid.shape[0] - 1.001)
            v = min(max(at.imag, 0.0), grid.shape[1] - 1.001)
            for layer in range(PLOT):
                view[row, column, layer] = terrain.between(grid, u, v, layer)
            view[row, column, PLOT] = grid[int(u + 0.5), int(v + 0.5), PLOT]
    return view
