"""Nothing replaces a file that we did not write, and our own earlier results make way."""

import shutil
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from upath import UPath

import hrnet_maps
import rotr_tf
from drivecore import bad_files, images, storage
from drivecore.errors import InputError
from drivecore.storage.signatures import is_ours
from hrnet_maps.evaluation.reports import Report
from tests import made_up
from tests.hrnet.made_up import painted_road, write_sweep

STORED = Path(__file__).parents[1] / "stored/v1"
PAPER = np.full((20, 30, 3), 255, np.uint8)
PARTIAL = "0123456789abcdef" * 2 + ".partial"


def theirs(path):
    """Writes a sound file of the name's kind, as another program would, and returns its bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".png", ".gif"):
        Image.fromarray(PAPER).save(path)
    elif path.suffix == ".parquet":
        pq.write_table(pa.table({"track_id": [1]}, metadata={"format_version": "1"}), path)
    else:
        path.write_text('{"format_version": 1, "step": 3}' if path.suffix == ".json" else "a.csv\n")
    return path.read_bytes()


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def start_study(experiment):
    def start(out):
        from human_input.common.results import check_folder

        check_folder(out, experiment)

    return start


# Their data does not exist, so a job that got as far as reading it would fail in another way.
JOBS = {
    "metrics.json": lambda out: rotr_tf.evaluate("missing.csv", out=out),
    "metrics.md": lambda out: hrnet_maps.evaluate("missing", out=out),
    "progress.json": lambda out: rotr_tf.train(out, "missing.csv"),
    "bad_files.txt": lambda out: hrnet_maps.train(out, "missing"),
    "checkpoints/step-000000001.npz": lambda out: rotr_tf.train(out, "missing.csv"),
    "predictions.parquet": lambda out: rotr_tf.predict(made_up.street(), out=out),
    "pictures/00_street_1.0s.png": lambda out: rotr_tf.predict(made_up.street(), out=out),
    "tracing.gif": lambda out: hrnet_maps.predict(painted_road()[0], out=out, animate=True),
    "policy.json": start_study("cloning"),
    "weights.png": start_study("irl --data"),
    "simulated_choices.csv": start_study("fleet"),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_is_refused_before_it_starts(tmp_path, name):
    content = theirs(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: was not written by"):
        JOBS[name](tmp_path)
    assert files_in(tmp_path) == [name]
    assert (tmp_path / name).read_bytes() == content


def test_a_picture_of_theirs_stops_a_map_before_any_tracing(tmp_path):
    write_sweep(tmp_path / "in/0.bin", painted_road()[0])
    (tmp_path / "in/poses.txt").write_text("0 0 0 0 0 0 0 1\n")
    theirs(tmp_path / "out/map.png")
    with pytest.raises(InputError, match=r"map\.png: was not written by"):
        hrnet_maps.predict(tmp_path / "in", out=tmp_path / "out", join=True)
    assert files_in(tmp_path / "out") == ["map.png"]


def test_all_that_the_first_release_wrote_is_ours(tmp_path):
    kinds = (".json", ".parquet", ".scenes", ".csv", ".geojson")
    stored = {path for path in STORED.rglob("*") if path.suffix in kinds}
    assert {path.name for path in stored if not is_ours(UPath(path))} == {"expected.json"}
    shutil.copy(STORED / "workdirs/rotr/config.json", tmp_path)
    (tmp_path / "bad_files.txt").write_text("data/7.csv: is cut short\n")
    (tmp_path / "metrics.md").write_text(Report.read(STORED / "data/hrnet/metrics.json").markdown())
    Image.fromarray(PAPER).save(tmp_path / "map.png", compress_level=2)
    Image.new("P", (600, 650)).save(tmp_path / "tracing.gif", loop=0)
    storage.claim(tmp_path, files_in(tmp_path))


def test_a_list_of_theirs_in_our_workdir_is_not_deleted(tmp_path):
    shutil.copy(STORED / "workdirs/rotr/config.json", tmp_path)
    theirs(tmp_path / "bad_files.txt")
    bad_files.write_list(tmp_path, [])
    assert (tmp_path / "bad_files.txt").exists()


@given(st.text(), st.text(min_size=1))
def test_markdown_is_ours_until_it_is_edited(text, edit):
    (path := UPath("memory://notes/a.md")).unlink(missing_ok=True)
    storage.write_text(path, text)
    storage.write_text(path, text)
    path.write_bytes(edit.encode() + path.read_bytes())
    with pytest.raises(InputError, match="has been edited"):
        storage.write_text(path, text)


def test_our_pictures_are_known_by_their_mark(tmp_path):
    for _ in range(2):
        images.save_png(0 * PAPER, tmp_path / "a.png")
        images.save_gif([(0 * PAPER, 10), (PAPER, 10)], tmp_path / "a.gif")
    theirs(tmp_path / "a.png")
    with pytest.raises(InputError, match="was not written by"):
        images.save_png(PAPER, tmp_path / "a.png")


def test_forecasting_again_clears_our_pictures_and_partial_files(tmp_path):
    for name in ("00_old_1.0s.png", "01_old_2.0s.png", "kept_by_a_person.png"):
        images.save_png(PAPER, tmp_path / "pictures" / name)
    for name in (f".predictions.parquet.{PARTIAL}", f"pictures/.02.png.{PARTIAL}", ".my.partial"):
        theirs(tmp_path / name)
    for _ in range(2):
        rotr_tf.predict(made_up.street(), out=tmp_path, pictures=0)
    kept = [".my.partial", "pictures/kept_by_a_person.png", "predictions.parquet"]
    assert files_in(tmp_path) == kept


def test_tracing_again_clears_our_pictures_and_partial_files(tmp_path):
    for name in "ab":
        write_sweep(tmp_path / f"in/{name}.bin", painted_road()[0])
    out = tmp_path / "out"
    images.save_png(PAPER, out / "a.png")
    images.save_gif([(PAPER, 10)], out / "tracing.gif")
    for name in ("b.png", f".c.geojson.{PARTIAL}"):
        theirs(out / name)
    hrnet_maps.predict(tmp_path / "in", out=out, pictures=0)
    assert files_in(out) == ["a.geojson", "b.geojson", "b.png"]


def test_a_file_that_is_still_being_written_is_not_cleared(tmp_path):
    with storage.writing(tmp_path / "a") as file:
        storage.claim(tmp_path)
        file.write(b"whole")
    assert (tmp_path / "a").read_bytes() == b"whole"


class Buckets(MemoryFileSystem):
    """Makes a missing bucket along with a folder's parents, as gcsfs does."""

    protocol = "buckets"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("buckets://"))


@pytest.mark.filterwarnings("ignore:UPath 'buckets'")
def test_a_missing_bucket_is_refused_and_not_made():
    fsspec.register_implementation("buckets", Buckets, clobber=True)
    for job in (JOBS["progress.json"], JOBS["metrics.md"], lambda out: storage.write_text(out, "")):
        with pytest.raises(InputError, match="the bucket misspelt does not exist"):
            job("buckets://misspelt/runs/a")
    assert not Buckets().exists("/misspelt")
    Buckets().mkdir("/there")
    storage.write_text("buckets://there/runs/a", "text")
    assert Buckets().cat("/there/runs/a") == b"text"
