"""The target's frame and its pixels.

In the target's frame x points along the columns and y up, against the rows. Pixel centres have
whole coordinates.
"""

from typing import NamedTuple

import numpy as np

from drivecore.compiled import inner_kernel


class View(NamedTuple):
    """Where one example looks.

    Attributes:
        x: The target's position in the world.
        y: Likewise.
        cos: Direction of the frame's x axis in the world.
        sin: Likewise.
        flip: -1 mirrors the frame's y axis, 1 does not.
        px_per_m: Scale.
        column: The target's pixel.
        row: Likewise.
    """

    x: float
    y: float
    cos: float
    sin: float
    flip: float
    px_per_m: float
    column: float
    row: float


@inner_kernel
def turn(view: View, dx: float, dy: float) -> tuple[float, float]:
    """Takes a vector from the world into the target's frame."""
    return view.cos * dx + view.sin * dy, view.flip * (view.cos * dy - view.sin * dx)


@inner_kernel
def to_frame(view: View, x: float, y: float) -> tuple[float, float]:
    """Takes a point from the world into the target's frame."""
    return turn(view, x - view.x, y - view.y)


@inner_kernel
def to_pixel(view: View, x: float, y: float) -> tuple[float, float]:
    """Takes a point from the target's frame to (column, row).

    Rounding keeps a point that lies on a pixel's edge on the same side wherever the scene is.
    """
    column, row = view.column + x * view.px_per_m, view.row - y * view.px_per_m
    return np.rint(column * 4096) / 4096, np.rint(row * 4096) / 4096
