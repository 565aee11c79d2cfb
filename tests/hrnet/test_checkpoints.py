"""The paper's tracer and its baseline, as shipped in `checkpoints/`."""

import dataclasses
from pathlib import Path

import pytest

import hrnet_maps
from hrnet_maps.config import PRESETS, RUNS
from hrnet_maps.reproduce import BASELINE, TRACER

CHECKPOINTS = Path(__file__).parents[2] / "checkpoints"


@pytest.mark.parametrize("name", [TRACER, BASELINE])
def test_a_checkpoint_is_paper_small_trained_on_simulation(name):
    workdir, preset = CHECKPOINTS / name, PRESETS["paper_small"]
    config = RUNS.stored_config(workdir)
    assert config.model == dataclasses.replace(preset.model, baseline_only=name == BASELINE)
    assert dataclasses.replace(config.loss, draw_from_step=0) == dataclasses.replace(
        preset.loss, draw_from_step=0
    )
    assert not RUNS.trained_on(workdir)
    assert sum(path.stat().st_size for path in workdir.rglob("*")) <= 5e6


@pytest.mark.long
def test_the_tracer_finds_the_boundaries_of_new_motorways():
    report = hrnet_maps.evaluate(model=CHECKPOINTS / TRACER, sweeps=100)
    assert report.scores["model"].right_count > 0.7
    assert report.scores["model"].recall[20] > 0.8
