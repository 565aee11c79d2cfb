import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore import configs, storage
from drivecore.errors import InputError, UserError
from drivecore.formats.tracks import native
from drivecore.scene import Tracks
from rotr_tf.config import RunConfig
from tests.made_up import street


@given(st.permutations(range(8)))
def test_row_order_and_repeats_make_no_difference(order):
    track = np.array([0, 0, 0, 1, 1, 1, 1, 1])[order]
    time_s = np.array([5.0, 6, 7, 6, 7, 7, 8, 9])[order]
    xy = np.array([0, 1, 2, 3, 4, 4, np.nan, 6])[order, None] * [1, 1]
    tracks = Tracks.from_rows(["b", "a"], track, time_s, xy)
    assert tracks.ids.tolist() == ["a", "b"]
    assert tracks.time_s.tolist() == [1, 2, 4, 0, 1, 2]
    assert tracks.xy[:, 0].tolist() == [3, 4, 6, 0, 1, 2]


def test_a_track_in_two_places_is_refused():
    with pytest.raises(ValueError, match="track a has two different positions"):
        Tracks.from_rows(["a"], [0, 0], [1.0, 1.0], [[0, 0], [1, 1]])


def test_scene_files_are_lossless_and_keep_maps_shared(tmp_path):
    first = street(0, present_s=2.0, place="town")
    scenes = [first, dataclasses.replace(street(1), road_map=first.road_map)]
    native.write_scenes(tmp_path / "a.scenes", scenes)
    read = native.read_scenes(tmp_path / "a.scenes")
    np.testing.assert_equal(*([dataclasses.asdict(s) for s in both] for both in (read, scenes)))
    assert read[0].road_map is read[1].road_map


@pytest.mark.parametrize(
    ("part", "field"),
    [("tracks", "offsets"), ("tracks", "classes"), ("road_map", "kinds"), ("signals", "states")],
)
def test_a_scene_file_that_contradicts_itself_is_refused(tmp_path, part, field):
    scene = street()
    wrong = {field: getattr(getattr(scene, part), field) + 50}
    broken = dataclasses.replace(
        scene, **{part: dataclasses.replace(getattr(scene, part), **wrong)}
    )
    native.write_scenes(tmp_path / "a.scenes", [broken])
    with pytest.raises(InputError, match="not a whole scene file"):
        native.read_scenes(tmp_path / "a.scenes")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    storage.write_text(tmp_path / "a", "old")
    with (
        pytest.raises(OSError, match="full"),
        storage.writing(tmp_path / "a", vouched=True) as file,
    ):
        file.write(b"new")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("names", [["model"], ["mark", "model", "notes"]])
def test_a_folder_that_is_not_wholly_ours_is_never_replaced(tmp_path, names):
    for name in names:
        (tmp_path / name).write_text("mine")
    writing = storage.writing_folder(tmp_path, ["mark", "model"])
    with pytest.raises(InputError, match="holds other files"), writing:
        pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"] * len(names)


def test_writes_reach_other_file_systems():
    storage.write_json("memory://bucket/a.json", {"format_version": 1, "x": 2})
    assert storage.read_versioned("memory://bucket/a.json", 1)["x"] == 2


def test_every_field_can_be_set_from_text():
    for key, value in configs.flatten(configs.to_dict(RunConfig())).items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        assert configs.override(RunConfig(), {key: text}) == RunConfig()
    assert configs.override(RunConfig(), {"batch_size": "7"}).train.batch_size == 7


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("train.step", "1", "train.steps"),
        ("steps", "0", ">= 1"),
        ("horizon_s", "2.5", "multiple"),
        ("frames", "3", "temporal_kernels"),
        ("kind", "cnn", "cnn"),
    ],
)
def test_bad_settings_are_explained(key, value, message):
    with pytest.raises(UserError, match=message):
        configs.override(RunConfig(), {key: value})
