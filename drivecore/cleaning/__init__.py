"""The one step that turns observations into sound tracks, whatever their source.

What becomes of a row depends on no later row, unless it is hours from all others. So a recording
that is cut at some moment gives the forecasts that the whole recording gives for that moment.
"""

from typing import NamedTuple

import numpy as np

from drivecore import accounts
from drivecore.arrays import BoolArray, FloatArray, IntArray, StrArray, offsets_of
from drivecore.cleaning import jumps, units
from drivecore.traffic import SAME_TIME_S

_SAME_PLACE_M = 1.0
_STRAY_S = 3600.0
_MOST_STRAYS = 0.05
_MOST_CLASHES = 0.1  # As a share of the rows. With more, the ids do not tell road users apart.


class Cleaned(NamedTuple):
    """Rows sorted by piece and time. A track that is split has several pieces.

    Attributes:
        names: [piece] the id of its track, sorted.
        offsets: [piece + 1] into the rows.
        source: [row] its index among the rows that were given.
        time_s: [row] since `origin_s`.
        xy: [row, xy].
        origin_s: The earliest time, on the clock that was given.
        dropped_pieces: [dropped] the piece that an impossible position interrupts.
        dropped_s: [dropped] when, since `origin_s`.
        first_velocity: [piece] x + iy where a piece begins at a jump, else NaN.
    """

    names: StrArray
    offsets: IntArray
    source: IntArray
    time_s: FloatArray
    xy: FloatArray
    origin_s: float
    dropped_pieces: IntArray
    dropped_s: FloatArray
    first_velocity: np.ndarray


def clean(
    names: StrArray,
    track: IntArray,
    time_s: FloatArray,
    xy: FloatArray,
    classes: IntArray,
    marked: BoolArray,
    *,
    check_units: bool = True,
) -> Cleaned:
    """Sorts [row] observations, merges repeats, drops impossible ones and splits at jumps.

    Raises:
        ValueError: If no row is usable, or the rows cannot be tracks of road users.
    """
    by_name = np.argsort(names, kind="stable")
    names, rank = names[by_name], np.argsort(by_name).astype(np.int32)[track]
    source = _sorted_rows(rank, time_s, xy, len(names))
    rank, time_s, xy = rank[source], time_s[source], xy.take(source, axis=0)
    origin_s = float(time_s.min())
    time_s -= origin_s
    if check_units:
        units.check(rank, time_s, xy)
    if (repeats := _merge_repeats(names, rank, time_s, xy, source)) is not None:
        source, rank, time_s, xy = source[~repeats], rank[~repeats], time_s[~repeats], xy[~repeats]

    found = jumps.follow(rank, time_s, xy, classes[source], marked[source])
    if not len(found.track_of):
        raise ValueError("has only impossible positions, such as 9999 or 1e30 m from the origin")
    lost = found.dropped[found.piece[found.dropped] >= 0]
    dropped_pieces, dropped_s, piece = found.piece[lost], time_s[lost], found.piece
    if len(found.dropped) or (np.diff(piece) < 0).any():
        kept = np.delete(np.arange(len(piece)), found.dropped)
        kept = kept[np.argsort(piece[kept], kind="stable")]
        source, piece, time_s, xy = source[kept], piece[kept], time_s[kept], xy.take(kept, axis=0)
    offsets = offsets_of(np.bincount(piece, minlength=len(found.track_of)))
    return Cleaned(
        names[found.track_of],
        offsets,
        source,
        time_s,
        xy,
        origin_s,
        dropped_pieces.astype(np.int64),
        dropped_s,
        found.first_velocity,
    )


def _sorted_rows(rank: IntArray, time_s: FloatArray, xy: FloatArray, tracks: int) -> IntArray:
    """Returns the rows that have a time and a position, by track and time."""
    usable = np.isfinite(time_s) & ~np.isnan(xy[:, 0]) & ~np.isnan(xy[:, 1])
    if not usable.any():
        raise ValueError("no row has a time and a position")
    accounts.count(blank_rows=len(usable) - int(usable.sum()))
    usable[_stray_times(rank, time_s, usable)] = False
    # Most files are in order of time, and NumPy sorts 16-bit keys in linear time.
    order = np.argsort(rank.astype(np.uint16) if tracks < 2**16 else rank, kind="stable")
    order = order if usable.all() else order[usable[order]]
    if ((np.diff(time_s[order]) < 0) & (np.diff(rank[order]) == 0)).any():
        order = order[np.lexsort((time_s[order], rank[order]))]
    return order


def _stray_times(rank: IntArray, time_s: FloatArray, usable: BoolArray) -> IntArray:
    """Returns the few rows of a first or last moment that lies hours from all others, such as 0.

    They would set the scene's clock or its present. Their tracks must have other rows.
    """
    strays = [np.empty(0, np.int64)]
    first_s = time_s.min(where=usable, initial=np.inf)
    last_s = time_s.max(where=usable, initial=-np.inf)
    for extreme_s in (first_s, last_s) if last_s - first_s > _STRAY_S else ():
        near = usable & (np.abs(time_s - extreme_s) <= _STRAY_S)
        rows = np.flatnonzero(near)
        few = len(rows) <= max(1, _MOST_STRAYS * len(rank)) and (time_s[rows] == extreme_s).all()
        if (
            few
            and (np.bincount(rank[usable & ~near], minlength=rank.max() + 1)[rank[rows]] > 1).all()
        ):
            strays.append(rows)
    accounts.count(stray_times=sum(map(len, strays)))
    return np.concatenate(strays)


def _merge_repeats(
    names: StrArray, rank: IntArray, time_s: FloatArray, xy: FloatArray, source: IntArray
) -> BoolArray | None:
    """Puts the mean of nearby rows of one track and time in the first, and returns the others."""
    again = np.concatenate([[False], (rank[1:] == rank[:-1]) & (np.diff(time_s) < SAME_TIME_S)])
    if not again.any():
        return None
    rows = np.flatnonzero(again | np.roll(again, -1))
    moment = np.cumsum(~again[rows])
    order = rows[np.lexsort((*xy[rows].T, moment))]  # The order in the file must not matter.
    xy[rows], source[rows] = xy[order], source[order]
    with np.errstate(invalid="ignore", over="ignore"):
        near = np.hypot(*(xy[rows] - xy[rows - 1]).T) <= _SAME_PLACE_M
    clashes = rows[again[rows] & ~near]
    if len(clashes) > _MOST_CLASHES * len(rank):
        name, when_s = names[rank[clashes[0]]], time_s[clashes[0]]
        raise ValueError(
            f"track {name} has two different positions at {when_s:.3f} s, as have "
            f"{len(clashes) / len(rank):.0%} of the rows; --id_column must tell road users apart"
        )
    again[clashes] = False
    group = np.cumsum(~again[rows]) - 1
    first, counts = rows[~again[rows]], np.bincount(group)
    for axis in xy.T:
        apart = np.subtract(
            axis[rows], axis[first[group]], out=np.zeros(len(rows)), where=again[rows]
        )
        axis[first] += np.bincount(group, apart) / counts
    accounts.count(merged_rows=int(again.sum()))
    return again
