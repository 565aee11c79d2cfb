import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore.errors import InputError
from drivecore.formats.sources import find_sources
from drivecore.formats.tracks import native
from drivecore.scene import Scene, Tracks
from rotr_tf.config import DataConfig, InputConfig
from rotr_tf.datasets import moments, splits, store, timing
from rotr_tf.datasets.overlap import overlap_groups
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.inputs.table import tabulate
from tests.made_up import TIME_S, csv_text, moved, straight, street, tiny, tracks_of


def store_of(folder, scenes):
    native.write_scenes(folder / "data.scenes", scenes)
    return store.open_store(folder / "data.scenes")


def ids(subset):
    return {scene.scene_id for shard in subset.shards for scene in subset.read(shard)}


def test_the_store_is_small_and_holds_no_raster(tmp_path):
    """Guards against a cache that outgrows its dataset."""
    prepared = store_of(tmp_path, [street(seed) for seed in range(20)])
    size = sum(path.stat().st_size for path in prepared.path.iterdir())
    for side in (32, 512):
        stream = ExampleStream(
            splits.whole(prepared, "train"), tiny("raster", rows=side, columns=side)
        )
        assert stream.batch(0)["raster"].shape[2] == side
        assert sum(path.stat().st_size for path in prepared.path.iterdir()) == size
        assert size / len(stream) < 100


def test_the_cache_is_shared_and_notices_a_changed_source(tmp_path):
    source = tmp_path / "tracks.csv"
    source.write_text(csv_text(street(0)))
    first = store.open_store(tmp_path)
    written = (first.path / store.MANIFEST).stat().st_mtime_ns
    assert store.open_store(tmp_path) == first
    assert (first.path / store.MANIFEST).stat().st_mtime_ns == written
    source.write_text(csv_text(street(1)))
    assert store.open_store(tmp_path).entries[0].digest != first.entries[0].digest


def test_prepare_keeps_to_its_own_folder_and_version(tmp_path, streets):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        store.prepare(streets, tmp_path)
    prepared = store.prepare(streets, tmp_path / "store")
    assert store.open_store(prepared.path) == prepared
    (tmp_path / "other.csv").write_text(csv_text(street()))
    with pytest.raises(InputError, match="other data"):
        store.prepare(tmp_path / "other.csv", prepared.path)
    (prepared.path / store.MANIFEST).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        store.open_store(prepared.path)


def test_two_drives_over_one_road_stay_on_one_side(tmp_path):
    """Guards against training and validation that share a road."""
    # Some roads lie on the edge of a block, so that their two drives fall into different ones.
    drives = [
        moved(street(2 * road + drive, place="city"), [490.0 * road + 40 * drive, 0])
        for road in range(20)
        for drive in range(2)
    ]
    for share in (0.1, 0.2, 0.4):
        train, val = splits.split(store_of(tmp_path, drives), None, share)
        roads = [{int(name[6:]) // 2 for name in ids(subset)} for subset in (train, val)]
        assert all(roads)
        assert not roads[0] & roads[1]


def test_a_lone_recording_splits_into_times_that_share_no_track(tmp_path):
    """Guards against training and validation that share a road."""
    time_s = np.concatenate([TIME_S + 3 * track for track in range(40)])
    xy = np.tile(straight([0, 0], [5, 0]), (40, 1))
    tracks = Tracks.from_rows(list(map(str, range(40))), np.repeat(range(40), 101), time_s, xy)
    train, val = splits.split(store_of(tmp_path, [Scene("s", tracks)]), None, 0.15)
    assert (train.tracks.sum(), val.tracks.sum()) == (31, 6)
    assert tracks.end_s[train.tracks].max() < tracks.start_s[val.tracks].min()


def test_tracks_that_the_end_cuts_short_do_not_make_up_a_share_of_the_duration(tmp_path):
    spans = [(10 * n, 10 * n + 9) for n in range(8)] + [(80 + n / 10, 81) for n in range(4)]
    track, time_s = np.repeat(np.arange(12), 10), np.linspace(*np.transpose(spans), 10).T.ravel()
    xy = np.stack([9 * (time_s % 10), 5.0 * track], axis=1)
    tracks = Tracks.from_rows([f"{n:02d}" for n in range(12)], track, time_s, xy)
    train, val = splits.split(store_of(tmp_path, [Scene("s", tracks)]), None, 0.2, by_duration=True)
    assert val.tracks.tolist() == (~train.tracks).tolist() == [False] * 6 + [True] * 6


def test_a_short_lone_recording_splits_by_track(tmp_path):
    train, val = splits.split(store_of(tmp_path, [street()]), None, 0.15)
    assert (train.tracks ^ val.tracks).all()
    assert val.tracks.sum() == 1


def test_the_publishers_splits_are_respected(tmp_path):
    for seed, name in enumerate(["train", "val", "test"]):
        native.write_scenes(tmp_path / name / "a.scenes", [street(seed)])
    train, val = splits.split(store.open_store(tmp_path), None, 0.15)
    assert (ids(train), ids(val)) == ({"street0"}, {"street1"})


def test_history_and_horizon_shrink_to_the_dataset(tmp_path):
    time_s = np.linspace(0, 4.89, 50)
    tracks = tracks_of({"a": straight([0, 0], [5, 0], time_s)}, time_s, marked=[True])
    entries = store_of(tmp_path, [Scene("s", tracks, present_s=1.9)]).entries
    fitted = timing.fit_horizon(timing.fit_history(InputConfig(), entries), entries)
    assert (fitted.history_s, fitted.horizon_s) == (1.9, 3.0)


def test_every_track_is_an_example_and_parked_cars_are_capped():
    paths = {f"parked{n}": straight([n, 9], [0, 0]) for n in range(20)}
    paths |= {f"moving{n}": straight([0, n], [5, 0]) for n in range(4)}
    tracks = tabulate([Scene("s", tracks_of(paths))]).tracks
    track, now_s = moments.training_moments(tracks, np.ones(24, bool), InputConfig(), DataConfig())
    assert set(track[track < 4]) == {0, 1, 2, 3}
    assert 0.1 < np.mean(track >= 4) <= 0.15
    assert now_s.max() <= 9.0 + 1e-9


def present(times_s, now_s):
    """Returns which of these tracks, given by their timestamps, are there."""
    track = np.repeat(range(len(times_s)), list(map(len, times_s)))
    xy = np.zeros((len(track), 2))
    tracks = Tracks.from_rows(
        list("abcdefghij")[: len(times_s)], track, np.concatenate(times_s), xy
    )
    return moments.present_at(tabulate([Scene("s", tracks)]).tracks, 0, now_s).tolist()


def test_a_track_is_present_only_while_it_is_observed():
    times_s = [TIME_S, TIME_S[:30], TIME_S[31:], TIME_S[:28], TIME_S[30:]]
    assert present(times_s, 3.0) == [0, 4]
    assert present(times_s, 2.95) == [0, 1]
    assert present([TIME_S[:21]], 3.0) == []


@given(st.floats(2, 8), st.integers(0, 99))
def test_tracks_on_clocks_of_their_own_are_all_present(now_s, seed):
    jitter_s = np.random.default_rng(seed).integers(0, 3, (8, len(TIME_S))) / 1000
    for times_s in (
        list(TIME_S + jitter_s),
        [TIME_S] * 4 + [TIME_S + 0.03] * 3,
        [TIME_S] * 2 + [TIME_S[::2]] * 5,
        [TIME_S[start::10] for start in range(10)],
    ):
        assert len(present(times_s, now_s)) == len(times_s)


def test_a_large_file_is_not_spent_on_validation(tmp_path):
    for seed in range(4):
        scenes = [street(seed, cars=50), moved(street(9, cars=2), 900.0)]
        assert ids(splits.split(store_of(tmp_path, scenes), None, 0.15)[1]) == {"street9"}


def test_overlapping_snippets_are_grouped_whatever_their_origin(drive_data):
    """Guards against training and validation that share a road."""
    paths = sorted((drive_data / "commonroad/2018b").glob("USA_US101*"))
    labels = overlap_groups(scene for path in paths for scene in find_sources(path)[0].read())
    group = dict(zip((int(path.name.split("_")[1][6:]) for path in paths), labels, strict=True))
    for snippets in [(12, 17), (4, 18, 27), (5, 6, 7, 9, 15, 19, 20, 28)]:
        assert len({group[snippet] for snippet in snippets}) == 1
    assert len(set(labels)) >= 3


def test_windows_of_one_track_stay_on_one_side(tmp_path):
    """Guards against training and validation that share a road."""
    time_s, scenes = np.arange(400) * 0.1, []
    for drive in range(6):
        path = np.cumsum(np.random.default_rng(drive).uniform(0.2, 0.6, (400, 2)), axis=0)
        for start in (0, 100):
            tracks = tracks_of({"a": path[start : start + 300] - path[start]}, time_s[:300])
            scenes.append(Scene(f"{drive}-{start}", tracks))
    train, val = splits.split(store_of(tmp_path, scenes), None, 0.25)
    drives = [{name[0] for name in ids(subset)} for subset in (train, val)]
    assert (len(drives[1]), drives[0] & drives[1]) == (2, set())


def test_a_store_beside_the_data_is_not_data_and_a_lost_shard_is_made_again(tmp_path):
    (tmp_path / "tracks.csv").write_text(csv_text(street()))
    store.prepare(tmp_path, tmp_path / "store")
    next(store.open_store(tmp_path).path.glob("shard-*")).unlink()
    assert len(store.open_store(tmp_path).read_shard(0)) == 1


def test_batches_depend_on_seed_and_step_alone_and_cover_every_example(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SHARD_POINTS", 500)
    subset = splits.whole(store_of(tmp_path, [street(seed) for seed in range(5)]), "train")
    plain = {"mirror": 0, "cut_history": 0, "open_shards": 2, "batch_size": 1}
    stream = ExampleStream(subset, tiny(**plain))
    assert len(subset.shards) == 5
    seen = {stream.batch(step)["future"].tobytes() for step in range(len(stream))}
    assert len(seen) == len(stream)

    config = tiny(open_shards=2)
    forward, backward = ExampleStream(subset, config), ExampleStream(subset, config)
    batches = [forward.batch(step) for step in range(100)]
    for step in (99, 40, 0):
        for name, rows in backward.batch(step, slice(4, 8)).items():
            np.testing.assert_array_equal(rows, batches[step][name][4:])
    reseeded = dataclasses.replace(config, train=dataclasses.replace(config.train, seed=1))
    assert (ExampleStream(subset, reseeded).batch(0)["future"] != batches[0]["future"]).any()


def test_a_chain_of_overlapping_windows_shares_no_track_across_the_split(tmp_path):
    steps = np.random.default_rng(0).uniform(0.5, 1.5, (1200, 2))
    path, time_s = np.cumsum(steps, axis=0) / 3 + steps / 2, np.arange(300) / 10
    windows = [
        Scene(str(start), tracks_of({"a": path[start:][:300] - path[start]}, time_s))
        for start in range(0, 901, 150)
    ]
    train, val = splits.split(store_of(tmp_path, windows), None, 0.1)
    starts = [[int(scene.scene_id) for scene in part.scenes()] for part in (train, val)]
    assert starts == [[0, 150, 300, 450, 600], [900]]
