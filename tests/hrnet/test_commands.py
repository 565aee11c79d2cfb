"""The commands, run as users run them but in this process, to spare TensorFlow's start-up."""

import dataclasses
import functools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from drivecore.formats.lidar.geojson import read_boundaries
from drivecore.training.workdir import Workdir
from tests.commands.manual import run_command
from tests.hrnet.made_up import TINY_FLAGS, painted_road, write_sweep

pytestmark = pytest.mark.usefixtures("two_cpus")


@pytest.fixture
def hrnet():
    return functools.partial(run_command, "hrnet")


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("verb", ["train", "predict", "evaluate"])
def test_help_needs_no_heavy_import(verb):
    script = Path(__file__).parents[2] / "experiments" / f"hrnet_{verb}.py"
    command = [sys.executable, "-X", "importtime", script, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"usage: hrnet {verb}" in result.stdout
    assert "tensorflow" not in result.stderr
    assert "numba" not in result.stderr


def test_predict_without_data_animates_a_simulated_sweep(hrnet, tmp_path):
    hrnet("predict", f"--out={tmp_path}")
    assert names_in(tmp_path) == ["simulated.geojson", "simulated.png", "tracing.gif"]
    assert len(read_boundaries(tmp_path / "simulated.geojson")) >= 3


def test_predict_does_the_good_files_and_names_the_bad(hrnet, tmp_path):
    """Guards against a crash on empty input."""
    sweep, _ = painted_road()
    write_sweep(tmp_path / "in/good.bin", sweep)
    write_sweep(tmp_path / "in/unpainted.bin", painted_road([])[0])
    write_sweep(tmp_path / "in/far.bin", dataclasses.replace(sweep, xyz=sweep.xyz - (300, 0, 0)))
    write_sweep(tmp_path / "in/flat.bin", dataclasses.replace(sweep, intensity=sweep.xyz[:, 0] * 0))
    with pytest.raises(
        SystemExit, match=r"far.bin: has no point in view.*\n.*flat.bin: .*intensity"
    ):
        hrnet("predict", f"--data={tmp_path}/in", f"--out={tmp_path}/out", "--pictures=1")
    assert names_in(tmp_path / "out") == ["good.geojson", "good.png", "unpainted.geojson"]
    assert read_boundaries(tmp_path / "out/unpainted.geojson") == []
    features = json.loads((tmp_path / "out/good.geojson").read_text())["features"]
    starts = [feature["geometry"]["coordinates"][0] for feature in features]
    np.testing.assert_allclose(starts, [[0, 1.8], [0, -1.7]], atol=0.1)


@pytest.mark.parametrize("name", ["a.geojson", "a.png"])
def test_predict_never_replaces_a_persons_work(hrnet, tmp_path, name):
    write_sweep(tmp_path / "a.bin", painted_road()[0])
    (tmp_path / name).write_text("mine")
    with pytest.raises(SystemExit, match=f"{name}: .*write elsewhere"):
        hrnet("predict", f"--data={tmp_path}", f"--out={tmp_path}")
    assert (tmp_path / name).read_text() == "mine"


def test_predict_joins_a_drive_into_a_map_on_the_earth(hrnet, tmp_path):
    for index in range(2):
        write_sweep(tmp_path / f"in/{index}.bin", painted_road(seed=index)[0])
    (tmp_path / "poses.txt").write_text("0 500000 0 0 0 0 0 1\n1 500006 0 0 0 0 0 1\n")
    flags = f"--poses={tmp_path}/poses.txt", "--crs=EPSG:32632", "--pictures=0", "--animate"
    hrnet("predict", f"--data={tmp_path}/in", f"--out={tmp_path}/out", *flags)
    assert {"map.png", "sequence.gif", "tracing.gif"} < set(names_in(tmp_path / "out"))
    lines = read_boundaries(tmp_path / "out/map.geojson", "wgs84")
    ends_m = sorted((line[-1] - (9, 0)).tolist() for line in lines) * np.array([111_364, 110_618])
    np.testing.assert_allclose(ends_m[np.argsort(ends_m[:, 1])], [[54, -1.7], [54, 1.8]], atol=1)


def test_train_resume_and_evaluate_on_labelled_files(hrnet, tmp_path, capsys):
    for index, place in enumerate(["north", "north", "south"]):
        write_sweep(tmp_path / f"data/{place}/{index}.bin", *painted_road(seed=index))
    train = "train", f"--data={tmp_path}/data", *TINY_FLAGS
    hrnet(*train, f"--workdir={tmp_path}/whole", "--steps=2")
    assert "3 labelled sweeps in 2 folders" in capsys.readouterr().out
    events = EventAccumulator(str(tmp_path / "whole/tensorboard")).Reload().Tags()["tensors"]
    assert {"attention/0", "boundaries/0", "train/polyline", "val/right_count"} <= set(events)

    for steps in (1, 2):
        hrnet(*train, f"--workdir={tmp_path}/parts", f"--steps={steps}")
    assert json.loads((tmp_path / "parts/progress.json").read_text())["resumed_from"] == 1
    whole, parts = (Workdir(tmp_path / run).load_checkpoint()[1] for run in ("whole", "parts"))
    for name in (name for name in whole if not name.startswith("best")):
        np.testing.assert_array_equal(whole[name], parts[name], name)

    hrnet("evaluate", f"--data={tmp_path}/data", f"--model={tmp_path}/whole")
    assert "of these sweeps were in the training set" in capsys.readouterr().out
    scores = json.loads((tmp_path / "whole/metrics.json").read_text())["scores"]
    assert (scores["model"]["true"], len(scores)) == (6, 5)  # An untrained model is scored.

    write_sweep(tmp_path / "data/south/2.bin", *painted_road([3.0]))
    with pytest.raises(SystemExit, match="the data has changed"):
        hrnet(*train, f"--workdir={tmp_path}/whole", "--steps=3")


def test_a_baseline_trained_alone_is_scored_beside_the_model(hrnet, tmp_path):
    hrnet("train", f"--workdir={tmp_path}", "--steps=1", "--set=baseline_only=true", *TINY_FLAGS)
    with pytest.raises(SystemExit, match="only the baseline"):
        hrnet("predict", f"--model={tmp_path}", f"--out={tmp_path}/out")
    hrnet("evaluate", f"--baseline={tmp_path}", "--sweeps=3", f"--out={tmp_path}")
    scores = json.loads((tmp_path / "metrics.json").read_text())["scores"]
    assert scores["model"]["recall"]["20"] > 0.5 > scores["baseline 0.5"]["recall"]["20"]
