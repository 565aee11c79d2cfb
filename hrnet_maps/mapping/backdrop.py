"""The brightness of the ground along a whole drive, in an image of bounded size."""

import numpy as np
from scipy import ndimage

from drivecore.arrays import ComplexArray, FloatArray, IntArray
from hrnet_maps.mapping import curves
from hrnet_maps.mapping.views import View

_WHOLE_PIXELS, _WHOLE_M = 2048, 0.2  # A pixel is about as long as a view's cells.
_DETAIL_PIXELS, _DETAIL_M = 1200, 0.1


class Backdrop:
    """The whole drive, and the view in which most was traced.

    Attributes:
        whole: All views so far.
    """

    def __init__(self) -> None:
        self.whole = Raster(_WHOLE_PIXELS, _WHOLE_M)
        self._busiest: tuple[float, View] | None = None

    def add(self, view: View, traced_m: float) -> None:
        """Draws a view, in which so much line was traced."""
        self.whole.add(view)
        if self._busiest is None or traced_m > self._busiest[0]:
            self._busiest = traced_m, view

    def detail(self) -> tuple["Raster", FloatArray]:
        """Returns a finer image of the busiest view, and its [xy] middle."""
        raster = Raster(_DETAIL_PIXELS, _DETAIL_M)
        if self._busiest is None:
            return raster, np.zeros(2)
        raster.add(view := self._busiest[1])
        around = ndimage.maximum_filter(raster.pixels, 3)
        raster.pixels = np.where(raster.pixels > -np.inf, raster.pixels, around)
        return raster, view.world_from_view[:2] @ (view.extent.ahead_m / 2, 0, 0, 1)


class Raster:
    """A square image whose pixels each hold the brightest cell in them, and grow to hold all.

    Attributes:
        pixels: [y, x] brightness in units of noise, or -inf where no ground was seen.
        pixel_m: Their size.
        corner: The least x and y of the image, in the world.
    """

    def __init__(self, size: int, pixel_m: float) -> None:
        self.pixels: FloatArray = np.full((size, size), -np.inf, np.float32)
        self.pixel_m, self.corner = pixel_m, 0j
        self._size, self._is_blank = size, True

    def add(self, view: View) -> None:
        """Draws a view's ground."""
        origin, forward = (complex(*view.world_from_view[:2, column]) for column in (3, 0))
        if self._is_blank:
            self._is_blank, self.corner = False, origin - (1 + 1j) * self._size * self.pixel_m / 2
        ahead_m, side_m = view.extent.ahead_m, view.extent.side_m
        self._include(origin + forward * np.add.outer([0, ahead_m], [1j * side_m, -1j * side_m]))
        start = (origin - self.corner) / self.pixel_m
        at = curves.plane(view.ground) * np.complex64(forward / self.pixel_m) + np.complex64(start)
        row, column = (axis.astype(np.int32).clip(0, self._size - 1) for axis in (at.imag, at.real))
        np.maximum.at(self.pixels.reshape(-1), row * self._size + column, view.ground[:, 3])

    def extent(self) -> tuple[float, float, float, float]:
        """Returns the least and greatest x, then y, of all that was seen."""
        seen = self.pixels > -np.inf
        rows, columns = (np.flatnonzero(seen.any(axis=axis)).tolist() or [0] for axis in (1, 0))
        low = self.corner + self.pixel_m * complex(columns[0], rows[0])
        high = self.corner + self.pixel_m * complex(columns[-1] + 1, rows[-1] + 1)
        return low.real, high.real, low.imag, high.imag

    def sampled(self, corner: FloatArray, size_m: FloatArray, counts: IntArray) -> FloatArray:
        """Returns [y, x] `counts` pixels over a rectangle, each the brightest that it covers."""
        image = self.pixels
        for axis, origin in ((0, self.corner.real), (1, self.corner.imag)):
            edges_m = corner[axis] - origin + np.linspace(0, size_m[axis], counts[axis] + 1)
            edges = np.floor(edges_m / self.pixel_m).astype(int)
            image = np.maximum.reduceat(image, edges.clip(0, self._size - 1), axis=1)[:, :-1]
            image = np.where((edges[:-1] >= 0) & (edges[:-1] < self._size), image, -np.inf).T
        return image

    def _include(self, points: ComplexArray) -> None:
        """Doubles the image's extent, towards the points, until it holds them."""
        while True:
            at = (points - self.corner) / (self.pixel_m * self._size)
            if min(at.real.min(), at.imag.min()) >= 0 and max(at.real.max(), at.imag.max()) < 1:
                return
            half = self._size // 2
            column, row = (half * int(values.mean() < 0.5) for values in (at.real, at.imag))
            pairs = np.maximum(self.pixels[::2], self.pixels[1::2])
            self.pixels[:] = -np.inf
            self.pixels[row : row + half, column : column + half] = np.maximum(
                pairs[:, ::2], pairs[:, 1::2]
            )
            self.pixel_m *= 2
            self.corner -= self.pixel_m * complex(column, row)
