"""The two edits of the paper's annotator, a change of type, and undo."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from drivecore import geometry
from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from drivecore.labels import LINE_TYPES, Labels, LineType
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.tracing import Tracing

_PICKS_WITHIN_M = 1.5
_SAME_LINE_M, _SAME_LINE_SHARE = 0.4, 0.75


class Drawer(Protocol):
    """What correcting needs of a `Tracer`."""

    @property
    def image(self) -> BirdseyeConfig: ...

    def trace(self, sweep: Sweep, edges: bool = False) -> Tracing: ...

    def trace_from(self, sweep: Sweep, starts_xy: ArrayLike, edges: bool = False) -> Tracing: ...


class RefusedEditError(UserError):
    """An edit that would do nothing, or something that was probably not meant."""


class _Line(NamedTuple):
    xy: FloatArray
    type: LineType


class Correction:
    """A sweep's boundaries while they are being edited. Positions are metres, x ahead and y left.

    Args:
        sweep: The returns.
        drawer: The model.
        boundaries: What to start from: `Labels`, or [point, xy] lines. By default, the model's.
        edges: Whether the road's edges are labelled too. They are anyway if `boundaries` has them;
            otherwise the model's are added.
    """

    def __init__(
        self,
        sweep: Sweep,
        drawer: Drawer,
        boundaries: Sequence[FloatArray] | None = None,
        edges: bool = False,
    ) -> None:
        self.sweep, self.view, self._drawer = sweep, drawer.image, drawer
        if boundaries is None:
            lines = _lines_of(drawer.trace(sweep, edges))
        else:
            earlier = Labels.of(boundaries)
            lines = list(map(_Line, *earlier.with_edges()))
            if edges and earlier.edges is None:
                lines += _lines_of(drawer.trace(sweep, edges).edges)
            edges |= earlier.edges is not None
        self.edges, self._history = edges, [_from_the_left(lines)]

    @property
    def boundaries(self) -> list[FloatArray]:
        """The painted lines and the road's edges as they stand, from left to right."""
        return [line.xy for line in self._history[-1]]

    @property
    def types(self) -> list[LineType]:
        """The type of each."""
        return [line.type for line in self._history[-1]]

    @property
    def labels(self) -> Labels:
        """Both, as training reads them."""
        return Labels.of(self.boundaries, self.types, self.edges)

    @property
    def edits(self) -> int:
        """How many edits stand."""
        return len(self._history) - 1

    def add(self, x_m: float, y_m: float) -> None:
        """Has the model draw the boundary that passes a point, and say its type.

        Raises:
            RefusedEditError: If the point is out of view, or the line is there already.
        """
        view = self.view
        if not (0 <= x_m <= view.ahead_m and abs(y_m) <= view.side_m):
            limits = f"x 0 to {view.ahead_m:g} m, y within {view.side_m:g} m"
            raise RefusedEditError(f"({x_m:.1f}, {y_m:.1f}) is out of view ({limits})")
        (line,) = _lines_of(self._drawer.trace_from(self.sweep, [(x_m, y_m)], self.edges))
        # Paint may run right beside a kerb.
        is_edge = line.type == "road_edge"
        alike = (one.xy for one in self._history[-1] if (one.type == "road_edge") == is_edge)
        if any(share_along(line.xy, other) >= _SAME_LINE_SHARE for other in alike):
            raise RefusedEditError(
                f"a start at ({x_m:.1f}, {y_m:.1f}) leads onto a boundary that is there already"
            )
        self._history.append(_from_the_left([*self._history[-1], line]))

    def delete(self, x_m: float, y_m: float) -> None:
        """Deletes the boundary that is nearest to a point.

        Raises:
            RefusedEditError: If none is near.
        """
        lines = list(self._history[-1])
        del lines[self._nearest(x_m, y_m)]
        self._history.append(lines)

    def retype(self, x_m: float, y_m: float, name: str | None = None) -> None:
        """Gives the boundary that is nearest to a point a type: by default, the next in turn.

        Raises:
            RefusedEditError: If none is near, or the type is not one that is being labelled.
        """
        lines, index = list(self._history[-1]), self._nearest(x_m, y_m)
        types = [one for one in LINE_TYPES if self.edges or one != "road_edge"]
        if name is None:
            name = dict(itertools.pairwise(types)).get(lines[index].type, types[0])
        if name not in types:
            advice = "; road_edge needs --edges" if name == "road_edge" else ""
            raise RefusedEditError(f"the type {name!r} is not one of {', '.join(types)}{advice}")
        lines[index] = _Line(lines[index].xy, name)
        self._history.append(lines)

    def undo(self) -> None:
        """Takes back the last edit, if there is one."""
        if self.edits:
            self._history.pop()

    def _nearest(self, x_m: float, y_m: float) -> int:
        point = np.array([[x_m, y_m]])
        distances_m = [geometry.distance_to_lines(point, line)[0] for line in self.boundaries]
        if not min(distances_m, default=np.inf) <= _PICKS_WITHIN_M:
            raise RefusedEditError(
                f"no boundary passes within {_PICKS_WITHIN_M:g} m of ({x_m:.1f}, {y_m:.1f})"
            )
        return int(np.argmin(distances_m))


def _lines_of(tracing: Tracing) -> list[_Line]:
    return list(map(_Line, tracing.boundaries, tracing.types))


def _from_the_left(lines: list[_Line]) -> list[_Line]:
    return sorted(lines, key=lambda line: -line.xy[0, 1])


def share_along(line: FloatArray, other: FloatArray) -> float:
    """Returns the share of one [point, xy] line's length that runs along another."""
    return float(
        np.mean(geometry.distance_to_lines(geometry.resample(line, 50), other) <= _SAME_LINE_M)
    )
