"""Brings a map into the frame of its tracks.

What is known of the two frames leaves a few ways to do so. The tracks decide among them, and a map
on which they do not lie is refused.
"""

import dataclasses
import functools
from collections.abc import Iterator

import numpy as np

from drivecore.errors import UserError
from drivecore.formats.maps import fit, projections
from drivecore.formats.maps.map_file import MapFile
from drivecore.formats.maps.projections import Frame, Projected, ScaledMercator
from drivecore.roadmap import RoadMap
from drivecore.scene import Tracks

_ADVICE = "say where x and y lie with --crs or --map_origin"
_CLEARLY_CLOSER_M = 0.25
_CELL_M = 100.0


@dataclasses.dataclass(frozen=True)
class Whereabouts:
    """What is known of where tracks and their map lie on the Earth.

    Attributes:
        frame: Of the tracks.
        geographic: Whether the tracks came in degrees, so that `frame` is beyond doubt.
        origin: The (latitude, longitude) at which x and y are 0: the map's if the tracks are
            placed without it, else the tracks'.
    """

    frame: Frame | None = None
    geographic: bool = False
    origin: tuple[float, float] | None = None


@dataclasses.dataclass(frozen=True)
class Placement:
    """One way to bring a map into the tracks' frame.

    Attributes:
        how: In words.
        tracks_frame: None if the tracks share the map's coordinates.
        map_frame: None if it is the one that the map's file states.
    """

    how: str
    tracks_frame: Frame | None = None
    map_frame: Frame | None = None


_SHARED = Placement("in its own coordinates")


def place(map_file: MapFile, tracks: Tracks, known: Whereabouts) -> tuple[RoadMap, list[str]]:
    """Returns the map in the tracks' frame, and lines on how it got there and what it lacks.

    Raises:
        ValueError: If there is no way to place it so that the tracks lie on it.
    """
    causes = []
    for rivals in _candidates(map_file, known):
        try:
            part = _part_around(map_file, tracks, rivals[0])
            placement = _closest(part, tracks, rivals)
            road_map = _moved(part, placement)
        except (UserError, ValueError) as error:
            causes.append(f"it cannot be placed: {error}")
            continue
        found = fit.measure(tracks, road_map)
        if found.is_plausible or (map_file.is_partial and found.tracks_on_map):
            return road_map, [f"is the map, placed {placement.how}", *part.notes]
        causes.append(f"placed {placement.how}, {describe_misfit(found)}")
    if known == Whereabouts():
        cause = causes[0] if map_file.has_metres else "it is in degrees, and the tracks in metres"
        raise ValueError(f"{cause}; {_ADVICE}" if map_file.to_degrees else cause)
    if map_file.to_degrees is None and not known.origin:
        raise ValueError("it does not say where on the Earth it lies; give its --map_origin")
    raise ValueError(causes[0] if causes else _why_origin_is_idle(map_file))


def describe_misfit(found: fit.Fit) -> str:
    """Says why a map is not plausible."""
    if found.is_elsewhere:
        return f"it lies {found.gap_m:,.0f} m from the tracks"
    return f"only {found.share_of_traffic:.0%} of the traffic there is on a road"


def _candidates(map_file: MapFile, known: Whereabouts) -> Iterator[list[Placement]]:
    """Yields the ways to try, likeliest first. Those in one list may differ by only a little."""
    frame, is_located = known.frame, map_file.to_degrees is not None
    if known.origin:
        lat, lon = known.origin
        if is_located and not known.geographic:
            if isinstance(frame, Projected):
                yield [Placement("by --crs about the origin", Projected.about(frame.crs, lon, lat))]
            else:
                yield [Placement(how, about) for how, about in _frames_about(lon, lat)]
        if frame and map_file.has_metres:
            yield [Placement(how, frame, about) for how, about in _frames_about(lon, lat)]
        return
    if frame and is_located:
        yield [Placement("by its latitudes and longitudes", frame)]
    if map_file.has_metres:
        yield [_SHARED]
    if not frame and (zone := _utm_zone(map_file)):
        yield [Placement(f"in its UTM zone, {zone}", Projected(zone))]


def _frames_about(lon: float, lat: float) -> list[tuple[str, Frame]]:
    """Returns the frames that Lanelet2's projectors make of an origin, its default first."""
    frames: list[tuple[str, Frame]] = [
        ("by Mercator's projection about the origin", ScaledMercator(lon, lat)),
        ("by UTM about the origin", projections.utm_about(lon, lat)),
        ("by metres east and north of the origin", projections.east_north_about(lon, lat)),
    ]
    return frames[1:2] if (lon, lat) == (0, 0) else frames  # INTERACTION's convention.


def _utm_zone(map_file: MapFile) -> str | None:
    if map_file.to_degrees is None:
        return None
    try:
        centre = map_file.road_map.xy.mean(axis=0, keepdims=True)
        return projections.utm_zone(*map_file.to_degrees(centre)[0])
    except (UserError, ValueError):  # No flag asked for the map's place on the Earth.
        return None


def _part_around(map_file: MapFile, tracks: Tracks, placement: Placement) -> MapFile:
    if map_file.around is None or placement.tracks_frame is None:
        return map_file
    cells = np.unique(np.round(tracks.xy / _CELL_M) @ (1, 1j))
    xy = _CELL_M * np.stack([cells.real, cells.imag], axis=-1)
    return map_file.around(placement.tracks_frame.to_degrees(xy))


def _closest(map_file: MapFile, tracks: Tracks, rivals: list[Placement]) -> Placement:
    """Returns the first rival, unless traffic keeps to its lanes clearly better under another."""
    if len(rivals) == 1:
        return rivals[0]
    offsets_m = [fit.lane_offset_m(tracks, _moved(map_file, rival)) for rival in rivals]
    best = int(np.argmin(offsets_m))
    return rivals[best if offsets_m[0] > 2 * offsets_m[best] + _CLEARLY_CLOSER_M else 0]


@functools.lru_cache(maxsize=16)
def _moved(map_file: MapFile, placement: Placement) -> RoadMap:
    to_degrees = placement.map_frame.to_degrees if placement.map_frame else map_file.to_degrees
    if placement.tracks_frame is None or to_degrees is None:
        return map_file.road_map
    xy = placement.tracks_frame.from_degrees(to_degrees(map_file.road_map.xy))
    if not np.isfinite(xy).all():
        raise ValueError("it lies beyond the reach of the tracks' coordinate system")
    return dataclasses.replace(map_file.road_map, xy=xy)


def _why_origin_is_idle(map_file: MapFile) -> str:
    if map_file.has_metres:
        return "neither it nor the tracks are in degrees, so --map_origin has nothing to place"
    return "it and the tracks are both in degrees, so --map_origin has nothing to place"
