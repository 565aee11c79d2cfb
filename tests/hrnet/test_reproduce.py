"""The paper's experiment, and runs that began before its fixes."""

import json

import pytest

import hrnet_maps
from drivecore import configs
from hrnet_maps import reproduce, training
from hrnet_maps.config import PRESETS, RUNS
from tests.commands.manual import run_command
from tests.hrnet.made_up import tiny_flags


def test_the_stages_and_the_decay_follow_the_length_of_the_run():
    config = reproduce.configure("paper", steps=500)
    assert (config.loss.draw_from_step, config.train.decay_steps) == (50, 500)
    assert (config.model, config.data.setting) == (PRESETS["paper"].model, "motorway")


def test_a_run_from_before_a_field_existed_resumes_without_it(tmp_path, monkeypatch):
    stored = configs.to_dict(PRESETS["paper"])
    del stored["model"]["counter"]["halt_on"]
    (tmp_path / "config.json").write_text(
        json.dumps({"format_version": 1, "config": stored, "data": ""})
    )
    monkeypatch.setattr(training, "train", lambda workdir, config, *_, **__: config)
    assert hrnet_maps.train(tmp_path, preset="paper") == RUNS.stored_config(tmp_path)
    assert RUNS.stored_config(tmp_path).model.counter.halt_on == "pooled_state"
    assert hrnet_maps.train(tmp_path / "new", preset="paper") == PRESETS["paper"]


@pytest.mark.long
@pytest.mark.usefixtures("two_cpus")
def test_reproduce_trains_both_scores_them_and_goes_on(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    flags = [*tiny_flags("paper_small"), "--steps=2", "--sweeps=2"]
    run_command("hrnet", "reproduce", f"--workdir={first}", *flags, "--set=draw_from_step=1")
    assert "baseline 0.9" in (first / "metrics.md").read_text()
    model = (first / "hrnet/model.keras").read_bytes()
    run_command("hrnet", "reproduce", f"--workdir={first}", *flags, "--set=draw_from_step=1")
    assert (first / "hrnet/model.keras").read_bytes() == model
    run_command("hrnet", "reproduce", f"--workdir={second}", f"--init_from={first}", *flags)
    baseline = RUNS.stored_config(second / "hrnet-baseline")
    assert (baseline.model.baseline_only, baseline.train.seed) == (True, 1)
