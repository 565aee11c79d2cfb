"""Drawing on a uint8 [row, column, channel] image. Points are (column, row)."""

import math

from numpy import uintp

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import inner_kernel

Pair = tuple[float, float]
Rgb = tuple[int, int, int]


@inner_kernel
def colour_of(palette: IntArray, index: int) -> Rgb:
    """Returns one row of a [colour, rgb] palette."""
    return palette[index, 0], palette[index, 1], palette[index, 2]


@inner_kernel
def box(image: IntArray, centre: Pair, axis: Pair, size: Pair, colour: Rgb) -> None:
    """Colours, in the first three channels, a box's centre pixel and those with centres in it.

    A box is where two strips cross, so each row's span follows without a search for edges.

    Args:
        image: Contiguous.
        centre: (column, row).
        axis: Unit vector along its length.
        size: (length, width) in pixels.
        colour: Its red, green and blue.
    """
    (rows, columns, channels), (x, y), (cos, sin) = image.shape, centre, axis
    half_height = (abs(sin) * size[0] + abs(cos) * size[1]) / 2
    per_cos, per_sin = 1 / (cos if cos else 1e-12), 1 / (sin if sin else 1e-12)
    along, across = abs(per_cos) * size[0] / 2, abs(per_sin) * size[1] / 2
    red, green, blue = colour
    for row in range(_clamp(y - half_height, rows), _clamp(y + half_height, rows)):
        one, other = x - (row - y) * sin * per_cos, x + (row - y) * cos * per_sin
        first = _clamp(max(one - along, other - across), columns)
        end = _clamp(min(one + along, other + across), columns)
        # Unsigned, so that Numba does not test each index for wrapping round.
        at = uintp((row * columns + first) * channels)
        for _ in range(end - first):
            image.flat[at], image.flat[at + uintp(1)], image.flat[at + uintp(2)] = red, green, blue
            at += uintp(channels)
    if -0.5 <= x < columns - 0.5 and -0.5 <= y < rows - 0.5:
        for channel in range(3):
            image[int(y + 0.5), int(x + 0.5), channel] = colour[channel]


@inner_kernel
def fill(
    image: IntArray, points: FloatArray, count: int, channel: int, colour: Rgb, cuts: FloatArray
) -> None:
    """Colours the pixels whose centres lie in the polygon `points[:count]`, by even-odd rule.

    `cuts` is scratch space for `count` values.
    """
    rows, columns = image.shape[:2]
    top = bottom = points[0, 1]
    for corner in range(1, count):
        top, bottom = min(top, points[corner, 1]), max(bottom, points[corner, 1])
    red, green, blue = colour
    for row in range(_clamp(top, rows), _clamp(bottom, rows)):
        found = 0
        x0, y0 = points[count - 1, 0], points[count - 1, 1]
        for corner in range(count):
            x1, y1 = points[corner, 0], points[corner, 1]
            if (y0 <= row) != (y1 <= row):
                cut = x0 + (row - y0) * (x1 - x0) / (y1 - y0)
                place = found
                while place > 0 and cuts[place - 1] > cut:
                    cuts[place] = cuts[place - 1]
                    place -= 1
                cuts[place] = cut
                found += 1
            x0, y0 = x1, y1
        for pair in range(0, found, 2):
            for column in range(_clamp(cuts[pair], columns), _clamp(cuts[pair + 1], columns)):
                image[row, column, channel] = red
                image[row, column, channel + 1] = green
                image[row, column, channel + 2] = blue


@inner_kernel
def stroke(image: IntArray, points: FloatArray, count: int, channel: int, colour: Rgb) -> None:
    """Colours the polyline `points[:count]`, one pixel wide."""
    rows, columns = image.shape[:2]
    for point in range(count - 1):
        steep, first, end, across, slope = _walk(points, point, rows, columns)
        for along in range(first, end):
            if -0.5 <= across < (columns if steep else rows) - 0.5:
                nearest = int(across + 0.5)
                row, column = (along, nearest) if steep else (nearest, along)
                for offset in range(3):
                    image[row, column, channel + offset] = colour[offset]
            across += slope


@inner_kernel
def glow(image: IntArray, points: FloatArray, point: int, channel: int, level: float) -> None:
    """Brightens one channel along the segment that starts at `point`.

    Each step shares `level` between two pixels, which keeps the line's position to a fraction of
    one. The brighter value stays, so the order of drawing does not matter.
    """
    rows, columns = image.shape[:2]
    steep, first, end, across, slope = _walk(points, point, rows, columns)
    limit = columns if steep else rows
    for along in range(first, end):
        if -1 < across < limit:
            low = math.floor(across)
            for side in range(max(low, 0), min(low + 2, limit)):
                row, column = (along, side) if steep else (side, along)
                value = int(level * (1 - abs(across - side)) + 0.5)
                image[row, column, channel] = max(image[row, column, channel], value)
        across += slope


@inner_kernel
def _walk(
    points: FloatArray, point: int, rows: int, columns: int
) -> tuple[bool, int, int, float, float]:
    """Plans a walk along a segment's longer axis, within the image.

    Returns:
        Whether that axis is the rows; the first and the end step on it; the other coordinate at
        the first step; and its change a step.
    """
    u0, v0, u1, v1 = points[point, 0], points[point, 1], points[point + 1, 0], points[point + 1, 1]
    steep = abs(v1 - v0) > abs(u1 - u0)
    if steep:
        u0, v0, u1, v1, rows, columns = v0, u0, v1, u1, columns, rows
    if u0 == u1 or max(v0, v1) < -1 or min(v0, v1) > rows:
        return steep, 0, 0, 0.0, 0.0
    slope = (v1 - v0) / (u1 - u0)
    first = _clamp(min(u0, u1), columns)
    return steep, first, _clamp(max(u0, u1), columns), v0 + (first - u0) * slope, slope


@inner_kernel
def _clamp(coordinate: float, size: int) -> int:
    """Returns the first pixel at or after a coordinate, within 0 to `size`."""
    return math.ceil(min(max(coordinate, 0.0), size))
