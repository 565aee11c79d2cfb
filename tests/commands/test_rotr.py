"""The commands, run as users run them but in this process, to spare TensorFlow's start-up."""

import functools
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from upath import UPath

from drive_cli import dispatch
from drivecore.formats.tracks import native
from tests.commands.manual import run_command
from tests.made_up import TINY, csv_text, street, until

SMALL = [f"--set={key}={value}" for key, value in TINY["compact"].items() if key != "steps"]


rotr = functools.partial(run_command, "rotr")


def rows_of(folder):
    return pq.read_table(folder / "predictions.parquet").to_pylist()


@pytest.mark.parametrize("verb", dispatch._ROTR_VERBS)
def test_help_needs_no_heavy_import(verb):
    script = Path(__file__).parents[2] / "experiments" / f"rotr_{verb}.py"
    command = [sys.executable, "-X", "importtime", script, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"usage: rotr {verb}" in result.stdout
    assert "tensorflow" not in result.stderr
    assert "numba" not in result.stderr


def test_prepare_train_evaluate_predict(tmp_path, streets, capsys):
    rotr("prepare", f"--data={streets}", f"--out={tmp_path}/store")
    rotr("train", f"--data={tmp_path}/store", f"--workdir={tmp_path}/run", "--steps=1", *SMALL)
    assert "8 scenes, 1.3 min at 10 Hz; tracks: 48 vehicle" in capsys.readouterr().out
    rotr("evaluate", f"--data={streets}", f"--model={tmp_path}/run", "--now_s=3")
    assert "constant velocity" in capsys.readouterr().out
    assert (
        json.loads((tmp_path / "run/metrics.json").read_text())["groups"]["moving"]["cases"] == 48
    )

    arguments = f"--data={streets}", f"--model={tmp_path}/run", f"--out={tmp_path}/out"
    rotr("predict", *arguments, "--now_s=2.5,3.55,99", "--pictures=1")
    assert "99 s is no moment of street0" in capsys.readouterr().out
    rows = rows_of(tmp_path / "out")
    assert len(rows) == 8 * 6 * 2
    assert list(rows[0]) == [
        *("scene_id", "track_id", "now_s", "mode", "probability"),
        *("t_s", "x", "y", "sigma_x", "sigma_y", "rho"),
    ]
    assert ({row["now_s"] for row in rows}, rows[0]["t_s"]) == ({2.5, 3.55}, [1, 2, 3, 4, 5])
    assert len(list((tmp_path / "out/pictures").iterdir())) == 1


def test_every_scene_is_forecast_without_futures_maps_or_full_batches(tmp_path):
    """Guards against scenes missing from the output."""
    for seed in range(6):
        native.write_scenes(tmp_path / f"{seed}.scenes", [until(street(seed, cars=1), 2.0)])
    (tmp_path / "no map.csv").write_text(csv_text(until(street(6, cars=1), 2.0)))
    for _ in range(2):  # The second time, its own output lies beside the data.
        rotr("predict", f"--data={tmp_path}", f"--out={tmp_path}", "--pictures=1")
    rows = rows_of(tmp_path)
    assert len(rows) == 7 * 6
    assert len({row["scene_id"] for row in rows}) == 7
    assert sum(row["probability"] for row in rows) == pytest.approx(7)


def test_the_bundled_model_follows_a_steady_car_and_can_be_fine_tuned(tmp_path, streets):
    lines = [f"7,{ms},car,{1000 + ms * 0.012},-50" for ms in range(0, 3001, 100)]
    (tmp_path / "a.csv").write_text("\n".join(["track_id,timestamp_ms,agent_type,x,y", *lines]))
    rotr("predict", f"--data={tmp_path}/a.csv", f"--out={tmp_path}", "--pictures=0")
    top = rows_of(tmp_path)[0]
    assert np.hypot(top["x"][1] - 1060, top["y"][1] + 50) < 1.5

    tuning = "--init_from=bundled", "--horizon_s=8", "--steps=1", "--set=batch_size=4"
    rotr("train", f"--data={streets}", f"--workdir={tmp_path}/run", *tuning)
    rotr("predict", f"--data={tmp_path}/a.csv", f"--out={tmp_path}", f"--model={tmp_path}/run")
    tuned = rows_of(tmp_path)[0]
    assert len(tuned["t_s"]) == 8
    np.testing.assert_allclose(tuned["x"][:5], top["x"], atol=0.5)


def test_a_bad_file_is_named_and_the_good_ones_are_done(tmp_path, streets):
    """Guards against silence, or a parser's traceback, on bad input."""
    (tmp_path / "good.csv").write_text(csv_text(street()))
    (tmp_path / "cut.scenes").write_bytes(streets.read_bytes()[:500])
    with pytest.raises(SystemExit, match=r"cut\.scenes: is not a whole"):
        rotr("predict", f"--data={tmp_path}", f"--out={tmp_path}/out", "--pictures=0")
    assert {row["scene_id"] for row in rows_of(tmp_path / "out")} == {"good"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "--data={0}/empty", "--out={0}/out"], "empty: holds no recordings"),
        (["predict", "--data={0}/a.csv", "--out={0}/out", "--now_s=50"], "no vehicle is present"),
        (["predict", "--data={0}/a.csv", "--out={0}/out", "--model={0}"], "is not a workdir"),
        (["predict", "--data={0}/a.csv", "--out={0}/out", "--now_s=soon"], "now_s"),
        (["evaluate", "--data={0}/a.csv", "--out={0}/out", "--now_s=9"], "nothing can be scored"),
        (["train", "--data={0}/empty", "--workdir={0}/out"], "empty: holds no recordings"),
        (["train", "--data={0}/a.csv", "--workdir={0}/out", "--targets=cyclist"], "no cyclist"),
        (["train", "--workdir={0}/out", "--set=steps"], "key=value"),
        (["train"], "workdir"),
    ],
)
def test_a_bad_request_gets_a_message_and_writes_nothing(tmp_path, arguments, message):
    """Guards against silence, or a parser's traceback, on bad input."""
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.csv").write_text(csv_text(street()))
    with pytest.raises(SystemExit, match=message):
        rotr(*(argument.format(tmp_path) for argument in arguments))
    assert not (tmp_path / "out").exists()


def test_ablate_writes_its_table_and_figures_and_resumes(tmp_path, streets, capsys):
    arguments = f"--data={streets}", f"--workdir={tmp_path}", "--steps=2", "--seeds=0", *SMALL
    for _ in range(2):
        rotr("ablate", *arguments, "--variants=gaussian,gmm_cvae,grid")
    assert capsys.readouterr().out.count("Already trained") == 3
    table = (tmp_path / "ablation.md").read_text()
    assert all(f"| {name} " in table for name in ("constant velocity", "gmm_cvae", "grid"))
    assert {path.stem for path in tmp_path.glob("figures/*.png")} == {"heads", "heat_maps"}


def test_cutting_a_file_between_two_frames_changes_no_forecast(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    found = []
    for end_ms in (4000, 2500):
        lines = [
            f"{car},{ms},{ms * 0.01},{4 * car}" for car in (1, 2) for ms in range(0, end_ms, 40)
        ]
        (tmp_path / "a.csv").write_text("\n".join(["track_id,timestamp_ms,x,y", *lines]))
        rotr("predict", "--data=~/a.csv", "--out=~/out", "--now_s=2.5", "--pictures=0")
        found.append(rows_of(tmp_path / "out"))
    assert len(found[0]) == 12
    assert found[0] == found[1]


def test_a_run_that_diverges_prints_a_command_that_continues_it(tmp_path, streets):
    wild = ["optimizer=sgd", "learning_rate=1e9", "clip_norm=1e9", "warmup_steps=0"]
    flags = [f"--data={streets}", "--targets=vehicle,cyclist", *SMALL]
    flags += [f"--workdir={tmp_path}/my run", *(f"--set={setting}" for setting in wild)]
    rotr("train", *flags, "--steps=1")
    with pytest.raises(SystemExit, match=r"finite.*my run/model.keras is the last good") as stop:
        rotr("train", *flags, "--steps=20")
    name, *arguments = shlex.split(str(stop.value).splitlines()[-1])
    assert name == "rotr"
    assert {f"--init_from={tmp_path}/my run", "--set=learning_rate=2.5e+08"} <= set(arguments)
    rotr(*arguments, "--steps=1", "--set=learning_rate=1e-9")
    assert (tmp_path / "my run-2/model.keras").exists()


def test_export_replaces_an_earlier_export(tmp_path, capsys):
    for out in (tmp_path / "out", tmp_path / "out", "memory://exports/a"):
        rotr("export", f"--out={out}")
    assert "[batch, 6, 25]" in capsys.readouterr().out
    assert UPath("memory://exports/a/saved_model.pb").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
