"""Full-size checks."""

import numpy as np
import psutil
import pytest

from drivecore import configs
from drivecore.training.trainer import Trainer
from hrnet_maps.config import PRESETS
from hrnet_maps.datasets import labelled
from hrnet_maps.datasets.stream import ExampleStream
from hrnet_maps.evaluation import evaluate
from hrnet_maps.tracer import Tracer
from hrnet_maps.training.task import TracingTask

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("two_cpus")]


def test_the_paper_preset_overfits_one_batch():
    changes = {"train.steps": 300, "decay_steps": 300, "warmup_steps": 5}
    changes |= {"batch_size": 1, "draw_from_step": 0, "start_noise_m": 0, "max_boundaries": 4}
    config = configs.override(PRESETS["paper"], changes)
    example = next(one for one in labelled.unseen_sweeps(50) if len(one[1]) == 3)
    trainer = Trainer(TracingTask(config, ExampleStream([example], config), None), config.train)
    tracer, losses = Tracer(trainer.model), []
    for batch in trainer.batches():
        losses.append(float(trainer.train(batch)["loss"]))
        if trainer.step % 20 == 0:
            scores = evaluate(tracer, [example]).scores["model"]
            near = min(scores.precision[20] or 0, scores.recall[20])
            print(f"step {trainer.step}: loss {losses[0]:.1f} to {losses[-1]:.2f}; near {near:.2f}")
            if scores.right_count == 1 and near > 0.9 and losses[-1] < losses[0] / 10:
                return
    pytest.fail("it has not learned its batch")


def test_memory_stays_level_over_a_thousand_sweeps():
    tracer, resident = Tracer.load(), []
    for sweep, _ in labelled.unseen_sweeps(1000):
        tracer.trace(sweep)
        resident.append(psutil.Process().memory_info().rss)
    assert np.median(resident[-100:]) - np.median(resident[100:200]) < 30e6
