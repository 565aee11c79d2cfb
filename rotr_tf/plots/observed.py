"""What a scene recorded around one moment. Only the tracks alive then are touched."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, Tracks

_STALE_S = 0.25  # A track that ended longer ago has left the scene.
_LEAST_TRAVEL_M = 1.0  # A shorter movement may be tracker noise, and gives no heading.


def present(tracks: Tracks, now_s: float) -> IntArray:
    """Returns the tracks that are in the scene at `now_s`."""
    alive = np.flatnonzero(
        (tracks.start_s <= now_s + SAME_TIME_S) & (tracks.end_s >= now_s - _STALE_S)
    )
    latest = [_latest_row(tracks, track, now_s) for track in alive.tolist()]
    return alive[now_s - tracks.time_s[latest] <= LONGEST_GAP_S]


def path(tracks: Tracks, track: int, from_s: float, to_s: float) -> FloatArray:
    """Returns [point, xy] of a track, from its last observation at or before `from_s`."""
    first, last = _latest_row(tracks, track, from_s), _latest_row(tracks, track, to_s)
    return tracks.xy[first : last + 1]


def position(tracks: Tracks, track: int, now_s: float) -> FloatArray:
    """Returns [xy] where a track was last seen at or before `now_s`."""
    return tracks.xy[_latest_row(tracks, track, now_s)]


def positions(tracks: Tracks, track: int, time_s: FloatArray) -> FloatArray:
    """Returns [time, xy] interpolated positions, NaN at times outside the track."""
    rows = tracks.rows(track)
    seen_s = tracks.time_s[rows]
    xy = np.stack([np.interp(time_s, seen_s, axis) for axis in tracks.xy[rows].T], axis=-1)
    xy[(time_s < seen_s[0] - SAME_TIME_S) | (time_s > seen_s[-1] + SAME_TIME_S)] = np.nan
    return xy


def heading(tracks: Tracks, track: int, now_s: float) -> float:
    """Returns the recorded heading, else the direction of the latest movement, else NaN."""
    row = _latest_row(tracks, track, now_s)
    if np.isfinite(tracks.heading_rad[row]):
        return float(tracks.heading_rad[row])
    travel = tracks.xy[row] - tracks.xy[tracks.offsets[track] : row]
    far = travel[np.hypot(*travel.T) >= _LEAST_TRAVEL_M]
    return float(np.arctan2(far[-1, 1], far[-1, 0])) if len(far) else np.nan


def _latest_row(tracks: Tracks, track: int, time_s: float) -> int:
    """The last row at or before a time, or the first row of a track that starts later."""
    rows = tracks.rows(track)
    seen = np.searchsorted(tracks.time_s[rows], time_s + SAME_TIME_S)
    return int(rows.start + max(seen - 1, 0))
