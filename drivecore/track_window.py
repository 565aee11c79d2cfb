"""Cleans observations that arrive frame by frame, as the whole recording would be cleaned.

Cleaning judges a row by a bounded number of rows before it, so each frame cleans a window anew.
Only a track's size and the votes for its class reach back further, and those are carried along.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from drivecore.accounts import Account
from drivecore.arrays import Arrays, FloatArray, StrArray
from drivecore.cleaning import classes, jumps
from drivecore.scene import AgentClass, Tracks

_TIME, _CODE, _HEADING, _SPEED = range(4)
_XY, _SIZE = slice(4, 6), slice(6, 8)
_COLUMNS: dict[str, int | slice] = {
    "classes": _CODE,
    "heading_rad": _HEADING,
    "speed_mps": _SPEED,
    "xy": _XY,
    "size_m": _SIZE,
}
_UNIT_CHECKS = range(3, 20)  # Frames. Later, a lone parked car could pass for degrees.


class _Piece(NamedTuple):
    """What a track's rows before the window still decide."""

    size_m: FloatArray
    votes: list[int]


class TrackWindow:
    """The latest observations of each road user.

    Args:
        span_s: For how long before the latest frame its tracks equal the whole recording's.
    """

    def __init__(self, span_s: float) -> None:
        self._span_s, self._frames = span_s, 0
        self._rows: dict[str, FloatArray] = {}
        self._pieces: dict[str, dict[float, _Piece]] = {}  # By id, and the time of the last row.

    def __len__(self) -> int:
        """Returns how many rows it holds."""
        return sum(map(len, self._rows.values()))

    def add(self, time_s: float, ids: StrArray, values: Arrays, account: Account) -> Tracks | None:
        """Takes a frame, and returns the tracks seen within the span, if there are any.

        Args:
            time_s: Later than the frame before.
            ids: [row].
            values: [row] `xy`, `classes` as codes, and any of `heading_rad`, `speed_mps` and
                `size_m`, as for `Tracks.from_rows`.
            account: Counts the rows of this frame that are dropped.

        Raises:
            ValueError: If the rows cannot be traffic in these units.
        """
        frame = np.full((len(ids), _SIZE.stop), np.nan)
        frame[:, _TIME] = time_s
        for name, column in values.items():
            frame[:, _COLUMNS[name]] = column
        usable = ~np.isnan(frame[:, _XY]).any(axis=1)
        account.count("blank_rows", len(ids) - int(usable.sum()))
        self._remember(time_s, ids[usable].tolist(), frame[usable])
        since_s = time_s - self._span_s
        seen = {name: rows for name, rows in self._rows.items() if rows[-1, _TIME] >= since_s}
        rows = np.concatenate([frame[:0], *seen.values()])
        if not (np.abs(rows[:, _XY]) < jumps.FARTHEST_M).all(axis=1).any():
            return None
        columns: dict[str, Any] = {name: rows[:, column] for name, column in _COLUMNS.items()}
        with Account().recording():  # A row is cleaned with every frame, and counted only once.
            tracks = Tracks.from_rows(
                list(seen),
                np.repeat(np.arange(len(seen)), [len(own) for own in seen.values()]),
                rows[:, _TIME],
                **columns,
                check_units=self._frames in _UNIT_CHECKS,
            )
        self._frames += bool(len(ids))
        account.count("impossible_rows", (tracks.dropped_s == time_s - tracks.origin_s).sum())
        return self._with_their_past(tracks, np.unique(rows[:, _TIME]), time_s)

    def _remember(self, time_s: float, ids: list[str], frame: FloatArray) -> None:
        for row, name in enumerate(ids):
            rows = self._rows.get(name, frame[:0])
            first = rows[:, _TIME].searchsorted(time_s - self._span_s) - jumps.MEMORY_ROWS
            self._rows[name] = np.concatenate([rows[max(first, 0) :], frame[row : row + 1]])
        forgotten_s = time_s - max(jumps.REUSE_S, self._span_s)
        for name in [name for name, rows in self._rows.items() if rows[-1, _TIME] < forgotten_s]:
            del self._rows[name]
            self._pieces.pop(name, None)

    def _with_their_past(self, tracks: Tracks, frames_s: FloatArray, time_s: float) -> Tracks:
        """Gives each track the size of its first row and its commonest class, however long ago."""
        last = tracks.offsets[1:] - 1
        latest_two = tracks.time_s[[np.maximum(last - 1, tracks.offsets[:-1]), last]]
        before_s, end_s = frames_s[(frames_s - tracks.origin_s).searchsorted(latest_two)].tolist()
        pieces: dict[str, dict[float, _Piece]] = {}
        kinds, size_m = tracks.classes.copy(), tracks.size_m.copy()
        for track, name in enumerate(tracks.ids.tolist()):
            is_new = end_s[track] == time_s
            piece = self._pieces.get(name, {}).get(before_s[track] if is_new else end_s[track])
            if piece is None:
                piece = _Piece(size_m[track].copy(), [0] * len(AgentClass))
                piece.votes[kinds[track]] = 1
            if is_new:
                code = int(self._rows[name][-1, _CODE])
                piece.votes[code % classes.UNSURE] += classes.VOTES[code]
            pieces.setdefault(name, {})[end_s[track]] = piece
            kinds[track], size_m[track] = piece.votes.index(max(piece.votes)), piece.size_m
        self._pieces |= pieces
        return dataclasses.replace(tracks, classes=kinds, size_m=size_m, row_classes=kinds[:0])
