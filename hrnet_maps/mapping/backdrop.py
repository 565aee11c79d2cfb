"""The brightness of the ground along a whole drive, in an image of bounded size."""

import numpy as np

from drivecore.arrays import ComplexArray, FloatArray
from hrnet_maps.mapping import curves
from hrnet_maps.mapping.views import View

_PIXELS = 2048
_FINEST_M = 0.1


class Backdrop:
    """Each pixel holds the brightest cell in it. Pixels grow as the drive does.

    Attributes:
        pixels: [y, x] brightness in units of noise, or -inf where no ground was seen.
        pixel_m: Their size.
        corner: The least x and y of the image, in the world.
    """

    def __init__(self) -> None:
        self.pixels = np.full((_PIXELS, _PIXELS), -np.inf, np.float32)
        self.pixel_m, self.corner = _FINEST_M, 0j
        self._is_blank = True

    def add(self, view: View) -> None:
        """Draws a view's ground."""
        origin, forward = (complex(*view.world_from_view[:2, column]) for column in (3, 0))
        if self._is_blank:
            self._is_blank, self.corner = False, origin - (1 + 1j) * _PIXELS * self.pixel_m / 2
        ahead_m, side_m = view.extent.ahead_m, view.extent.side_m
        self._include(origin + forward * np.add.outer([0, ahead_m], [1j * side_m, -1j * side_m]))
        start = (origin - self.corner) / self.pixel_m
        at = curves.plane(view.ground) * np.complex64(forward / self.pixel_m) + np.complex64(start)
        row, column = (
            values.astype(np.int32).clip(0, _PIXELS - 1) for values in (at.imag, at.real)
        )
        np.maximum.at(self.pixels.reshape(-1), row * _PIXELS + column, view.ground[:, 3])

    def cropped(self) -> tuple[FloatArray, tuple[float, float, float, float]]:
        """Returns the pixels round all that was seen, and their least and greatest x, then y."""
        seen = self.pixels > -np.inf
        rows, columns = (np.flatnonzero(seen.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            rows = columns = np.array([0])
        low = self.corner + self.pixel_m * complex(columns[0], rows[0])
        high = self.corner + self.pixel_m * complex(columns[-1] + 1, rows[-1] + 1)
        pixels = self.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return pixels, (low.real, high.real, low.imag, high.imag)

    def _include(self, points: ComplexArray) -> None:
        """Doubles the image's extent, towards the points, until it holds them."""
        while True:
            at = (points - self.corner) / (self.pixel_m * _PIXELS)
            if min(at.real.min(), at.imag.min()) >= 0 and max(at.real.max(), at.imag.max()) < 1:
                return
            half = _PIXELS // 2
            column, row = (half * int(values.mean() < 0.5) for values in (at.real, at.imag))
            pairs = np.maximum(self.pixels[::2], self.pixels[1::2])
            self.pixels[:] = -np.inf
            self.pixels[row : row + half, column : column + half] = np.maximum(
                pairs[:, ::2], pairs[:, 1::2]
            )
            self.pixel_m *= 2
            self.corner -= self.pixel_m * complex(column, row)
