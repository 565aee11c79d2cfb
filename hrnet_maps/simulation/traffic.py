"""Tracks of later traffic on a simulated drive's road, for `rotr` to forecast on its map."""

import itertools
from collections.abc import Iterator

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length, resample
from hrnet_maps.simulation.plan import as_complex, as_xy
from hrnet_maps.simulation.road import Road

_RATE_HZ = 10
_DURATION_S = 20.0
_BESIDE_M, _NARROWEST_M, _SHORTEST_M = 20.0, 2.5, 60
_SIDEWAYS_MPS2, _BRAKING_MPS2 = 2.0, 1.5
_HEADWAY_S = (3.0, 9.0)
_NOISE_M = 0.03


def simulate_tracks(rng: np.random.Generator, road: Road, path: FloatArray) -> list[FloatArray]:
    """Returns each car's [row, (time in seconds, x, y)] on the lanes beside a [point, xy] path.

    Cars keep to their lanes, more or less, and slow down for bends.
    """
    usual_mps, tracks = rng.uniform(9, 20), []
    for lane in _lanes_beside(road, path):
        passing_s = _timetable(lane, usual_mps * rng.uniform(0.85, 1.15))
        along, left = (
            np.arange(len(lane)),
            1j * np.exp(1j * np.angle(np.gradient(as_complex(lane)))),
        )
        entry_s = -passing_s[-1] + rng.uniform(*_HEADWAY_S)
        while entry_s < _DURATION_S:
            wave = np.sin(along / rng.uniform(15, 40, (2, 1)) + rng.uniform(0, 7, (2, 1)))
            own = as_xy(as_complex(lane) + left * (rng.normal(0, 0.2) + 0.15 * wave[0]))
            own_s = entry_s + passing_s + 0.1 * wave[1]
            time_s = np.arange(_DURATION_S * _RATE_HZ + 1) / _RATE_HZ
            if len(time_s := time_s[(time_s >= own_s[0]) & (time_s <= own_s[-1])]) > _RATE_HZ:
                xy = np.column_stack([np.interp(time_s, own_s, axis) for axis in own.T])
                tracks.append(np.column_stack([time_s, xy + rng.normal(0, _NOISE_M, xy.shape)]))
            entry_s += rng.uniform(*_HEADWAY_S)
    return tracks


def as_csv(tracks: list[FloatArray]) -> str:
    """Returns tracks as the table that `rotr` reads without flags."""
    rows = (
        f"{number},{1000 * time_s:.0f},car,{x:.3f},{y:.3f}\n"
        for number, track in enumerate(tracks, 1)
        for time_s, x, y in track.tolist()
    )
    return "track_id,timestamp_ms,agent_type,x,y\n" + "".join(rows)


def _lanes_beside(road: Road, path: FloatArray) -> Iterator[FloatArray]:
    """Yields [point, xy] a metre apart along each long stretch of lane that is wide enough."""
    from scipy.spatial import KDTree  # Slow to import, and single sweeps do not need it.

    tree = KDTree(path)
    for whole in road.lanes:
        lane = resample(whole, round(arc_length(whole[:, :2])[-1]) + 2)
        distance_m, nearest = tree.query(lane[:, :2])
        beside = (distance_m < _BESIDE_M) & (nearest > 0) & (nearest < len(path) - 1)
        usable = beside & (2 * lane[:, 2] >= _NARROWEST_M)
        for start, stop in itertools.pairwise(np.flatnonzero(np.diff(usable, prepend=0, append=0))):
            if usable[start] and stop - start >= _SHORTEST_M:
                yield lane[start:stop, :2]


def _timetable(lane: FloatArray, free_mps: float) -> FloatArray:
    """Returns [point] the seconds after which a car passes points that are a metre apart."""
    heading = np.unwrap(np.angle(np.gradient(as_complex(lane))))
    bend = np.abs(np.pad(heading[8:] - heading[:-8], 4, "edge")) / 8
    squared = np.minimum(free_mps**2, _SIDEWAYS_MPS2 / (bend + 1e-9))
    gain = 2 * _BRAKING_MPS2 * np.arange(len(lane))
    squared = np.minimum.accumulate(squared - gain) + gain
    squared = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
    return np.cumsum(squared**-0.5)
