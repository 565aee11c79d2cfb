"""The two edits of the paper's annotator, with undo."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from drivecore import geometry
from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.metrics import distance_to_line
from hrnet_maps.tracing import Tracing

_DELETES_WITHIN_M = 1.5
_SAME_LINE_M, _SAME_LINE_SHARE = 0.4, 0.75


class Drawer(Protocol):
    """What correcting needs of a `Tracer`."""

    @property
    def image(self) -> BirdseyeConfig: ...

    def trace(self, sweep: Sweep) -> Tracing: ...

    def draw_from(self, sweep: Sweep, starts_xy: ArrayLike) -> list[FloatArray]: ...


class RefusedEditError(UserError):
    """An edit that would do nothing, or something that was probably not meant."""


class Correction:
    """A sweep's boundaries while they are being edited. Positions are metres, x ahead and y left.

    Args:
        sweep: The returns.
        drawer: The model.
        boundaries: What to start from, each [point, xy]. By default, what the model traces.
    """

    def __init__(
        self, sweep: Sweep, drawer: Drawer, boundaries: Sequence[FloatArray] | None = None
    ) -> None:
        self.sweep, self.view, self._drawer = sweep, drawer.image, drawer
        self._history = [drawer.trace(sweep).boundaries if boundaries is None else list(boundaries)]

    @property
    def boundaries(self) -> list[FloatArray]:
        """The boundaries as they stand, from left to right."""
        return sorted(self._history[-1], key=lambda line: -line[0, 1])

    @property
    def edits(self) -> int:
        """How many edits stand."""
        return len(self._history) - 1

    def add(self, x_m: float, y_m: float) -> None:
        """Has the model draw a boundary from the starting region that holds a point.

        Raises:
            RefusedEditError: If the point is out of view, or the line is there already.
        """
        view = self.view
        if not (0 <= x_m <= view.ahead_m and abs(y_m) <= view.side_m):
            limits = f"x 0 to {view.ahead_m:g} m, y within {view.side_m:g} m"
            raise RefusedEditError(f"({x_m:.1f}, {y_m:.1f}) is out of view ({limits})")
        (line,) = self._drawer.draw_from(self.sweep, [(x_m, y_m)])
        if any(share_along(line, other) >= _SAME_LINE_SHARE for other in self.boundaries):
            raise RefusedEditError(
                f"a start at ({x_m:.1f}, {y_m:.1f}) leads onto a boundary that is there already"
            )
        self._history.append([*self.boundaries, line])

    def delete(self, x_m: float, y_m: float) -> None:
        """Deletes the boundary that is nearest to a point.

        Raises:
            RefusedEditError: If none is near.
        """
        lines = self.boundaries
        distances_m = [distance_to_line(np.array([[x_m, y_m]]), line)[0] for line in lines]
        if not min(distances_m, default=np.inf) <= _DELETES_WITHIN_M:
            raise RefusedEditError(
                f"no boundary passes within {_DELETES_WITHIN_M:g} m of ({x_m:.1f}, {y_m:.1f})"
            )
        del lines[np.argmin(distances_m)]
        self._history.append(lines)

    def undo(self) -> None:
        """Takes back the last edit, if there is one."""
        if self.edits:
            self._history.pop()


def share_along(line: FloatArray, other: FloatArray) -> float:
    """Returns the share of one [point, xy] line's length that runs along another."""
    return float(np.mean(distance_to_line(geometry.resample(line, 50), other) <= _SAME_LINE_M))
