"""Files that parse, and would give a wrong answer in silence if they were believed."""

import dataclasses
import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore.errors import InputError
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep
from drivecore.formats.lidar.trajectory import read_trajectory
from drivecore.formats.tracks import native
from drivecore.scene import LONGEST_GAP_S, Scene
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.datasets.labelled import recorded_sweeps
from hrnet_maps.recordings import find_recordings
from rotr_tf.datasets import store
from rotr_tf.datasets.moments import observed_times
from tests.bad_input import parsers
from tests.formats import samples
from tests.formats.samples import read_one, refusal, table, write
from tests.made_up import straight, street, tracks_of

HEADER = "track_id,timestamp_ms,x,y"
DRIVE = table(HEADER, [(1, 100 * n, n, 412.25) for n in range(20)])


def test_digits_cut_off_the_last_row_are_noticed(tmp_path):
    assert read_one(write(tmp_path / "t.csv", DRIVE[:-1])).tracks.xy[-1, 1] == 412.25
    for end in (-5, -6):
        assert "seems cut short" in refusal(write(tmp_path / "t.csv", DRIVE[:end])).cause


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(n, 100 * n, n, 0) for n in range(20)], "a different id in every row"),
        ([("a" * 200, 0, 0, 0)], "200 characters in one id"),
        ([(n, 0, n, 0) for n in range(10_001)], "10,001 tracks at one time"),
    ],
)
def test_senseless_ids_get_their_cause(tmp_path, rows, cause):
    assert cause in refusal(write(tmp_path / "t.csv", table(HEADER, rows))).cause


def test_headings_in_degrees_are_refused(tmp_path):
    path = write(tmp_path / "t.csv", table(f"{HEADER},h", [(1, 100 * n, 0, n, 90) for n in (0, 1)]))
    assert "headings look like degrees" in refusal(path, heading_column="h").cause


def test_every_format_notices_a_wrong_unit(tmp_path):
    town = samples.commonroad(tmp_path / "town.xml")
    write(town, town.read_text().replace('timeStepSize="0.2"', 'timeStepSize="200"'))
    scenario = samples.waymo_scenario()
    scenario.timestamps_seconds[:] = np.arange(10) * 100
    waymo = samples.tfrecord(tmp_path / "w.tfrecord", scenario.SerializeToString())
    rows = pq.read_table(argoverse2 := samples.argoverse2(tmp_path))
    in_ms = pa.array(rows["timestep"].to_numpy() * 100)
    pq.write_table(rows.drop(["timestep"]).append_column("timestep", in_ms), argoverse2)
    for path in (town, waymo, argoverse2):
        assert "may be in another unit" in refusal(path).cause


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_as_other_programs_write_it_gives_the_same_scene(tmp_path, encoding):
    scene = read_one(path := samples.argoverse2(tmp_path))
    rows = pq.read_table(path)
    rows = pa.concat_tables([rows, rows]).take(np.random.default_rng(0).permutation(2 * len(rows)))
    options = {"use_dictionary": False, "column_encoding": {"track_id": encoding}}
    pq.write_table(rows, path, row_group_size=50, **options)
    for name, column in vars(read_one(path).tracks).items():
        np.testing.assert_array_equal(column, getattr(scene.tracks, name))


@pytest.mark.parametrize(
    "change",
    [
        lambda scene: {"present_s": np.nan},
        lambda scene: {"scene_id": None},
        lambda scene: {"tracks": dataclasses.replace(scene.tracks, time_s=-scene.tracks.time_s)},
        lambda scene: {"signals": dataclasses.replace(scene.signals, time_s=np.full(2, np.nan))},
    ],
)
def test_our_own_format_is_checked_like_any_other(tmp_path, change):
    native.write_scenes(tmp_path / "a.scenes", [dataclasses.replace(street(), **change(street()))])
    assert "is not a whole scene file" in refusal(tmp_path / "a.scenes").cause


def test_no_xml_declaration_is_followed(tmp_path):
    town, secret = samples.commonroad(tmp_path / "town.xml"), write(tmp_path / "secret", "hush")
    sound = town.read_text()
    for declared in (f'SYSTEM "{secret}"', f'[<!ENTITY e SYSTEM "{secret.as_uri()}">]'):
        write(town, f"<!DOCTYPE commonRoad {declared}>" + sound.replace("truck", "&e;"))
        assert "<!DOCTYPE>" in refusal(town).cause


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_and_a_name_that_is_not_utf8_are_bad_files(tmp_path):
    write(tmp_path / "good.csv", DRIVE)
    samples.commonroad(tmp_path / os.fsdecode(b"caf\xe9.xml"))
    for name in ("a.parquet", "a.xml", "a.csv", "a.feather"):
        os.mkfifo(tmp_path / name)
    prepared = store.open_store(tmp_path)
    assert (len(prepared.entries), len(prepared.bad_files)) == (1, 4)
    with pytest.raises(InputError, match="not a regular file"):
        read_sweep(*find_sweeps(tmp_path))


@given(st.floats(0, 3), st.floats(0.05, 2), st.lists(st.floats(0.1, 5), max_size=8))
def test_moments_are_those_of_arange_at_which_something_is_seen(first_s, every_s, steps_s):
    time_s = np.cumsum([0, *[0.1] * 9, *steps_s])
    scene = Scene("s", tracks_of({"a": straight([0, 0], [1, 0], time_s)}, time_s))
    found = observed_times(scene, first_s, time_s[-1] + 0.5, every_s)
    grid = first_s + every_s * np.arange(np.ceil((time_s[-1] + 0.5 - first_s) / every_s))
    since_s = grid - time_s[np.searchsorted(time_s, grid, "right") - 1]
    assert set(grid[since_s <= LONGEST_GAP_S]) <= set(found) <= set(grid)
    assert len(found) == len(set(found)) <= len(time_s) * (1 + 1.06 / every_s)


def tum(time=0.1, start=(0, 0), step=1.0):
    rows = [f"{n * time} {start[0] + n * step} {start[1]} 0 0 0 0 1\n" for n in range(6)]
    return "".join(rows)


REFUSED_POSES = {
    "look like degrees": tum(start=(8.4, 49.0), step=1e-5),
    "poses 100 m apart": tum(step=100),
    "poses 1 m apart.*times in seconds": tum(time=1e-4),
    "two different poses at time 0.100": tum() + "0.1 5 5 0 0 0 0 1\n",
    "row 1 holds .* absurdly large": tum(start=(1e300, 0)),
    "do not end in 0 0 0 1": "1 0 0 0 0 1 0 0 0 0 1 0 5 6 7 1\n",
    "decimal commas": tum().replace(".", ","),
    "header or a note must start with #": "my poses\n" + tum(),
    "spreadsheet's #REF!": tum().replace("0.1 ", "#REF! "),
    "not UTF-8": tum().encode("utf-16"),
}


@pytest.mark.parametrize("cause", REFUSED_POSES)
def test_senseless_poses_get_their_cause(tmp_path, cause):
    with pytest.raises(InputError, match=f"poses.txt: .*{cause}"):
        read_trajectory(write(tmp_path / "poses.txt", REFUSED_POSES[cause]))


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", ", ", ";"])
def test_poses_in_any_order_and_repeated_are_the_same_poses(tmp_path, delimiter):
    rows = [*tum().splitlines()[::-1], "", *tum().splitlines()]
    path = write(tmp_path / "poses.txt", "\ufeff" + "\r\n".join(rows).replace(" ", delimiter))
    assert read_trajectory(path).world_from_body[:, 0, 3].tolist() == [0, 1, 2, 3, 4, 5]


def test_a_car_at_rest_is_not_taken_for_degrees(tmp_path):
    rows = [f"{n / 10} {12 + n * 1e-4} 45 {n * 2e-5} 0 0 0 1\n" for n in range(9)]
    assert len(read_trajectory(write(tmp_path / "poses.txt", "".join(rows))).time_s) == 9


def test_a_label_given_twice_counts_once_and_a_wild_one_is_refused(tmp_path):
    (path,), _ = parsers.labels(tmp_path)
    labels = json.loads(path.read_text())
    write(path, json.dumps(labels | {"features": labels["features"] * 2}))
    assert len(find_recordings(tmp_path)[0].read()[1]) == 2
    for old, new in [("48.0", "1e300"), ("1.0}", "NaN}"), ("[0.0, 1.75]", '"12"')]:
        write(path, json.dumps(labels).replace(old, new))
        with pytest.raises(InputError, match=r"a\.geojson: feature 1"):
            find_recordings(tmp_path)[0].read()


def test_one_logs_bad_poses_leave_the_other_logs_usable(tmp_path):
    parsers.sensor_log(tmp_path / "good")
    (_, poses), _ = parsers.sensor_log(tmp_path / "bad")
    write(poses, poses.read_bytes()[:100])
    sweeps, (error,) = recorded_sweeps(tmp_path, BirdseyeConfig())
    assert (len(sweeps), error.path) == (1, str(poses))
