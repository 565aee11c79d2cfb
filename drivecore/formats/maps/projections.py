"""From degrees to the metres in which a dataset gives its tracks."""

import dataclasses

import numpy as np

from drivecore.arrays import FloatArray

_EQUATORIAL_RADIUS_M = 6_378_137.0
_NEAR_ORIGIN_DEG = 1.0


@dataclasses.dataclass(frozen=True)
class UtmAtZero:
    """INTERACTION's frame: UTM zone 31, minus the projection of latitude and longitude 0."""

    def __call__(self, lon_lat_deg: FloatArray) -> FloatArray:
        """Returns [point, xy] metres for [point, (longitude, latitude)]."""
        import pyproj  # Takes 0.1 s, and only these maps need it.

        if not (np.abs(lon_lat_deg) < _NEAR_ORIGIN_DEG).all():
            raise ValueError(
                "has nodes far from latitude and longitude 0, so its origin is unknown; put "
                "originLat and originLon in a meta_data.csv beside the tracks, or give the nodes "
                "local_x and local_y tags"
            )
        utm = pyproj.Proj(proj="utm", zone=31, ellps="WGS84")
        return np.stack(utm(*lon_lat_deg.T), axis=-1) - utm(0.0, 0.0)


@dataclasses.dataclass(frozen=True)
class ScaledMercator:
    """TAF-BW's frame: Mercator about an origin, scaled to be true at its latitude."""

    lon_deg: float
    lat_deg: float

    def __call__(self, lon_lat_deg: FloatArray) -> FloatArray:
        """Returns [point, xy] metres for [point, (longitude, latitude)]."""
        lon, lat = np.radians(np.vstack([(self.lon_deg, self.lat_deg), lon_lat_deg])).T
        if not ((np.abs(lat) < np.pi / 2) & (np.abs(lon) <= 2 * np.pi)).all():
            raise ValueError("has a latitude or a longitude that is not on Earth")
        xy = np.stack([lon, np.log(np.tan(np.pi / 4 + lat / 2))], axis=-1)
        return _EQUATORIAL_RADIUS_M * np.cos(lat[0]) * (xy[1:] - xy[0])


Projection = UtmAtZero | ScaledMercator
