"""The account of a run's input: what was read, repaired, dropped and passed over.

Readers call `count` and `note` wherever they change or leave out something. Within
`Account.recording` that goes into the account, and anywhere else it is logged as a warning.
"""

import contextlib
import contextvars
import dataclasses
import logging
from collections.abc import Iterator

_MOST_NOTES = 1000
_MOST_SHOWN = 10

# For each key of `Account.counts`: its heading in the summary, and its singular and plural.
_WORDING = {
    "files": ("Read", "file", "files"),
    "scenes": ("Read", "scene", "scenes"),
    "tracks": ("Read", "track", "tracks"),
    "rows": ("Read", "observation", "observations"),
    "sweeps": ("Read", "sweep", "sweeps"),
    "points": ("Read", "point", "points"),
    "labels": ("Read", "labelled boundary", "labelled boundaries"),
    "merged_rows": ("Repaired", "repeated row merged", "repeated rows merged"),
    "jumps": ("Repaired", "track split at a jump", "tracks split at jumps"),
    "reused_ids": ("Repaired", "track split at a reused id", "tracks split at reused ids"),
    "settled_classes": ("Repaired", "changing class settled", "changing classes settled"),
    "impossible_rows": ("Dropped", "impossible position", "impossible positions"),
    "stray_times": ("Dropped", "stray timestamp", "stray timestamps"),
    "blank_rows": ("Dropped", "row without a time or position", "rows without a time or position"),
    "no_returns": ("Dropped", "point that is no return", "points that are no returns"),
    "lines_out_of_view": (
        "Dropped",
        "label out of view or across it",
        "labels out of view or across it",
    ),
    "omitted_lines": (
        "Dropped",
        "line beyond the nearest that the model keeps",
        "lines beyond the nearest that the model keeps",
    ),
    "empty_lines": ("Passed over", "label without coordinates", "labels without coordinates"),
    "not_sweeps": ("Passed over", "file that is no sweep", "files that are no sweeps"),
    "unlabelled": ("Passed over", "sweep without labels", "sweeps without labels"),
    "other_split_sweeps": ("Passed over", "sweep outside `val`", "sweeps outside `val`"),
    "bad_sweeps": ("Passed over", "sweep that cannot be used", "sweeps that cannot be used"),
    "without_poses": ("Passed over", "sweep without a pose", "sweeps without a pose"),
    "other_files": ("Passed over", "file that holds no tracks", "files that hold no tracks"),
    "own_folders": ("Passed over", "workdir or store", "workdirs or stores"),
    "other_splits": ("Passed over", "scene of another split", "scenes of other splits"),
    "without_targets": ("Passed over", "scene without a target", "scenes without a target"),
}

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Account:
    """What became of the input.

    Attributes:
        counts: How often each thing happened, such as `impossible_rows`. What never did is absent.
        notes: Lines about single files, each once. Only the first thousand are kept.
        repaired: What was repaired or dropped in each file, for the first thousand.
    """

    counts: dict[str, int] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    repaired: list[str] = dataclasses.field(default_factory=list)

    def count(self, key: str, times: int = 1) -> None:
        """Adds to one of the counts."""
        if times:
            self.counts[key] = self.counts.get(key, 0) + int(times)

    def note(self, line: str) -> None:
        """Adds a line, which should name its file."""
        if len(self.notes) < _MOST_NOTES and line not in self.notes:
            self.notes.append(line)

    def pass_over(self, line: str) -> None:
        """Counts a scene that has no target, and notes the first few."""
        self.count("without_targets")
        if self.counts["without_targets"] <= _MOST_SHOWN // 2:
            self.note(line)

    def add(self, other: "Account") -> None:
        """Adds all of another account."""
        for key, times in other.counts.items():
            self.count(key, times)
        for line in other.notes:
            self.note(line)
        self.repaired += other.repaired[: _MOST_NOTES - len(self.repaired)]

    def totals(self) -> list[str]:
        """Returns a sentence for each heading that has a count."""
        phrases: dict[str, list[str]] = {}
        for key, (heading, one, many) in _WORDING.items():
            if times := self.counts.get(key):
                phrases.setdefault(heading, []).append(f"{times:,} {one if times == 1 else many}")
        on_map, off_map = (self.counts.get(key, 0) for key in ("tracks_on_map", "tracks_off_map"))
        if mapped := on_map + off_map:
            phrases["Map"] = [f"{on_map:,} of {mapped:,} tracks ({on_map / mapped:.0%}) lie on it"]
        return [f"{heading}: {', '.join(listed)}." for heading, listed in phrases.items()]

    def summary(self) -> str:
        """Returns the totals and the first notes, as a list in Markdown."""
        notes = _first(self.notes, _MOST_SHOWN)
        if self.counts.get("files", 0) > 1:  # The totals say all about a lone one.
            notes += _first(self.repaired, _MOST_SHOWN // 2)
        return "\n".join(f"- {line}" for line in [*self.totals(), *notes])

    def log(self) -> None:
        """Logs the summary: as a warning, which Python shows unasked, unless all was plain."""
        plain = not self.notes and all(line.startswith("Read") for line in self.totals())
        if self.counts:
            _log.log(logging.INFO if plain else logging.WARNING, "%s", self.summary())

    @contextlib.contextmanager
    def recording(self, source: object = "") -> Iterator[None]:
        """Takes what is counted and noted while `source` is read. Do not yield in the block."""
        token, named = _current.set(self), _source.set(f"{source}: " if source else "")
        try:
            yield
        finally:
            _current.reset(token)
            _source.reset(named)


_current: contextvars.ContextVar[Account | None] = contextvars.ContextVar("account", default=None)
_source = contextvars.ContextVar("source", default="")


def count(**times: int) -> None:
    """Counts repairs and losses, by their keys in `Account.counts`."""
    account = _current.get() or Account()
    for key, number in times.items():
        account.count(key, number)
    if account is not _current.get() and account.counts:
        _log.warning("%s", " ".join(account.totals()))


def note(line: str) -> None:
    """Says something about a file, which the line should name."""
    if account := _current.get():
        account.note(line)
    else:
        _log.warning("%s", line)


def remark(line: str) -> None:
    """Like `note`, about the file that is being read, whose name it puts in front."""
    note(_source.get() + line)


def _first(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], "and more like these"]
