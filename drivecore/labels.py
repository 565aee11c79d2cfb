"""The true boundaries in a sweep, and their types."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, Self, overload

from drivecore.arrays import FloatArray

LineType = Literal["solid", "dashed", "double", "road_edge", "unknown"]
LINE_TYPES: tuple[LineType, ...] = ("solid", "dashed", "double", "road_edge")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Labels(Sequence[FloatArray]):
    """Lines of [point, xy] metres. As a sequence it holds the painted ones.

    Attributes:
        lines: The painted boundaries.
        types: [line] `solid`, `dashed`, `double` or `unknown`.
        edges: The kerbs and verges that end the road; None if nobody has labelled them.
    """

    lines: list[FloatArray]
    types: list[LineType]
    edges: list[FloatArray] | None = None

    def __post_init__(self) -> None:
        if len(self.lines) != len(self.types):
            raise ValueError(f"{len(self.lines)} lines do not fit {len(self.types)} types")

    @classmethod
    def of(
        cls,
        lines: Sequence[FloatArray],
        types: Sequence[LineType] | None = None,
        edges_known: bool = False,
    ) -> Self:
        """Sorts lines into paint and edges. `Labels` without further types stay as they are.

        Args:
            lines: Painted boundaries and road edges alike.
            types: [line]. By default they are unknown.
            edges_known: Whether the lack of a `road_edge` means that there is none.
        """
        if types is None and isinstance(lines, cls):
            return lines
        unknown: list[LineType] = ["unknown"] * len(lines)
        pairs = list(zip(lines, unknown if types is None else types, strict=True))
        painted = [(line, kind) for line, kind in pairs if kind != "road_edge"]
        edges = [line for line, kind in pairs if kind == "road_edge"]
        return cls(
            [line for line, _ in painted],
            [kind for _, kind in painted],
            edges if edges or edges_known else None,
        )

    def with_edges(self) -> tuple[list[FloatArray], list[LineType]]:
        """Returns the painted lines and then the edges, and the type of each."""
        edges = self.edges or []
        return [*self.lines, *edges], [*self.types, *(LINE_TYPES[-1] for _ in edges)]

    def map(self, change: Callable[[FloatArray], FloatArray]) -> Self:
        """Returns them with each line and edge changed, for instance moved."""
        edges = None if self.edges is None else [change(edge) for edge in self.edges]
        return type(self)([change(line) for line in self.lines], self.types, edges)

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[FloatArray]:
        return iter(self.lines)

    @overload
    def __getitem__(self, index: int) -> FloatArray: ...

    @overload
    def __getitem__(self, index: slice) -> list[FloatArray]: ...

    def __getitem__(self, index: int | slice) -> FloatArray | list[FloatArray]:
        return self.lines[index]

    def __repr__(self) -> str:
        edges = "unknown" if self.edges is None else len(self.edges)
        return f"<Labels: {len(self)} painted lines, {edges} road edges>"
