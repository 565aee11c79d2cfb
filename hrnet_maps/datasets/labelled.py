"""Labelled sweeps, simulated or on disk, behind one interface."""

import contextlib
import dataclasses
import hashlib
import math
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from tqdm import tqdm
from tqdm.contrib.concurrent import thread_map

from drivecore import bad_files
from drivecore.accounts import Account
from drivecore.errors import InputError, UserError
from drivecore.formats.lidar.geojson import author_of, read_boundaries, read_scored_boundaries
from drivecore.formats.lidar.options import DEFAULT_OPTIONS, SweepOptions
from drivecore.formats.lidar.sweeps import read_sweep
from drivecore.labels import Labels
from drivecore.simulated_sets import RECORD
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, points_in_view, require_usable
from hrnet_maps.birdseye.levelling import Levelling
from hrnet_maps.config import Setting
from hrnet_maps.datasets.labels import AHEAD_RAD, in_view
from hrnet_maps.recordings import Recording, find_recordings, label_of
from hrnet_maps.simulation import SimulationConfig, simulate
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M
from hrnet_maps.simulation.labels import SHORTEST_M

Labelled = tuple[Sweep, Labels]

# Keep the random streams of the three uses apart, whatever seed a user picks.
TRAINING, VALIDATION, EVALUATION = 101, 102, 103

OWN_OUTPUT = (
    "holds a model's own output, against which it would score perfectly; draw labels, or check "
    "these with `hrnet correct`"
)

_WHOLE_VIEW = BirdseyeConfig(ahead_m=AHEAD_M, side_m=SIDE_M)
_READERS = 4  # Threads. Each holds a sweep, which may be as large as the limits allow.


class LabelledSweeps(Protocol):
    """Sweeps and their boundaries, by index. A list of pairs will do."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Labelled: ...


@dataclasses.dataclass(frozen=True)
class SimulatedSweeps:
    """Sweeps that are made when they are asked for, the same each time."""

    count: int
    use: int
    seed: int = 0
    config: SimulationConfig = dataclasses.field(default_factory=SimulationConfig)
    view: BirdseyeConfig = _WHOLE_VIEW

    def __post_init__(self) -> None:
        require_simulated_view(self.view)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Labelled:
        if not 0 <= index < self.count:
            raise IndexError(index)
        sweep, lines = simulate(np.random.default_rng([self.use, self.seed, index]), self.config)
        if (self.view.ahead_m, self.view.side_m) != (AHEAD_M, SIDE_M):
            lines = in_view(lines, self.view.ahead_m, self.view.side_m, SHORTEST_M)
        return dataclasses.replace(sweep, sweep_id=f"simulated-{index:06d}"), lines


@dataclasses.dataclass(frozen=True)
class RecordedSweeps:
    """Labelled files, read when they are asked for. Lines are cut at `steepest_rad` from ahead."""

    recordings: Sequence[Recording]
    view: BirdseyeConfig
    steepest_rad: float = math.pi

    def __len__(self) -> int:
        return len(self.recordings)

    def __getitem__(self, index: int) -> Labelled:
        view = self.view.ahead_m, self.view.side_m
        return self.recordings[index].read(*view, steepest_rad=self.steepest_rad)

    def unchecked_labels(self) -> dict[str, Path]:
        """Returns by the sweep's id the files of labels that `hrnet correct` did not save."""
        drawn = (one for one in self.recordings if one.labels.suffix == ".geojson")
        return {one.sweep_id: one.labels for one in drawn if author_of(one.labels) != "person"}


def steepest_in(setting: Setting) -> float:
    """Returns how far from straight ahead a recorded label may turn, for a model of a setting."""
    return math.pi if setting == "streets" else AHEAD_RAD


class LevelledSweeps(RecordedSweeps):
    """Sweeps and labels as a network sees them: those of a tilted sensor are levelled."""

    def __getitem__(self, index: int) -> Labelled:
        sweep, labels = super().__getitem__(index)
        if not (levelling := Levelling(sweep)).is_tilted:
            return sweep, labels
        view = self.view.ahead_m, self.view.side_m
        return levelling.levelled(), in_view(labels.map(levelling.to_level), *view, 0.0)


def require_simulated_view(view: BirdseyeConfig) -> None:
    """Refuses a view that reaches beyond simulated sweeps: a model would learn that it is empty."""
    if view.ahead_m > AHEAD_M or view.side_m > SIDE_M:
        raise UserError(
            f"simulated sweeps and their labels end {AHEAD_M:g} m ahead and {SIDE_M:g} m to each "
            f"side, so ahead_m={view.ahead_m:g} and side_m={view.side_m:g} need recorded sweeps"
        )


def unseen_sweeps(
    count: int, seed: int = 0, view: BirdseyeConfig = _WHOLE_VIEW, setting: Setting = "anywhere"
) -> LabelledSweeps:
    """Returns simulated sweeps of new roads, from sensors that training never draws."""
    config = SimulationConfig(sensors="unseen", setting=setting)
    return SimulatedSweeps(count, EVALUATION, seed, config, view)


def recorded_sweeps(
    path: str | os.PathLike[str],
    view: BirdseyeConfig,
    options: SweepOptions = DEFAULT_OPTIONS,
    account: Account | None = None,
    steepest_rad: float = math.pi,
) -> tuple[RecordedSweeps, list[InputError]]:
    """Returns the usable labelled sweeps at a path, and the errors of the rest.

    Of a dataset that has a `val` folder, only that is returned. What a model traced is no label.

    Raises:
        InputError: If none is usable.
    """
    found = find_recordings(path, options, account := account or Account())
    chosen = [one for one in found if one.split == "val"] or found
    account.count("other_split_sweeps", len(found) - len(chosen))
    traced = traced_by_a_model(chosen)
    account.count("bad_sweeps", len(traced))
    drawn = [one for one in chosen if one not in traced]
    usable, errors = check_recordings(drawn, view, account, steepest_rad)
    errors += [InputError(one.labels, OWN_OUTPUT) for one in chosen if one in traced]
    if any(one.world_from_sensor is not None for one in usable):
        account.note("Labels from a map include lines whose paint does not show in the sweep.")
    errors = list({str(error): error for error in errors}.values())  # A log's sweeps share theirs.
    if not usable:
        raise bad_files.nothing_usable(path, errors)
    return RecordedSweeps(list(usable), view, steepest_rad), errors


def traced_by_a_model(recordings: Sequence[Recording]) -> set[Recording]:
    """Returns those whose labels are unedited results of `hrnet predict`.

    `write_boundaries` names the model as author by default, so it is the confidences that tell.
    A file without lines has none, and goes with the others.
    """
    confidences = {}
    for one in recordings:
        if one.labels.suffix == ".geojson" and author_of(one.labels) == "model":
            with contextlib.suppress(InputError), Account().recording():
                confidences[one] = read_scored_boundaries(one.labels)[1]
    if all((values == 1).all() for values in confidences.values()):
        return set()
    return {one for one, values in confidences.items() if len(values) == 0 or (values < 1).any()}


def check_recordings(
    recordings: Sequence[Recording],
    view: BirdseyeConfig,
    account: Account | None = None,
    steepest_rad: float = math.pi,
) -> tuple[dict[Recording, str], list[InputError]]:
    """Reads every recording once, so that none fails in the middle of a run.

    Returns:
        A digest of each usable one's points and labels, in their order, and the errors of the rest.
    """
    if any((folder / RECORD).exists() for folder in {one.path.parent for one in recordings}):
        require_simulated_view(view)

    own = {recording: Account() for recording in recordings}  # Threads share none.

    def check(recording: Recording) -> str | InputError:
        try:
            sweep, labels = recording.read(view.ahead_m, view.side_m, own[recording], steepest_rad)
            _require_in_view(recording.path, sweep, view)
        except InputError as error:
            own[recording] = Account({"bad_sweeps": 1})
            return error
        sweep.count_into(own[recording])
        own[recording].count("labels", len(labels))
        return f"{digest(sweep)}-{_checksum(labels):08x}"

    results = thread_map(
        check, recordings, max_workers=_READERS, unit="sweep", disable=None, leave=False
    )
    if account is not None:
        for one in own.values():
            account.add(one)
    pairs = zip(recordings, results, strict=True)
    usable = {recording: result for recording, result in pairs if isinstance(result, str)}
    return usable, [result for result in results if isinstance(result, InputError)]


def check_sweeps(
    paths: Sequence[Path], view: BirdseyeConfig, options: SweepOptions = DEFAULT_OPTIONS
) -> tuple[list[Path], list[InputError]]:
    """Returns the sweeps that can be corrected, labelled or not, and the errors of the rest."""
    usable, errors, account = [], [], Account()
    for path in tqdm(paths, unit="sweep", disable=None, leave=False):
        try:
            _require_in_view(path, sweep := read_sweep(path, options), view)
            if label_of(path).exists():
                with account.recording():
                    read_boundaries(label_of(path))
            sweep.count_into(account)
            usable.append(path)
        except InputError as error:
            errors.append(error)
    account.count("bad_sweeps", len(errors))
    account.log()
    return usable, errors


def digest(sweep: Sweep) -> str:
    """Returns a name for a sweep's points that does not depend on its file's."""
    return hashlib.sha256(sweep.xyz.tobytes() + sweep.intensity.tobytes()).hexdigest()[:16]


def _checksum(labels: Labels) -> int:
    lines, types = labels.with_edges()
    known = "".join(name for name in types if name != "unknown")
    return zlib.crc32(b"".join(line.tobytes() for line in lines) + known.encode())


def _require_in_view(path: Path, sweep: Sweep, view: BirdseyeConfig) -> None:
    named = dataclasses.replace(sweep, sweep_id=str(path))
    require_usable(named, points_in_view(sweep, view.ahead_m, view.side_m)[1], view)
