"""Between a projected frame and longitude and latitude."""

import logging

import numpy as np
import pyproj

from drivecore.arrays import FloatArray
from drivecore.errors import UserError

_log = logging.getLogger(__name__)

# An Argoverse 2 city frame is a UTM zone less an origin: (zone, longitude, latitude), as its
# publishers give them.
_CITIES = {
    "ATX": (14, -97.7404457407424, 30.27464237939507),
    "DTW": (17, -83.17555750783717, 42.29993066912924),
    "MIA": (17, -80.19656914449405, 25.77452579915163),
    "PAO": (10, -122.13571963362166, 37.416065),
    "PIT": (17, -80.01294377242584, 40.44177902989321),
    "WDC": (18, -77.0355047439081, 38.889377),
}
_MARGIN_DEG, _LOCAL_MARGIN_DEG = 6.0, 0.5
_LOCAL_M = 50_000.0


class Georeference:
    """Places a world frame on the Earth.

    The world's x is the easting and its y the northing, whichever the authority lists first.

    Args:
        crs: A projected system in metres, in any form that PROJ reads, such as `EPSG:32632`. Or
            an Argoverse 2 city, such as `PIT`.
    """

    def __init__(self, crs: str) -> None:
        city = _CITIES.get(crs.upper())
        try:
            self._system = pyproj.CRS(f"EPSG:{32600 + city[0]}" if city else crs).to_2d()
            self._transformer = pyproj.Transformer.from_crs(self._system, 4326, always_xy=True)
        except pyproj.exceptions.ProjError as error:
            raise UserError(
                f"unknown coordinate system {crs!r}; give one such as EPSG:32632, or an "
                f"Argoverse 2 city: {', '.join(_CITIES)}"
            ) from error
        if not self._system.is_projected or self._system.axis_info[0].unit_conversion_factor != 1:
            raise UserError(f"{crs} ({self._system.name}) is not a projected system in metres")
        origin = self._transformer.transform(*city[1:], direction="INVERSE") if city else (0, 0)
        self._origin = np.array(origin, np.float64)

    def to_wgs84(self, xy: FloatArray) -> FloatArray:
        """Returns [point, (longitude, latitude)] degrees, GeoJSON's order, for [point, xy]."""
        degrees = np.stack(self._transformer.transform(*(xy + self._origin).T), axis=-1)
        if not np.isfinite(degrees).all():
            raise UserError(f"the positions are not on the Earth in {self._system.name}")
        return degrees

    def from_wgs84(self, degrees: FloatArray) -> FloatArray:
        """Returns [point, xy] for [point, (longitude, latitude)]; infinite if beyond its reach."""
        lon, lat = degrees.T
        xy = np.stack(self._transformer.transform(lon, lat, direction="INVERSE"), axis=-1)
        return xy - self._origin

    def check(self, xy: FloatArray) -> None:
        """Refuses [point, xy] positions that cannot be in this system, such as local ones."""
        lon, lat = self.to_wgs84(xy)[0]
        if (area := self._system.area_of_use) is None:
            return
        # Countries stretch a zone far beyond its area, but not to where its coordinates are zero.
        is_local = np.abs(xy[0] + self._origin).max() < _LOCAL_M
        margin = _LOCAL_MARGIN_DEG if is_local else _MARGIN_DEG
        width = (area.east - area.west) % 360 or 360
        across = (lon - area.west + margin) % 360 <= width + 2 * margin
        if not (across and area.south - margin <= lat <= area.north + margin):
            raise UserError(
                f"the poses start at longitude {lon:.4f}, latitude {lat:.4f}, outside the area of "
                f"{self._system.name}; name their own system, or --join for a map in metres"
            )
