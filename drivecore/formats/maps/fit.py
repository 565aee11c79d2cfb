"""How well tracks lie on a map."""

import dataclasses
import functools
from typing import TYPE_CHECKING

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray, offsets_of, owners_of
from drivecore.roadmap import CENTRE_LINES, POLYGONS, RoadMap
from drivecore.scene import AgentClass, Tracks

if TYPE_CHECKING:  # Tracks without a map should not wait for it.
    import shapely

NEAR_M = 5.0
"""A position this close to a road is on the map, which allows for pavements and a phone's GPS."""

_KERB_M = 0.5
_HALF_LANE_M = 2.0
_SURROUNDINGS_M = 50.0
_DRIVEN_M = 10.0
_SAMPLES = 4000
_SAMPLES_A_TRACK = (3, 200)


@dataclasses.dataclass(frozen=True)
class Fit:
    """Judged on positions spread evenly along each track.

    Attributes:
        tracks_on_map: How many have at least half of their positions on the map.
        share: Of all positions, those on the map.
        gap_m: From the nearest position to the map's bounding box.
        share_of_traffic: Of moving vehicles' positions within that box, else of those round it,
            the ones on the map; 1 if there are none. Only these can show that a map is misplaced:
            tracks may run beyond its edges, and people walk and park off the road.
    """

    tracks_on_map: int
    share: float
    gap_m: float
    share_of_traffic: float

    @property
    def is_elsewhere(self) -> bool:
        """Whether no track comes near the map."""
        return self.gap_m > _SURROUNDINGS_M

    @property
    def is_plausible(self) -> bool:
        """Whether this can be the tracks' map, rightly placed."""
        return not self.is_elsewhere and self.share_of_traffic >= 0.5


def measure(tracks: Tracks, road_map: RoadMap) -> Fit:
    """Returns how well tracks lie on a map that has shapes."""
    track, xy = _samples(tracks)
    outside_m = np.maximum(road_map.xy.min(axis=0) - xy, xy - road_map.xy.max(axis=0)).max(axis=1)
    on_map = _distances_m(xy, road_map, POLYGONS + CENTRE_LINES) < NEAR_M
    judged = _is_traffic(tracks)[track] & (outside_m < _SURROUNDINGS_M)
    if (within := judged & (outside_m < NEAR_M)).any():
        judged = within
    return Fit(
        tracks_on_map=int((2 * np.bincount(track, on_map) >= np.bincount(track)).sum()),
        share=float(on_map.mean()),
        gap_m=max(float(outside_m.min()), 0.0),
        share_of_traffic=float(on_map[judged].mean()) if judged.any() else 1.0,
    )


def lane_offset_m(tracks: Tracks, road_map: RoadMap) -> float:
    """Returns the mean distance, up to `NEAR_M`, from moving vehicles to a centre line."""
    track, xy = _samples(tracks)
    xy = xy[_is_traffic(tracks)[track]]
    return float(_distances_m(xy, road_map, CENTRE_LINES).mean()) if len(xy) else NEAR_M


def is_off_road(xy: FloatArray, road_map: RoadMap) -> BoolArray:
    """Returns [point] whether it is over 0.5 m from the road's area and 2 m from a centre line.

    Of a point beyond the map's bounding box nothing is known, so it is not off the road.
    """
    import shapely

    off = ((xy >= road_map.xy.min(axis=0)) & (xy <= road_map.xy.max(axis=0))).all(axis=1)
    for kinds, reach_m in ((POLYGONS, _KERB_M), (CENTRE_LINES, _HALF_LANE_M)):
        # The side that asks is prepared, which pays for the shapes and not for the points.
        open_points, shapes = np.flatnonzero(off), _index(road_map, kinds).geometries
        _, near = shapely.STRtree(shapely.points(xy[off])).query(shapes, "dwithin", reach_m)
        off[open_points[near]] = False
    return off


def _samples(tracks: Tracks) -> tuple[IntArray, FloatArray]:
    """Returns [sample] the track of each, and [sample, xy]."""
    lengths = np.diff(tracks.offsets)
    counts = np.minimum(lengths, np.clip(_SAMPLES // len(tracks), *_SAMPLES_A_TRACK))
    firsts = offsets_of(counts)
    track = owners_of(firsts)
    along = (np.arange(len(track)) - firsts[track] + 0.5) / counts[track]
    return track, tracks.xy[tracks.offsets[track] + (along * lengths[track]).astype(np.int64)]


def _is_traffic(tracks: Tracks) -> BoolArray:
    """Returns [track] whether each is a vehicle that ends away from where it starts."""
    moved_m = np.hypot(*(tracks.xy[tracks.offsets[1:] - 1] - tracks.xy[tracks.offsets[:-1]]).T)
    return (tracks.classes == AgentClass.VEHICLE) & (moved_m > _DRIVEN_M)


def _distances_m(xy: FloatArray, road_map: RoadMap, kinds: tuple[int, ...]) -> FloatArray:
    """Returns [point] the distance to the nearest shape of these kinds, up to `NEAR_M`."""
    import shapely

    (points, _), found_m = _index(road_map, kinds).query_nearest(
        shapely.points(xy), NEAR_M, return_distance=True, all_matches=False
    )
    distances_m = np.full(len(xy), NEAR_M)
    distances_m[points] = found_m
    return distances_m


@functools.lru_cache(maxsize=16)
def _index(road_map: RoadMap, kinds: tuple[int, ...]) -> "shapely.STRtree":
    import shapely

    def geometry(shape: int) -> shapely.Geometry:
        points = road_map.points(shape)
        filled = road_map.kinds[shape] in POLYGONS and len(points) > 3
        return shapely.polygons(points) if filled else shapely.linestrings(points)

    shapes = np.flatnonzero(np.isin(road_map.kinds, kinds)).tolist()
    return shapely.STRtree([geometry(shape) for shape in shapes])
