"""From a flawed recording to its forecast or score, and the account of what was done to it."""

import json

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import rotr_tf
from drivecore.errors import InputError, UserError
from drivecore.formats.tracks import geographic, native
from drivecore.scene import Scene, Tracks
from rotr_tf import bundled
from rotr_tf.datasets.catalogue import catalogue
from rotr_tf.datasets.store import open_store, prepare
from tests.formats import samples
from tests.formats.samples import table, write

HEADER = "track_id,timestamp_ms,agent_type,x,y"


@pytest.fixture(scope="module")
def model():
    return rotr_tf.load()


def drive(track, steps, x=100, y=50, kind="car", start_ms=0):
    return [(track, start_ms + 100 * n, kind, x + n, y) for n in range(steps)]


def ends(forecasts):
    rows = [row for row in forecasts.to_pylist() if row["mode"] == 0]
    assert len(rows) == len({row["track_id"] for row in rows})
    return {row["track_id"]: (row["x"][-1], row["y"][-1]) for row in rows}


BESIDE = drive(2, 41, y=90)
FLAWED = {
    "placeholder": (
        [*drive(1, 40), (1, 4000, "car", 0, 0), *BESIDE],
        {"1": (190, 50), "2": (190, 90)},
    ),
    "jump": (drive(1, 31) + drive(1, 4, 20, 80, start_ms=5000), {"1": (73, 80)}),
    "jump at once": (drive(1, 31) + drive(1, 9, 20, 80, start_ms=3100), {"1": (78, 80)}),
    "id used again": (
        drive(5, 30, kind="motorcycle") + drive(5, 30, kind="truck", start_ms=900_000),
        {"5": (179, 50)},
    ),
    "two rows at one time": ([*drive(1, 41), (1, 2000, "car", 120.1, 50.1)], {"1": (190, 50)}),
    "first row unknown": ([(1, 0, "unknown", 100, 50), *drive(1, 41)[1:]], {"1": (190, 50)}),
}


@pytest.mark.parametrize("flaw", FLAWED)
def test_a_flaw_leaves_the_forecast_right_and_is_reported(tmp_path, model, caplog, flaw):
    rows, expected = FLAWED[flaw]
    found = ends(rotr_tf.predict(write(tmp_path / "t.csv", table(HEADER, rows)), model))
    assert found.keys() == expected.keys()
    np.testing.assert_allclose(list(found.values()), list(expected.values()), atol=8)
    assert "Repaired" in caplog.text or "Dropped" in caplog.text


def test_a_later_class_changes_no_earlier_forecast(tmp_path, model):
    early = drive(1, 20) + drive(2, 20, 110, 53, "bicycle")
    late = drive(1, 50, 120, kind="person", start_ms=2000) + drive(2, 50, 130, 53, start_ms=2000)
    cut, whole = (
        write(tmp_path / "t.csv", table(HEADER, rows))
        and rotr_tf.predict(tmp_path, model, now_s=1.9)
        for rows in (early, early + late)
    )
    assert ends(cut).keys() == {"1"} and cut.equals(whole)
    assert ends(rotr_tf.predict(tmp_path, model)).keys() == {"2"}


def test_degrees_in_give_degrees_out(tmp_path, model):
    row = rotr_tf.predict(samples.gps(tmp_path / "ride.csv"), model).to_pylist()[0]
    xy = np.column_stack([row["x"], row["y"]])
    lon_lat = np.column_stack([row["lon"], row["lat"]])
    np.testing.assert_allclose(geographic.project(lon_lat, "EPSG:32632"), xy, atol=1e-3, rtol=0)
    np.testing.assert_allclose(lon_lat[-1], [8.4 + 130 / 73_030, 49], atol=2e-4)


def test_what_is_passed_over_is_counted_and_named(tmp_path, model, caplog):
    write(tmp_path / "route_meta.csv", table(HEADER, drive(1, 30)))
    write(tmp_path / "mine/progress.json", '{"step": 3}')
    write(tmp_path / "mine/day.csv", table(HEADER, drive(1, 30)))
    write(tmp_path / "walk.csv", table(HEADER, drive(1, 30, kind="person")))
    write(tmp_path / "meta_data.csv", "weather\nrain\n")
    assert {*rotr_tf.predict(tmp_path, model)["scene_id"].to_pylist()} == {"route_meta", "day"}
    assert "2 files that hold no tracks, 1 scene without a target" in caplog.text
    assert "meta_data.csv" in caplog.text and "walk.csv: no vehicle" in caplog.text


def test_without_vehicles_the_others_are_the_targets(tmp_path, model):
    path = write(tmp_path / "t.csv", table(HEADER, drive(1, 90, kind="bicycle")))
    assert ends(rotr_tf.predict(path, model)).keys() == {"1"}
    assert rotr_tf.evaluate(path, model).groups["moving"].cases
    with pytest.raises(InputError, match=r"no vehicle .*--targets"):
        rotr_tf.predict(path, model, targets="vehicle")


def test_every_report_says_what_it_scored_and_repaired(tmp_path, model):
    rows = drive(1, 90)
    rows[40] = (1, 4000, "car", 0, 0)
    for folder in ("test", "monday", "validation"):
        write(tmp_path / f"data/{folder}/a.csv", table(HEADER, rows))
    store = prepare(tmp_path / "data", tmp_path / "store").path
    for data in (tmp_path / "data", tmp_path / "data", store):
        rotr_tf.evaluate(data, model, out=tmp_path / "out")
        text = (tmp_path / "out/metrics.md").read_text()
        assert "3 impossible positions" in text and "2 scenes of other splits" in text
        assert f"Scored: {tmp_path / 'data/validation/a.csv'}." in text
        stored = json.loads((tmp_path / "out/metrics.json").read_text())
        assert stored["account"]["counts"]["impossible_rows"] == 3
    with pytest.raises(InputError, match="prepared without --length_unit=ft"):
        rotr_tf.evaluate(store, model, length_unit="ft")


def test_a_store_keeps_what_cleaning_found(tmp_path):
    rows = [(1, 0, "unknown", 100, 50), *drive(1, 40)[1:], (1, 4000, "car", 0, 0)]
    path = write(tmp_path / "t.csv", table(HEADER, rows))
    (stored,), (read,) = open_store(path).read_shard(0), rotr_tf.read_scenes(path)
    assert len(read.tracks.row_classes) and len(read.tracks.dropped_s)
    for name, column in vars(read.tracks).items():
        np.testing.assert_array_equal(getattr(stored.tracks, name), column)


def test_a_callers_clock_and_classes(model):
    time_s = np.arange(90) / 10
    xy = np.column_stack([time_s**2, np.ones(90)])
    zero, own = (Scene("s", Tracks.from_rows(["a"], [0] * 90, t0 + time_s, xy)) for t0 in (0, 1000))
    expected = model.predict(zero, 3.0).xy
    np.testing.assert_allclose(model.predict(own, 1003.0, "vehicle").xy, expected, atol=1e-3)
    forecasts = rotr_tf.predict(own, model, now_s=1003)
    assert {*forecasts["now_s"].to_pylist()} == {1003}
    np.testing.assert_allclose(forecasts["x"].to_pylist(), expected[0, ..., 0], atol=1e-3)
    assert rotr_tf.evaluate(own, model, now_s=1003).groups["moving"].cases == 1
    with pytest.raises(UserError, match=r"lasts from 1000 to 1008\.9 s"):
        model.predict(own, 500.0)
    with pytest.raises(UserError, match="unknown class 'car'"):
        model.predict(own, classes="car")


@pytest.fixture(scope="module")
def traffic(model):
    """Simulated scenes as one table, and its scores."""
    parts = []
    scenes = native.read_scenes(bundled.TRAFFIC / "val/000000.scenes")
    busy = [scene for scene in scenes if catalogue(scene, 0, "").speed_mps > 3]
    for case, scene in enumerate(busy[:5]):
        tracks = scene.tracks
        owner = np.repeat(np.arange(len(tracks)), np.diff(tracks.offsets))
        parts.append([0 * owner + case, owner, tracks.time_s, *tracks.xy.T, tracks.classes[owner]])
    names = ("case_id", "track_id", "time_s", "x", "y", "class")
    columns = dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
    columns["class"] = np.array(["car", "bicycle", "person", "other"])[columns["class"]]
    return columns, rotr_tf.evaluate(columns, model)


@settings(max_examples=4, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32), placeholder=st.sampled_from([0, -1, 9999]))
def test_one_bad_row_in_a_hundred_hardly_changes_the_errors(model, traffic, seed, placeholder):
    sound, before = traffic
    columns, rng = (
        {name: column.copy() for name, column in sound.items()},
        np.random.default_rng(seed),
    )
    count = len(columns["x"]) // 100
    rows = rng.choice(len(columns["x"]), count, replace=False)
    columns["x"][rows[: count // 2]] = columns["y"][rows[: count // 2]] = placeholder
    for row in rows[-(count // 4) :]:
        frame = (sound["case_id"] == sound["case_id"][row]) & (
            sound["time_s"] == sound["time_s"][row]
        )
        frame[row] = False
        if frame.any():
            pair = np.array([row, rng.choice(np.flatnonzero(frame))])
            columns["track_id"][pair] = columns["track_id"][pair[::-1]]

    after = rotr_tf.evaluate(columns, model)
    for metric in ("top1/rmse", "top1/l2_5s", "best5/l2_5s"):
        old, new = (report.groups["moving"].scores["model"][metric] for report in (before, after))
        assert new == pytest.approx(old, rel=0.05)
    assert after.groups["moving"].cases > 0.95 * before.groups["moving"].cases
    assert "impossible_rows" not in before.account.counts
    assert after.account.counts["impossible_rows"] == pytest.approx(count, rel=0.1)
