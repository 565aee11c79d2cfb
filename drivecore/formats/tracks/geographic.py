"""Turns latitudes and longitudes into metres, and back."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from drivecore.arrays import FloatArray

if TYPE_CHECKING:  # Slow to import, and most tracks are in metres already.
    import pyproj

_MOST_STRETCH = 0.02
_NORTHWARDS_DEG = 1e-5


def usual_crs(lon_lat: FloatArray) -> str:
    """Returns the UTM zone in which most of [row, (lon, lat)] lie."""
    lon, lat = _middle(lon_lat)
    return utm_crs(lon, lat)


def utm_crs(lon: float, lat: float) -> str:
    """Returns the WGS84 UTM zone of a point."""
    return f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60}"


def project(lon_lat: FloatArray, crs: str) -> FloatArray:
    """Returns [row, xy] metres. What is not on the globe, and (0, 0), become infinite.

    Raises:
        ValueError: If distances in `crs` are not those on the ground, as in Web Mercator.
    """
    import pyproj

    require_metres(crs)
    factors = pyproj.Proj(crs).get_factors(*_middle(lon_lat))
    stretch = max(abs(factors.meridional_scale - 1), abs(factors.parallel_scale - 1))
    if not stretch < _MOST_STRETCH:
        raise ValueError(f"lies where --crs={crs} distorts distances; use {usual_crs(lon_lat)}")
    xy = np.stack(_crs_from_wgs84(crs).transform(*lon_lat.T), axis=-1)
    xy[~_is_fix(lon_lat)] = np.inf
    xy[np.isnan(lon_lat).any(axis=1)] = np.nan
    return xy


def to_lon_lat(xy: FloatArray, crs: str) -> FloatArray:
    """Returns [..., (lon, lat)] WGS84 degrees."""
    x, y = xy.reshape(-1, 2).T
    degrees = _crs_from_wgs84(crs).transform(x, y, direction="INVERSE")
    return np.stack(degrees, axis=-1).reshape(xy.shape)


def north_rad(lon_lat: FloatArray, crs: str) -> float:
    """Returns how far true north is turned anticlockwise from +y, where the rows lie."""
    lon, lat = _middle(lon_lat)
    x, y = _crs_from_wgs84(crs).transform([lon, lon], [lat, lat + _NORTHWARDS_DEG])
    return float(np.arctan2(x[0] - x[1], y[1] - y[0]))


def require_metres(crs: str) -> None:
    """Raises `ValueError` unless `crs` is a plane in metres."""
    import pyproj

    try:
        found = pyproj.CRS(crs)
    except pyproj.exceptions.CRSError as error:
        raise ValueError(f"--crs={crs} is not known to PROJ; an example is EPSG:32632") from error
    if not found.is_projected or found.axis_info[0].unit_conversion_factor != 1:
        raise ValueError(
            f"--crs={crs} is not a plane in metres; for degrees give --lat_column and --lon_column"
        )


@functools.lru_cache(8)
def _crs_from_wgs84(crs: str) -> "pyproj.Transformer":
    import pyproj

    return pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)


def _is_fix(lon_lat: FloatArray) -> np.ndarray:
    """A receiver without a fix reports (0, 0)."""
    return np.asarray((np.abs(lon_lat) <= (360, 90)).all(axis=1) & lon_lat.any(axis=1))


def _middle(lon_lat: FloatArray) -> tuple[float, float]:
    fixes = lon_lat[_is_fix(lon_lat)]
    if 2 * len(fixes) <= (np.isfinite(lon_lat).all(axis=1) & lon_lat.any(axis=1)).sum():
        raise ValueError("has latitudes and longitudes that are not degrees")
    lon, lat = np.quantile(fixes, 0.5, axis=0, method="lower").tolist()
    return lon, lat
