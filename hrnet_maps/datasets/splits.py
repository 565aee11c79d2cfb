"""Which sweeps a run learns from and which it is validated on. No road may be in both."""

import dataclasses
import hashlib
import logging
import os
import zlib
from collections.abc import Sequence

from drivecore import bad_files
from drivecore.accounts import Account
from drivecore.errors import InputError
from drivecore.formats.lidar.options import DEFAULT_OPTIONS, SweepOptions
from drivecore.training.runs import TrainingData
from hrnet_maps.config import RunConfig
from hrnet_maps.datasets import labelled
from hrnet_maps.datasets.labelled import LabelledSweeps, LevelledSweeps, SimulatedSweeps
from hrnet_maps.recordings import Recording, find_recordings
from hrnet_maps.simulation import SimulationConfig

log = logging.getLogger(__name__)

Source = str | os.PathLike[str] | None


@dataclasses.dataclass(frozen=True)
class Splits:
    """The data of one run.

    Attributes:
        training: What it learns from.
        validation: What chooses its best model. It may be empty.
        record: What the run stores of them.
    """

    training: LabelledSweeps
    validation: LabelledSweeps
    record: TrainingData


def open_splits(
    config: RunConfig,
    data: Source = None,
    val_data: Source = None,
    options: SweepOptions = DEFAULT_OPTIONS,
) -> Splits:
    """Finds and checks labelled sweeps. Without `data`, training sweeps are simulated.

    Without `val_data`, a dataset's own `val` folder is used, or else `split` decides.

    Raises:
        InputError: If there is nothing to learn from, or over 1% of the files are bad.
    """
    view, sizes = config.model.image, config.data
    steepest_rad = labelled.steepest_in(sizes.setting)
    left_out: list[str] = []
    found, given = (
        _usable(path, config, options, left_out) if path else {} for path in (data, val_data)
    )
    training = [recording for recording in found if recording.split in ("", "train")]
    validation = [recording for recording in given if recording.split == "val"] or list(given)
    if data and not val_data:
        validation = [recording for recording in found if recording.split == "val"]
        if not (training and validation):
            training, validation = split(training or validation, sizes.val_share)
    if data and not training:
        raise InputError(data, "has labelled sweeps only in folders named val or test")
    digests = found | given
    names = [*(digests[one] for one in training), "|", *(digests[one] for one in validation)]

    def simulated(count: int, use: int, seed: int = 0) -> LabelledSweeps:
        return SimulatedSweeps(count, use, seed, SimulationConfig(setting=sizes.setting), view)

    return Splits(
        LevelledSweeps(training, view, steepest_rad)
        if data
        else simulated(sizes.simulated_sweeps, labelled.TRAINING, config.train.seed),
        LevelledSweeps(validation, view, steepest_rad)
        if data or val_data
        else simulated(sizes.val_sweeps, labelled.VALIDATION),
        TrainingData(
            hashlib.sha256(" ".join(names).encode()).hexdigest(),
            [digests[one].partition("-")[0] for one in training],
            list(dict.fromkeys(left_out)),
        ),
    )


def split(recordings: Sequence[Recording], share: float) -> tuple[list[Recording], list[Recording]]:
    """Returns (training, validation), with whole places in validation.

    A single place is cut in time: its end validates, and as many sweeps before that are left out.
    """
    places = sorted({one.place for one in recordings}, key=lambda p: (zlib.crc32(p.encode()), p))
    if len(places) > 1:
        held = set(places[: min(len(places) - 1, max(1, round(share * len(places))))])
        training = [one for one in recordings if one.place not in held]
        return training, [one for one in recordings if one.place in held]
    count = int(min(share, 0.3) * len(recordings))
    end = len(recordings) - count
    return list(recordings[: end - count]), list(recordings[end:])


def _usable(
    path: str | os.PathLike[str], config: RunConfig, options: SweepOptions, left_out: list[str]
) -> dict[Recording, str]:
    """Returns the digest of each usable recording, and adds the others to `left_out`."""
    recordings = find_recordings(path, options, account := Account())
    view, steepest_rad = config.model.image, labelled.steepest_in(config.data.setting)
    usable, errors = labelled.check_recordings(recordings, view, account, steepest_rad)
    if traced := labelled.traced_by_a_model(list(usable)):
        account.note(f"{path}: the labels of {len(traced):,} sweeps are a model's unchecked output")
    bad_files.leave_out(path, errors, len(recordings))
    left_out += map(str, errors)
    places = len({recording.place for recording in usable})
    log.info("Read %s: %s labelled sweeps in %d folders or logs.", path, f"{len(usable):,}", places)
    account.log()
    return usable
