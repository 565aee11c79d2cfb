"""Full-size presets, memory and accuracy."""

import dataclasses

import numpy as np
import psutil
import pytest

from benchmarks.measure import run_command
from drivecore import configs
from drivecore.formats.tracks import native
from drivecore.training.trainer import Trainer
from rotr_tf import bundled
from rotr_tf.config import PRESETS
from rotr_tf.datasets import splits, store
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.evaluation import evaluate
from rotr_tf.predictor import Predictor
from rotr_tf.training import train
from rotr_tf.training.task import ForecastTask
from tests.made_up import moved, street, tiny


def stream_of(data, config):
    return ExampleStream(splits.whole(store.open_store(data), "train"), config)


def test_memory_levels_off_over_many_maps_and_passes(tmp_path, monkeypatch):
    """Guards against memory that climbs during training."""
    monkeypatch.setattr(store, "SHARD_POINTS", 1000)
    scenes = [moved(street(seed, cars=1), 10.0 * seed) for seed in range(200)]
    native.write_scenes(tmp_path / "a.scenes", scenes)
    config = tiny(open_shards=2, every_s=3, batch_size=32)
    stream = stream_of(tmp_path, config)
    steps = len(stream) // 32
    config = dataclasses.replace(config, train=dataclasses.replace(config.train, steps=24 * steps))
    trainer, resident = Trainer(ForecastTask(config, stream, None), config.train), []
    for batch in trainer.batches():
        trainer.train(batch)
        resident.append(psutil.Process().memory_info().rss)
    # Arrow's memory pool takes about ten passes to settle.
    assert max(resident[-steps:]) - max(resident[: 12 * steps]) < 20e6


@pytest.mark.long
def test_the_paper_preset_overfits_one_batch(streets):
    short = {"batch_size": 2, "warmup_steps": 10, "decay_steps": 200, "learning_rate": 1e-4}
    config = configs.override(PRESETS["paper"], short)
    trainer = Trainer(ForecastTask(config, stream_of(streets, config), None), config.train)
    batch = next(trainer.batches())
    errors_m = [float(trainer.train(batch)["distance_m"]) for _ in range(200)]
    print(f"mean error {errors_m[0]:.2f} m, then {errors_m[-1]:.3f} m")
    assert errors_m[0] > 5
    assert errors_m[-1] < 0.2


@pytest.mark.long
def test_training_beats_constant_velocity_and_uses_the_map(tmp_path):
    train(tmp_path, configs.override(PRESETS["compact"], {"steps": 600, "decay_steps": 600}))
    predictor = Predictor.load(tmp_path)
    seeing, blind = (
        evaluate(predictor, bundled.TRAFFIC, blank_raster=b).groups for b in (False, True)
    )
    moving = {name: scores["top1/l2_5s"] for name, scores in seeing["moving"].scores.items()}
    turning = [groups["turning"].scores["model"]["top1/l2_5s"] for groups in (seeing, blind)]
    print(moving, turning)
    assert moving["model"] < 0.8 * moving["constant velocity"]
    assert turning[1] > 1.1 * turning[0]


@pytest.mark.long
@pytest.mark.parametrize(
    ("head", "top_m", "best_m"), [("gmm_cvae", 3.91, 1.68), ("grid", 5.21, 2.8), ("gaussian", 4, 4)]
)
def test_accuracy_on_real_drivers(tmp_path, drive_data, head, top_m, best_m):
    data = drive_data / "argoverse1"
    flags = f"--data={data}/train", f"--val_data={data}/val", f"--workdir={tmp_path}"
    run_command("rotr", "train", *flags, f"--head={head}")
    scores = evaluate(Predictor.load(tmp_path), data / "val").groups["marked"].scores["model"]
    print(head, scores)
    assert scores["top1/l2_3s"] <= top_m
    assert scores["k6/min_fde"] <= best_m


def test_the_baselines_match_the_reference_figures(drive_data):
    marked = evaluate(Predictor.load(), drive_data / "argoverse1/val").groups["marked"]
    found = marked.scores["constant velocity"]["top1/l2_3s"], marked.scores["fan"]["k6/min_fde"]
    np.testing.assert_allclose(found, (5.21, 2.80), atol=0.03)
