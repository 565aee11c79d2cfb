import dataclasses

import pytest

from drivecore.errors import InputError
from hrnet_maps.config import RunConfig
from hrnet_maps.datasets.splits import open_splits
from tests.hrnet.made_up import painted_road, write_sweep

ROAD = painted_road()


def splits_of(folder, names):
    for name in names:
        write_sweep(folder / f"{name}.bin", *ROAD)
    splits = open_splits(RunConfig(), folder)
    return [
        [one.path.relative_to(folder).with_suffix("").as_posix() for one in part.recordings]
        for part in (splits.training, splits.validation)
    ]


def test_a_datasets_own_splits_are_respected(tmp_path):
    assert splits_of(tmp_path, ["train/a", "val/b", "test/c"]) == [["train/a"], ["val/b"]]


def test_no_place_is_on_both_sides(tmp_path):
    """Guards against training and validation that share a road."""
    parts = splits_of(tmp_path, [f"{place}/{index}" for place in "abc" for index in range(2)])
    training, validation = ({name[0] for name in part} for part in parts)
    assert (len(training), len(validation), len(training | validation)) == (2, 1, 3)


def test_one_drive_is_cut_in_time_with_a_gap(tmp_path):
    assert splits_of(tmp_path, range(10)) == [list("01234567"), ["9"]]


def test_a_single_sweep_is_learned_from(tmp_path):
    assert splits_of(tmp_path, ["a"]) == [["a"], []]


def test_an_unusable_sweep_is_named_before_training_starts(tmp_path):
    sweep, lines = ROAD
    write_sweep(
        tmp_path / "far.bin", dataclasses.replace(sweep, xyz=sweep.xyz - (300, 0, 0)), lines
    )
    with pytest.raises(InputError, match=r"far\.bin: has no point in view"):
        splits_of(tmp_path, ["good"])
