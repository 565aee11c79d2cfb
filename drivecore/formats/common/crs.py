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
_MARGIN_DEG = 0.5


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
        """Warns if [point, xy] positions lie where the system is not meant to be used."""
        lon, lat = self.to_wgs84(xy)[0]
        if (area := self._system.area_of_use) is None:
            return
        width = (area.east - area.west) % 360 or 360
        across = (lon - area.west + _MARGIN_DEG) % 360 <= width + 2 * _MARGIN_DEG
        if not (across and area.south - _MARGIN_DEG <= lat <= area.north + _MARGIN_DEG):
            _log.warning(
                "The poses start at longitude %.4f, latitude %.4f, outside the area of %s. "
                "Are they in that system?",
                *(lon, lat, self._system.name),
            )
