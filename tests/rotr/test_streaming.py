import dataclasses

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rotr_tf
from drivecore.accounts import Account
from drivecore.errors import UserError
from drivecore.roadmap import Light
from drivecore.track_window import TrackWindow
from tests.formats import samples
from tests.made_up import street

EVERYONE = ("vehicle", "cyclist", "pedestrian", "other")


@pytest.fixture(scope="module")
def predictor():
    return rotr_tf.load()


def messy_recording(seed, frames=130):
    """Noisy tracks with missed frames, placeholders, a jump, repeats and wavering labels."""
    rng, rows = np.random.default_rng(seed), []
    for track in range(5):
        first = rng.integers(0, 40) * (track > 0)
        for frame in range(first, frames - rng.integers(0, 30) * (track > 0)):
            x = -40 + 9 * track + 0.6 * frame + 60 * (track == 1 and frame > 90)
            xy = np.array([x, 3.5 * (track % 2) + 1]) + rng.normal(0, 0.05 * track, 2)
            # Track 2 is taken for a bicycle for longer than a stream keeps its rows.
            usual = "bicycle" if track == 2 and frame < first + 55 else "car"
            label = rng.choice([usual, "unknown", "pedestrian"], p=[0.8, 0.1, 0.1])
            xy = (9999.0, 9999.0) if rng.random() < 0.02 else xy
            row = (f"t{track}", frame / 10, label, *xy, rng.uniform(4, 5), 2.0)
            rows += [row] * rng.choice(3, p=[0.04, 0.94, 0.02])
    names = ["track_id", "time_s", "agent_type", "x", "y", "length", "width"]
    return pd.DataFrame(rows, columns=names)


@pytest.mark.parametrize(("seed", "origin_s"), [(0, 0.0), (216, 1e4)])
def test_a_stream_gives_the_forecasts_of_the_whole_recording(predictor, seed, origin_s):
    table, site = messy_recording(seed), street()
    (scene,) = rotr_tf.read_scenes(table)
    scene = dataclasses.replace(scene, road_map=site.road_map, signals=site.signals)
    stream, start_s = predictor.stream(site.road_map, targets=EVERYONE), table.time_s.min()
    frames = list(table.groupby("time_s"))
    batch = predictor.predict_times(scene, [t - start_s for t, _ in frames], EVERYONE)
    for (time_s, frame), expected in zip(frames, batch, strict=True):
        found = stream.update(origin_s + time_s, frame, site.signals.at(time_s - start_s + 1e-9))
        assert found.track_ids.tolist() == expected.track_ids.tolist()
        assert (found.now_s == origin_s + time_s).all()
        for name in ("xy", "probability", "covariance"):
            ours, theirs = getattr(found, name), getattr(expected, name)
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4, err_msg=name)
    assert stream.account.counts["impossible_rows"] >= len(scene.tracks.dropped_s) > 0


def test_a_window_does_not_grow_with_time_or_with_the_ids_that_it_has_met():
    window, held = TrackWindow(3.0), []
    for frame in range(500):
        ids = np.array(["stays", f"passes{frame // 10}"])
        values = {"xy": np.array([[frame, 1.0], [frame % 10, 5.0]]), "classes": np.zeros(2)}
        window.add(frame / 4, ids, values, Account())
        held.append((len(window), sum(map(len, window._pieces.values()))))
    assert np.max(held[400:], axis=0).tolist() == np.max(held[100:200], axis=0).tolist()


def test_a_frame_may_come_in_any_form_or_be_empty(predictor):
    def run(form):
        stream = predictor.stream(horizon_s=2, step_s=0.5)
        assert stream.update(-1, form([])).xy.shape == (0, 6, 4, 2)
        for step in range(10):
            stream.update(step / 10, form([{"track_id": 7, "x": 100.0 + step, "y": 5.0}]))
        late = stream.update(1.0, form([]))
        assert not len(stream.update(1.5, form([]))) + len(stream.update(99, form([])))
        return late

    forms = (list, pd.DataFrame, pa.Table.from_pylist, lambda r: pd.DataFrame(r).to_dict("list"))
    first, *others = map(run, forms)
    assert first.track_ids.tolist() == ["7"]
    np.testing.assert_allclose(first.xy[0, 0, -1], [130, 5], atol=3)
    assert all(np.array_equal(first.xy, other.xy) for other in others)


def test_columns_are_read_as_a_tables_are(predictor):
    stream = predictor.stream(id_column="tag", x_column="east", y_column="north", length_unit="ft")
    forecasts = stream.update(0, {"tag": ["a"], "east": [1000], "north": [0], "class": ["person"]})
    np.testing.assert_allclose(forecasts.xy[0, 0, 0], [304.8, 0], atol=2)


def test_a_map_file_is_placed_under_the_first_frame(predictor, tmp_path):
    samples.argoverse2(tmp_path)
    stream = predictor.stream(next(tmp_path.rglob("*.json")))
    stream.update(0, [{"id": 1, "x": 3.0, "y": 1.0}])
    assert len(stream.road_map) == len(rotr_tf.read_scenes(tmp_path)[0].road_map) > 0


@pytest.mark.parametrize(
    ("update", "message"),
    [
        ((0.0, []), "not later than the frame before"),
        ((np.nan, []), "not later than the frame before"),
        ((1.0, [{"track_id": 1, "x": 0}]), "observations: has no column y"),
        ((1.0, [(1, 0, 0)]), "no dictionary"),
        ((1.0, "a.csv"), "not a table"),
        ((1.0, [], {99: Light.YIELD}), "needs a shape of the map"),
    ],
)
def test_a_bad_frame_is_explained_and_the_stream_goes_on(predictor, update, message):
    stream = predictor.stream()
    stream.update(0.0, [{"track_id": 1, "x": 5, "y": 0}])
    with pytest.raises(UserError, match=message):
        stream.update(*update)
    assert len(stream.update(0.1, [{"track_id": 1, "x": 6, "y": 0}])) == 1


def test_milliseconds_are_refused(predictor):
    stream = predictor.stream()
    with pytest.raises(UserError, match="another unit"):
        for step in range(5):
            stream.update(100 * step, [{"track_id": 1, "x": 5 + step, "y": 0}])
