"""What every reader of a map returns."""

import dataclasses
from collections.abc import Callable

from drivecore.arrays import FloatArray
from drivecore.roadmap import RoadMap


@dataclasses.dataclass(frozen=True, eq=False)
class MapFile:
    """A map as its file has it, not yet placed under any tracks.

    Attributes:
        road_map: In metres.
        to_degrees: From its [point, xy] to [point, (longitude, latitude)], if the file says where
            on the Earth it lies.
        has_metres: Whether the metres are the file's own, so that tracks may share them. If not,
            the file has only degrees, and the reader chose a frame.
        notes: What was left out or assumed.
        around: For a map too large to build whole, returns its part round [point, (longitude,
            latitude)]. `road_map` is then only a sketch.
        is_partial: Whether it has only the roads that one drive took, so that most traffic around
            may well be off it.
    """

    road_map: RoadMap
    to_degrees: Callable[[FloatArray], FloatArray] | None = None
    has_metres: bool = True
    notes: tuple[str, ...] = ()
    around: Callable[[FloatArray], "MapFile"] | None = None
    is_partial: bool = False


def left_out(what: str, causes: list[str]) -> tuple[str, ...]:
    """Returns the note on a map's broken parts, if there are any."""
    if not causes:
        return ()
    return (f"left out {len(causes):,} broken {what}{'s' * (len(causes) > 1)}: {causes[0]}",)
