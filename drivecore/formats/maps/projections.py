"""Plane frames in metres, and where they lie on the Earth.

Degrees are [point, (longitude, latitude)] in WGS84. Only `Projected` needs pyproj, whose import
takes longer than a forecast does.
"""

import dataclasses
import functools
import re
from typing import TYPE_CHECKING, Self

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.geometry import rotation

if TYPE_CHECKING:
    from drivecore.formats.common.crs import Georeference

_EQUATORIAL_RADIUS_M = 6_378_137.0


@dataclasses.dataclass(frozen=True)
class Projected:
    """A projected system in metres, turned and shifted.

    Attributes:
        crs: In any form that PROJ reads.
        origin_xy: Where x and y are 0, in that system.
        turn_rad: The direction of +x, anticlockwise from that system's.
    """

    crs: str
    origin_xy: tuple[float, float] = (0.0, 0.0)
    turn_rad: float = 0.0

    @classmethod
    def about(cls, crs: str, lon_deg: float, lat_deg: float) -> Self:
        """Returns a system, shifted so that x and y are 0 at a place."""
        x, y = cls(crs).from_degrees(np.array([[lon_deg, lat_deg]]))[0].tolist()
        return cls(crs, (x, y))

    @classmethod
    def stated(cls, crs: str, origin_xy: tuple[float, float], turn_rad: float = 0.0) -> Self:
        """Returns the frame that a map's file states, less the grid files that it names."""
        crs = re.sub(r"\+(geoidgrids|nadgrids|vunits)=\S*", "", crs).strip()
        if crs.startswith("+") and not re.search(r"\+(proj|init)=", crs):
            crs = f"+proj=tmerc {crs}"  # CARLA's maps give only +lat_0 and +lon_0.
        return cls(crs, origin_xy, turn_rad)

    def from_degrees(self, degrees: FloatArray) -> FloatArray:
        """Returns [point, xy] metres."""
        return (_system(self.crs).from_wgs84(degrees) - self.origin_xy) @ rotation(self.turn_rad)

    def to_degrees(self, xy: FloatArray) -> FloatArray:
        """Returns the degrees of [point, xy] metres."""
        return _system(self.crs).to_wgs84(xy @ rotation(self.turn_rad).T + self.origin_xy)


@dataclasses.dataclass(frozen=True)
class ScaledMercator:
    """Spherical Mercator about an origin, scaled to be true at its latitude.

    This is Lanelet2's default projection, and TAF-BW's frame.
    """

    lon_deg: float
    lat_deg: float

    def from_degrees(self, degrees: FloatArray) -> FloatArray:
        """Returns [point, xy] metres."""
        lon, lat = np.radians(degrees - (self.lon_deg, 0)).T
        return self._radius_m * np.stack([lon, np.arcsinh(np.tan(lat)) - self._northing], axis=-1)

    def to_degrees(self, xy: FloatArray) -> FloatArray:
        """Returns the degrees of [point, xy] metres."""
        lon, northing = (xy / self._radius_m).T
        lat = np.arctan(np.sinh(northing + self._northing))
        return np.degrees(np.stack([lon, lat], axis=-1)) + np.array([self.lon_deg, 0])

    @property
    def _radius_m(self) -> float:
        return _EQUATORIAL_RADIUS_M * np.cos(np.radians(self.lat_deg))

    @property
    def _northing(self) -> float:
        return np.arcsinh(np.tan(np.radians(self.lat_deg)))


Frame = Projected | ScaledMercator


def utm_zone(lon_deg: float, lat_deg: float) -> str:
    """Returns the UTM zone of a place."""
    return f"EPSG:{(32601 if lat_deg >= 0 else 32701) + int((lon_deg + 180) // 6) % 60}"


def utm_about(lon_deg: float, lat_deg: float) -> Projected:
    """Returns the frame of Lanelet2's `UtmProjector`. About (0, 0), it is INTERACTION's."""
    return Projected.about(utm_zone(lon_deg, lat_deg), lon_deg, lat_deg)


def east_north_about(lon_deg: float, lat_deg: float) -> Projected:
    """Returns true metres east and north of a place."""
    return Projected(f"+proj=tmerc +lat_0={lat_deg} +lon_0={lon_deg} +datum=WGS84")


def check_degrees(degrees: FloatArray) -> None:
    """Raises `ValueError` unless all points are on the Earth."""
    if not (np.abs(degrees) < (360, 90)).all():
        raise ValueError("has a latitude or a longitude that is not on Earth")


@functools.lru_cache(maxsize=16)
def _system(crs: str) -> "Georeference":
    from drivecore.formats.common.crs import Georeference

    return Georeference(crs)
