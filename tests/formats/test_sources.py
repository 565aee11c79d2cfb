import os
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from drivecore.errors import InputError
from drivecore.formats.common.guards import MAX_DOCUMENT_BYTES
from drivecore.formats.sources import find_sources
from drivecore.formats.tracks import native
from tests.formats import samples
from tests.formats.samples import PLAIN, WRITERS, read, read_one, refusal, write


def test_splits_come_from_folders_below_the_path(tmp_path):
    for name in ["val/data/2", "train/data/1", "test_obs/data/3", "train_station/4"]:
        samples.argoverse1(tmp_path / f"{name}.csv")
    found = [(source.path.stem, source.split) for source in find_sources(tmp_path)]
    assert found == [("3", "test"), ("1", "train"), ("4", ""), ("2", "val")]
    assert [source.split for source in find_sources(tmp_path / "val")] == [""]


def test_only_colliding_stems_get_their_folder(tmp_path):
    for name in ["a/day.csv", "a/night.csv", "b/day.csv", "c/dawn.csv", "c/dawn.tsv"]:
        write(tmp_path / name, PLAIN)
    ids = [scene.scene_id for scene in read(tmp_path)]
    assert ids == ["a/day", "night", "b/day", "c/dawn.csv", "c/dawn.tsv"]


def test_what_lies_beside_the_data_is_passed_over(tmp_path):
    path = samples.argoverse2(tmp_path / "abc")
    for name in [
        *("LICENSE", "terms.txt", "README.md", "metrics.json", "out/0.png", "meta_data.csv"),
        *("out/predictions.parquet", "._1.csv", "~$1.csv", ".git/1.csv", "__MACOSX/1.csv"),
        *("run/cache/0.scenes", "maps/a.osm"),
    ]:
        write(tmp_path / name, "no tracks")
    write(tmp_path / "run/progress.json", '{"format_version": 1, "step": 2}')
    write(tmp_path / "town.net.xml", '<?xml version="1.0"?><net version="1"/>')
    pq.write_table(pa.table({"notes": [1]}), tmp_path / "index.parquet")
    (tmp_path / "abc/loop").symlink_to(tmp_path)
    (source,) = find_sources(tmp_path)
    assert source.files == (path, tmp_path / "abc/log_map_archive_abc.json")
    assert pickle.loads(pickle.dumps(source)) == source


def test_paths_without_recordings_are_named(tmp_path):
    assert "holds no recordings" in refusal(tmp_path).cause
    assert "no such file" in refusal(tmp_path / "typo").cause
    sweep = write(tmp_path / "000000.bin", bytes(64))
    assert (refusal(tmp_path).path, refusal(sweep).path) == (str(tmp_path), str(sweep))


def test_a_bad_file_does_not_stop_the_search(tmp_path):
    write(tmp_path / "a.csv", "name,price\ntea,2\n")
    write(tmp_path / "b.csv", PLAIN)
    (tmp_path / "c.xml").symlink_to(tmp_path / "gone")
    bad, good, dangling = find_sources(tmp_path)
    assert [scene.scene_id for scene in good.read()] == ["b"]
    for source in (bad, dangling):
        with pytest.raises(InputError, match=source.path.name):
            list(source.read())


def test_an_oversized_file_is_refused_unread(tmp_path):
    path = samples.commonroad(tmp_path / "s.xml")
    os.truncate(path, MAX_DOCUMENT_BYTES + 1)
    assert "over the limit of 100 MB" in refusal(path).cause


def test_native_files_are_sources(tmp_path):
    scene = read_one(samples.commonroad(tmp_path / "town.xml"))
    native.write_scenes(tmp_path / "store/0.scenes", [scene])
    again = read_one(tmp_path / "store")
    assert again.scene_id == "town"
    np.testing.assert_array_equal(again.road_map.xy, scene.road_map.xy)


@pytest.mark.parametrize("kind", WRITERS)
def test_empty_cut_and_foreign_content_is_refused_by_name(tmp_path, kind):
    path = WRITERS[kind](tmp_path)
    whole = path.read_bytes()
    for content in [b"", whole[:20], whole[:-15], b"\x89PNG\r\n\x1a\n" + bytes(range(256))]:
        assert refusal(write(path, content)).path == str(path)
