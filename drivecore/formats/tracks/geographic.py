"""Turns latitudes and longitudes into metres, and back."""

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from drivecore.formats.maps.projections import Projected, east_north_about, utm_zone

_MOST_STRETCH = 0.02


def usual_crs(lon_lat: FloatArray) -> str:
    """Returns the UTM zone in which most of [row, (lon, lat)] lie."""
    return utm_zone(*_middle(lon_lat))


def project(lon_lat: FloatArray, crs: str) -> FloatArray:
    """Returns [row, xy] metres. What is not on the globe, and (0, 0), become infinite.

    Raises:
        ValueError: If distances in `crs` are not those on the ground, as in Web Mercator.
    """
    require_metres(crs)
    if not np.abs(np.hypot(*_metre_east_and_north(lon_lat, crs).T) - 1).max() < _MOST_STRETCH:
        raise ValueError(f"lies where --crs={crs} distorts distances; use {usual_crs(lon_lat)}")
    with np.errstate(invalid="ignore"):  # PROJ gives infinity for what it cannot place.
        xy = Projected(crs).from_degrees(lon_lat)
    xy[~_is_fix(lon_lat) | np.isnan(xy).any(axis=1)] = np.inf
    xy[np.isnan(lon_lat).any(axis=1)] = np.nan
    return xy


def to_lon_lat(xy: FloatArray, crs: str) -> FloatArray:
    """Returns [..., (lon, lat)] WGS84 degrees."""
    return Projected(crs).to_degrees(xy.reshape(-1, 2)).reshape(xy.shape)


def north_rad(lon_lat: FloatArray, crs: str) -> float:
    """Returns how far true north is turned anticlockwise from +y, where the rows lie."""
    _, (x, y) = _metre_east_and_north(lon_lat, crs)
    return float(np.arctan2(-x, y))


def require_metres(crs: str) -> None:
    """Raises `ValueError` unless `crs` is a plane in metres."""
    try:
        Projected(crs).to_degrees(np.empty((0, 2)))
    except UserError as error:
        raise ValueError(
            f"--crs={crs} is not a plane in metres that PROJ knows, such as EPSG:32632; for "
            "degrees give --lat_column and --lon_column"
        ) from error


def _metre_east_and_north(lon_lat: FloatArray, crs: str) -> FloatArray:
    """Returns [(east, north), xy] what a metre on the ground becomes, where the rows lie."""
    steps = east_north_about(*_middle(lon_lat)).to_degrees(np.array([[0.0, 0], [1, 0], [0, 1]]))
    xy = Projected(crs).from_degrees(steps)
    with np.errstate(invalid="ignore"):
        return xy[1:] - xy[0]


def _is_fix(lon_lat: FloatArray) -> np.ndarray:
    """A receiver without a fix reports (0, 0)."""
    return np.asarray((np.abs(lon_lat) <= (360, 90)).all(axis=1) & lon_lat.any(axis=1))


def _middle(lon_lat: FloatArray) -> tuple[float, float]:
    fixes = lon_lat[_is_fix(lon_lat)]
    if not (given := (np.isfinite(lon_lat).all(axis=1) & lon_lat.any(axis=1)).sum()):
        raise ValueError("no row has a latitude and a longitude")
    if 2 * len(fixes) <= given:
        raise ValueError("has latitudes and longitudes that are not degrees")
    lon, lat = np.quantile(fixes, 0.5, axis=0, method="lower").tolist()
    return lon, lat
