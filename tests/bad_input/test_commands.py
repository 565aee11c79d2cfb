"""Bad files through every command that reads them."""

import dataclasses
import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from drivecore.errors import InputError
from drivecore.formats.tracks import native
from hrnet_maps.datasets import splits
from tests.bad_input import parsers
from tests.commands.manual import run_command
from tests.formats import samples
from tests.formats.samples import write
from tests.hrnet import made_up as roads
from tests.lidar import clouds
from tests.made_up import csv_text, street, until

READERS = {
    "rotr": {"predict": "--out", "evaluate": "--out", "prepare": "--out", "train": "--workdir"}
    | {"ablate": "--workdir"},
    "hrnet": {"predict": "--out", "evaluate": "--out", "correct": "--out", "train": "--workdir"},
}
VERBS = [(command, verb) for command, verbs in READERS.items() for verb in verbs]


def run(command, verb, data, out, *flags):
    """Returns the command's message if it fails."""
    try:
        run_command(command, verb, f"--data={data}", f"{READERS[command][verb]}={out}", *flags)
    except SystemExit as stop:
        return stop.code
    return None


def cut(path):
    return write(path, path.read_bytes()[:-15])


@pytest.mark.parametrize(("command", "verb"), VERBS)
def test_the_wrong_kind_of_input_is_named(tmp_path, command, verb):
    """Guards against silence, or a parser's traceback, on bad input."""
    (empty := tmp_path / "empty").mkdir()
    tracks = [cut(writer(tmp_path / "tracks" / name)) for name, writer in samples.WRITERS.items()]
    sweeps = []
    for number, (name, content) in enumerate(clouds.FILES.items()):
        parsers.labels(folder := tmp_path / f"sweeps/{number}")
        (folder / "a.bin").unlink()
        sweeps.append(
            write(folder / f"a.{name.partition('.')[2]}", content[: len(content) // 2 + 1])
        )
    own, foreign = (tracks, sweeps) if command == "rotr" else (sweeps, tracks)
    examples = samples.tfrecord(tmp_path / "examples.tfrecord", b"\n\x0bscenario/id")
    for data in (empty, foreign[0].parent, foreign[0], examples, *own):
        assert str(data) in run(command, verb, data, tmp_path / "out")
    assert not list(tmp_path.glob("out/[!.]*"))

    message = run(command, verb, own[0].parents[1], tmp_path / "out")
    assert sum(str(path) in message for path in own) == min(len(own), 10)


def test_bad_input_is_refused_before_tensorflow_is_imported(tmp_path):
    write(tmp_path / "a.csv", "name,price\ntea,2\n")
    write(tmp_path / "a.bin", "cut")
    write(tmp_path / "a.geojson", "{}")
    code = """
import sys
from drive_cli import dispatch
for call in sys.argv[1:]:
    sys.argv = call.split()
    try:
        getattr(dispatch, sys.argv[0])()
    except SystemExit as stop:
        print("tensorflow" in sys.modules, stop.code.replace("\\n", ""))
"""
    calls = [f"{command} {verb} --data=. {READERS[command][verb]}=out" for command, verb in VERBS]
    lines = subprocess.check_output([sys.executable, "-c", code, *calls], cwd=tmp_path, text=True)
    refusals = [
        line.split()[0] for line in lines.splitlines() if "a.csv" in line or "a.bin" in line
    ]
    assert refusals == ["False"] * len(calls)


@pytest.mark.parametrize("verb", ["predict", "evaluate", "prepare"])
def test_rotr_does_the_good_files_and_names_the_bad(tmp_path, verb):
    write(tmp_path / "in/b.csv", csv_text(street(cars=2)))
    bad = [cut(samples.commonroad(tmp_path / "in/a.xml")), write(tmp_path / "in/c.csv", "")]
    flags = {"predict": ["--pictures=0"], "evaluate": ["--now_s=3"], "prepare": []}[verb]
    message = run("rotr", verb, tmp_path / "in", tmp_path / "out", *flags)
    assert [line.split(":")[0].strip() for line in message.splitlines()[1:]] == list(map(str, bad))
    result = {"predict": "predictions.parquet", "evaluate": "metrics.json", "prepare": "shard-*"}
    assert len(list((tmp_path / "out").glob(result[verb]))) == 1


def test_hrnet_does_the_good_files_and_names_the_bad(tmp_path):
    for folder in ("bad", "good"):
        roads.write_sweep(tmp_path / f"in/{folder}/0.bin", *roads.painted_road())
        write(tmp_path / f"in/{folder}/poses.txt", "0 0 0 0 0 0 0 1\n")
    labels, poses = cut(tmp_path / "in/bad/0.geojson"), write(tmp_path / "in/bad/poses.txt", "nan")

    assert str(labels) in run("hrnet", "evaluate", tmp_path / "in", tmp_path / "scores")
    scores = json.loads((tmp_path / "scores/metrics.json").read_text())["scores"]
    assert scores["model"]["frames"] == 1
    flags = "--join", "--pictures=0"
    assert str(poses) in run("hrnet", "predict", tmp_path / "in", tmp_path / "out", *flags)
    written = {path.relative_to(tmp_path / "out") for path in tmp_path.glob("out/**/*.geojson")}
    assert {path.as_posix() for path in written} == {"good/0.geojson", "map_2.geojson"}


def test_hrnet_trains_without_a_bad_file_in_a_hundred_and_lists_it(tmp_path):
    for number in range(100):
        parsers.labels(tmp_path / f"in/{number}")
    bad = cut(tmp_path / "in/7/a.geojson")
    (line,) = splits.open_splits(roads.tiny(), tmp_path / "in").record.bad_files
    assert line.startswith(f"{bad}: is not whole JSON")
    cut(tmp_path / "in/8/a.bin")
    with pytest.raises(
        InputError, match=r"2 of 100 files .* over 1%:\n.*7.a\.geojson.*\n.*8.a\.bin"
    ):
        splits.open_splits(roads.tiny(), tmp_path / "in")


def test_ids_never_steer_where_we_write(tmp_path):
    ids = ["../../escaped", str(tmp_path / "absolute"), "$\\bad{$" + "x" * 300]
    scenes = [dataclasses.replace(until(street(cars=1), 1.0), scene_id=name) for name in ids]
    native.write_scenes(data := tmp_path / "a.scenes", scenes)
    assert run("rotr", "predict", data, out := tmp_path / "deep/down/out") is None
    written = {path for path in tmp_path.rglob("*") if path.is_file()} - {data}
    assert sorted(path.parent for path in written) == [out, *[out / "pictures"] * 3]
    assert set(pq.read_table(out / "predictions.parquet")["scene_id"].to_pylist()) == set(ids)


def test_a_file_that_ends_before_its_present_serves_only_earlier_times(tmp_path):
    path = samples.argoverse1(tmp_path / "1.csv", frames=12)
    assert f"{path}: is cut short" in run("rotr", "predict", path, tmp_path / "out")
    assert run("rotr", "predict", path, tmp_path / "out", "--now_s=1", "--pictures=0") is None


def test_a_stray_timestamp_and_a_wild_position_cost_no_time(tmp_path):
    text = csv_text(street(cars=2)) + "stray,30000000000,car,0,0\ncar0,10100,car,9e7,0\n"
    path = write(tmp_path / "a.csv", text)
    assert run("rotr", "evaluate", path, tmp_path / "out") is None
    assert run("rotr", "predict", path, tmp_path / "out", "--every_s=5", "--pictures=0") is None
    now_s = set(pq.read_table(tmp_path / "out/predictions.parquet")["now_s"].to_pylist())
    assert now_s == {5, 10, 30_000_000}
