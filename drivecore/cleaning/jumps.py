"""Follows each track, and judges every position by the rows before it.

A position that the track's own motion cannot explain is dropped. If the next one agrees with it,
the id has passed to another road user, and a new piece of the track begins there.

Positions are complex numbers here, x + iy. NumPy clears nearly all rows at once, and only the few
that it cannot are followed one by one.
"""

import dataclasses
import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from drivecore import accounts
from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.cleaning.classes import UNSURE
from drivecore.traffic import FASTEST_MPS, LONGEST_GAP_S, SAME_TIME_S

MAX_SUSPECTS = 1_000_000

# How far a position may lie from where the track was heading. The slack is a multiple of how far
# the track's recent positions did, so it suits drones and noisy trackers alike.
_SLACK_M = (2.0, 25.0)
_SLACK_PER_MISS = 6.0
_NOISE_ROWS = 50
MEMORY_ROWS = _NOISE_ROWS + 2  # A row is judged by no more rows than these before it.
_UNKNOWN_NOISE = (3, 1.0)  # A new track counts as if it had had so many misses of so many metres.
_MARKED_SLACK_M = 10.0  # A benchmark's targets are scored as their publisher gives them.
_ACCELERATION_MPS2 = 4.0
_LATENESS = 0.5  # A timestamp may be off by this share of a step, which shows along the path.
_STEADY_ROWS = 8
_LONGEST_HOLD_S = 0.999
_BRISK_MPS = (
    35.0  # A first step may be twice as fast, unless one of its ends is like a placeholder.
)

REUSE_S = 15.0  # An id that is silent for longer belongs to someone else afterwards.
FARTHEST_M = 1e8
_FAR_FROM_OTHERS_M = 1000.0
_PLACEHOLDERS = frozenset({*(10.0**digits - 1 for digits in range(3, 10)), 32767, 32768, 65535})
_BLOCK = 1 << 15


class Pieces(NamedTuple):
    """What became of the rows.

    Attributes:
        piece: [row] its piece; if it is dropped, the piece that it interrupts, or -1.
        dropped: [dropped] rows.
        track_of: [piece] its track.
        first_velocity: [piece] from the dropped row before it, if it begins at a jump, else NaN.
    """

    piece: IntArray
    dropped: IntArray
    track_of: IntArray
    first_velocity: np.ndarray


def follow(
    track: IntArray, time_s: FloatArray, xy: FloatArray, classes: IntArray, marked: BoolArray
) -> Pieces:
    """Divides [row] observations, sorted by track and time, into pieces and dropped rows."""
    position = xy.view(np.complex128)[:, 0]
    starts = np.flatnonzero(np.diff(track, prepend=-1))
    ends = np.append(starts[1:], len(track))
    miss_m = _misses(time_s, position, starts, ends)
    stray = starts[_are_strays(time_s[starts], position[starts])]
    miss_m[stray] = np.inf
    suspects = np.flatnonzero(~(miss_m <= _SLACK_M[0]))
    owner = np.searchsorted(starts, suspects, "right") - 1

    piece = np.zeros(len(track), np.int32)  # Counts within a track, until the end.
    counts = np.ones(len(starts), np.int64)
    rows = _Rows(time_s, position, classes, piece, set(stray.tolist()))
    velocities, followed = {}, 0
    troubled, firsts = np.unique(owner, return_index=True)
    for number, own in zip(troubled.tolist(), np.split(suspects, firsts[1:]), strict=False):
        first, end = int(starts[number]), int(ends[number])
        slack_m = _slack(miss_m[first:end], _MARKED_SLACK_M if marked[first] else 0.0)
        own = own[~(miss_m[own] <= slack_m[own - first])]
        if (followed := followed + len(own)) > MAX_SUSPECTS:
            raise ValueError(f"has over {MAX_SUSPECTS:,} jumps and gaps, which is the limit")
        if len(own):
            follower = _Follower(rows, first, end, slack_m)
            follower.run(own.tolist())
            counts[number] = len(follower.first_velocity)
            velocities[number] = follower.first_velocity

    before = np.cumsum(counts) - counts
    first_velocity = np.full(counts.sum(), np.nan, complex)
    for number, own_velocities in velocities.items():
        first_velocity[before[number] :][: counts[number]] = own_velocities
    np.add(piece, np.repeat(before.astype(np.int32), ends - starts), out=piece, where=piece >= 0)
    accounts.count(impossible_rows=len(rows.dropped), **rows.splits)
    dropped = np.array(rows.dropped, np.int64)
    return Pieces(piece, dropped, np.repeat(track[starts], counts), first_velocity)


def _misses(
    time_s: FloatArray, position: np.ndarray, starts: IntArray, ends: IntArray
) -> FloatArray:
    """Returns [row] its distance from where the two rows before point; NaN where they cannot."""
    miss_m = np.zeros(len(time_s), np.float32)
    with np.errstate(all="ignore"):
        for first in range(0, len(time_s) - 2, _BLOCK):  # Blocks stay in the processor's cache.
            block = slice(first, first + _BLOCK + 2)
            step_s, step = np.diff(time_s[block]), np.diff(position[block])
            miss = np.abs(step[1:] - step[:-1] * (step_s[1:] / step_s[:-1]))
            miss[(step_s[1:] < SAME_TIME_S) | (step_s[1:] > LONGEST_GAP_S)] = np.nan
            miss_m[block][2:] = miss
        second = starts[ends - starts > 1] + 1
        step_s = time_s[second] - time_s[second - 1]
        reached = np.abs(position[second] - position[second - 1]) <= _BRISK_MPS * step_s
    miss_m[second] = np.where(reached & (step_s <= LONGEST_GAP_S), 0, np.nan)
    miss_m[starts] = 0
    return miss_m


def _are_strays(time_s: FloatArray, position: np.ndarray) -> BoolArray:
    """Returns [track] whether its first row is a placeholder, which its own past cannot show.

    (0, 0) is an ordinary place, unless the scene has begun far away from it.
    """
    size = np.abs([position.real, position.imag])
    stray = (size.max(axis=0) > FARTHEST_M) | np.isin(size, list(_PLACEHOLDERS)).all(axis=0)
    blank = np.isin(position, (0, -1 - 1j))
    if blank.any() and len(sound := np.flatnonzero(~blank & ~stray)):
        begun = sound[np.argsort(time_s[sound], kind="stable")]
        far = np.minimum.accumulate(np.abs(position[begun])) > _FAR_FROM_OTHERS_M
        earlier = np.searchsorted(time_s[begun], time_s, "right")
        stray |= blank & (earlier > 0) & far[earlier - 1]
    return stray


def _slack(miss_m: FloatArray, least_m: float) -> FloatArray:
    """Returns [row] the slack of one track. A geometric mean barely notices a few bad rows."""
    low_m, high_m = _SLACK_M
    excess = np.log(np.where(miss_m <= high_m, _SLACK_PER_MISS * miss_m / low_m, 1).clip(1))
    total = np.concatenate([[0], np.cumsum(excess, dtype=float)])[:-1]
    total[_NOISE_ROWS:] -= total[:-_NOISE_ROWS].copy()
    known = (np.arange(len(miss_m)) - 2).clip(0, _NOISE_ROWS)
    assumed, assumed_m = _UNKNOWN_NOISE
    mean = (total + assumed * np.log(_SLACK_PER_MISS * assumed_m / low_m)) / (known + assumed)
    return np.clip(low_m * np.exp(mean), max(low_m, least_m), high_m)


@dataclasses.dataclass(frozen=True)
class _Rows:
    """The rows of all tracks, and what has been decided about them."""

    time_s: FloatArray
    position: np.ndarray
    classes: IntArray
    piece: IntArray
    strays: set[int]
    dropped: list[int] = dataclasses.field(default_factory=list)
    splits: Counter[str] = dataclasses.field(default_factory=Counter)


@dataclasses.dataclass
class _Piece:
    number: int
    recent: list[int]  # Its latest rows.


class _Follower:
    """Decides the rows of one track, in order of time."""

    def __init__(self, rows: _Rows, first: int, end: int, slack_m: FloatArray) -> None:
        self._rows, self._first, self._end, self._slack_m = rows, first, end, slack_m
        self._time, self._at = rows.time_s.item, rows.position.item
        self._pieces: list[_Piece] = []  # The current one, then the one before.
        self._unexplained: int | None = None
        self.first_velocity: list[complex] = []

    def run(self, suspects: list[int]) -> None:
        """Follows the track from each suspect row until it is steady again."""
        row = self._first
        for suspect in [*suspects, self._end]:
            if suspect < row:
                continue
            # Rows of one moment are decided together.
            suspect -= row < suspect < self._end and self._is_repeat(suspect)
            if suspect > row:
                self._pieces = self._pieces or [self._new_piece()]
                self._extend(self._pieces[0], row, suspect)
            row = suspect
            while row < self._end:
                row = self._decide(row)
                if self._pieces and self._pieces[0].recent[-2:] == [row - 2, row - 1]:
                    break

    def _decide(self, first: int) -> int:
        """Keeps at most one row of a moment, and returns the first row of the next."""
        end = first + 1
        while end < self._end and self._is_repeat(end):
            end += 1
        rows = [row for row in range(first, end) if self._is_on_earth(row)]
        kept = self._continued(rows) if rows else None
        if kept is None and rows:
            kept = self._begun(rows[0])
        for row in range(first, end):
            if row != kept:
                self._rows.dropped.append(row)
                self._rows.piece[row] = self._pieces[0].number if self._pieces else -1
        return end

    def _continued(self, rows: list[int]) -> int | None:
        """Gives the best of these rows to the current piece, or else back to the one before."""
        for age, piece in enumerate(self._pieces):
            gap_s = self._time(rows[0]) - self._time(piece.recent[-1])
            if gap_s > (LONGEST_GAP_S if age else REUSE_S):
                continue
            excess_m, row = min((self._excess_m(piece.recent, row), row) for row in rows)
            changed = gap_s > LONGEST_GAP_S and self._differ(piece.recent[-1], row)
            if excess_m <= self._slack_m.item(row - self._first) and not changed:
                self._pieces.insert(0, self._pieces.pop(age))
                self._extend(piece, row, row + 1)
                return row
        return None

    def _begun(self, row: int) -> int | None:
        """Begins a piece with an unexplained row, if something speaks for it."""
        earlier, self._unexplained = self._unexplained, row
        here, velocity, reason = self._at(row), complex(np.nan), "jumps"
        if self._pieces:
            last = self._pieces[0].recent[-1]
            gap_s, alone = self._time(row) - self._time(last), last == self._first
            if gap_s > REUSE_S or (gap_s > LONGEST_GAP_S and self._differ(last, row)):
                reason = "reused_ids"
            free = gap_s > LONGEST_GAP_S or (alone and _may_be_placeholder(self._at(last)))
        else:
            free = True
        doubtful = _may_be_placeholder(here) and (row != self._first or row in self._rows.strays)
        if doubtful or not free:
            if earlier is None or not self._agree(earlier, row):
                return None
            velocity = (here - self._at(earlier)) / (self._time(row) - self._time(earlier))
        self._rows.splits[reason] += bool(self._pieces)
        self._pieces = [self._new_piece(velocity), *self._pieces[:1]]
        self._extend(self._pieces[0], row, row + 1)
        return row

    def _excess_m(self, recent: list[int], row: int) -> float:
        """Returns how much further a row lies from a piece than any motion explains."""
        last, here = recent[-1], self._at(row)
        step_m, step_s = abs(here - self._at(last)), self._time(row) - self._time(last)
        if not step_m:
            return 0.0
        # A slow sensor in a fast log repeats its position, and then catches up.
        held = self._held_since(last)
        if len(recent) == 1 or held == self._first:  # Nothing shows its velocity yet.
            if held < last and _may_be_placeholder(here):
                return step_m
            doubtful = _may_be_placeholder(here) or _may_be_placeholder(self._at(last))
            since_s = min(step_s + self._time(last) - self._time(held), LONGEST_GAP_S)
            return step_m - _BRISK_MPS * (1 if doubtful else 2) * since_s
        # One step shows a turn, and a longer span evens out noise. The last row may be a bad one.
        spans = [*itertools.combinations(sorted({recent[0], recent[-2], last}), 2)]
        if held < last and not self._is_repeat(held):
            spans.append((self._held_since(held - 1), held))
        options = []
        for a, b in spans:
            span_s, ahead_s = self._time(b) - self._time(a), self._time(row) - self._time(b)
            step = (self._at(b) - self._at(a)) * (ahead_s / span_s)
            miss = here - self._at(b) - step
            if step:
                miss *= abs(step) / step  # Now along and across the path.
                miss = complex(max(0.0, abs(miss.real) - _LATENESS * abs(step)), miss.imag)
            options.append(abs(miss) - _ACCELERATION_MPS2 / 2 * ahead_s * (ahead_s + span_s))
        return min(options)

    def _held_since(self, row: int) -> int:
        """Returns the first row with this one's very position, or itself if it has stood long."""
        held = row
        while held > self._first and self._at(held - 1) == self._at(row):
            held -= 1
            if self._time(row) - self._time(held) > _LONGEST_HOLD_S:
                return row
        return held

    def _agree(self, earlier: int, row: int) -> bool:
        """Returns whether two unexplained rows are one road user, rather than one placeholder."""
        step, step_s = self._at(row) - self._at(earlier), self._time(row) - self._time(earlier)
        stuck = _may_be_placeholder(self._at(row)) and not (step.real and step.imag)
        return step_s <= LONGEST_GAP_S and abs(step) <= FASTEST_MPS * step_s and not stuck

    def _differ(self, one: int, other: int) -> bool:
        classes = self._rows.classes[[one, other]]
        return bool(classes[0] != classes[1] and classes.max() < UNSURE)

    def _is_repeat(self, row: int) -> bool:
        return self._time(row) - self._time(row - 1) < SAME_TIME_S

    def _is_on_earth(self, row: int) -> bool:
        here = self._at(row)
        return max(abs(here.real), abs(here.imag)) <= FARTHEST_M

    def _new_piece(self, velocity: complex = complex(np.nan)) -> _Piece:
        self.first_velocity.append(velocity)
        return _Piece(len(self.first_velocity) - 1, [])

    def _extend(self, piece: _Piece, first: int, end: int) -> None:
        self._rows.piece[first:end] = piece.number
        piece.recent = [*piece.recent, *range(first, end)[-_STEADY_ROWS:]][-_STEADY_ROWS:]
        self._unexplained = None


def _may_be_placeholder(position: complex) -> bool:
    x, y = position.real, position.imag
    return x == y or abs(x) in _PLACEHOLDERS or abs(y) in _PLACEHOLDERS
