"""Every model in the registry passes the same tests."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from drivecore.errors import UserError
from drivecore.training.models import save_model
from drivecore.training.trainer import Trainer
from hrnet_maps.config import PRESETS
from hrnet_maps.model import HierarchicalNetwork
from hrnet_maps.objective import example_losses
from hrnet_maps.stream import ExampleStream
from hrnet_maps.training import TracingTask
from tests.hrnet.made_up import painted_road, tiny

pytestmark = pytest.mark.usefixtures("two_cpus")

REGISTRY = {
    "compact": ("compact", {}),
    "paper": ("paper", {}),
    "baseline": ("compact", {"baseline_only": True}),
}
EVERY_MODEL = pytest.mark.parametrize("name", REGISTRY)
ROADS = [painted_road(), painted_road([]), painted_road([9.0])]


def config_of(name, **changes):
    preset, own = REGISTRY[name]
    return tiny(preset, **own, **changes)


def perturbed(config):
    model, random = HierarchicalNetwork(config.model), np.random.default_rng(0)
    for weight in model.weights:
        weight.assign_add(random.normal(0, 0.05, weight.shape))
    return model


def trainer_of(config):
    return Trainer(TracingTask(config, ExampleStream(ROADS, config), None), config.train)


def gradients_of(model, batch, weights):
    with tf.GradientTape() as tape:
        loss = example_losses(model, tf.nest.map_structure(tf.constant, batch), weights)["loss"]
    found = tape.gradient(loss, model.trainable_variables)
    pairs = zip(model.trainable_variables, found, strict=True)
    return {variable.path: np.ravel(tf.convert_to_tensor(one)) for variable, one in pairs}


def test_the_registry_has_every_preset():
    assert {preset for preset, _ in REGISTRY.values()} == set(PRESETS)


@EVERY_MODEL
def test_two_devices_under_xla_take_the_step_of_one(name):  # F19
    moves = []
    for changes in ({}, {"strategy": "mirrored", "xla": "on"}):
        # Batch normalisation uses each device's own statistics.
        same = {"optimizer": "sgd", "learning_rate": 0.01, "train.steps": 1, "normalise": False}
        trainer = trainer_of(config_of(name, **same, **changes))
        first = trainer.model.get_weights()
        trainer.train(next(trainer.batches()))
        pairs = zip(trainer.model.get_weights(), first, strict=True)
        moves.append(np.concatenate([(after - before).ravel() for after, before in pairs]))
    assert trainer.strategy.num_replicas_in_sync == 2
    assert np.abs(moves[0]).max() > 1e-4
    np.testing.assert_allclose(*moves, atol=1e-5)


@pytest.mark.parametrize("name", PRESETS)
def test_a_bfloat16_step_lowers_a_float32_loss(name):  # F10
    trainer = trainer_of(config_of(name, precision="mixed_bfloat16"))
    batch = next(trainer.batches())
    losses = [trainer.train(batch)["loss"] for _ in range(10)]
    assert trainer.model.backbone.get_layer("stem").compute_dtype == "bfloat16"
    assert losses[0].dtype == tf.float32
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("name", PRESETS)
def test_padding_reaches_no_gradient(name):  # F6
    config = config_of(name, batch_size=3)
    model, batch = perturbed(config), ExampleStream(ROADS, config).batch(0)
    before = gradients_of(model, batch, config.loss)
    for key, value in {"y_m": 17.0, "region": 3, "start": 5, "last": 2}.items():
        batch[key][~batch["valid"]] = value
    for path, gradient in gradients_of(model, batch, config.loss).items():
        assert np.isfinite(gradient).all()
        np.testing.assert_allclose(gradient, before[path], rtol=1e-4, atol=1e-5, err_msg=path)


def test_the_drawer_learns_only_in_the_second_stage():
    config = config_of("paper", draw_from_step=5)
    model, stream = perturbed(config), ExampleStream(ROADS, config)
    for step, parts in ((4, {"counter"}), (5, {"counter", "drawer"})):
        gradients = gradients_of(model, stream.batch(step), config.loss)
        moved = {path.split("/")[0] for path, gradient in gradients.items() if gradient.any()}
        assert moved & {"counter", "drawer"} == parts
        assert "stem" in moved


def test_every_model_reloads_in_a_new_process(tmp_path):  # F17
    expected = {}
    for name in REGISTRY:
        config = config_of(name)
        model, image = perturbed(config), ExampleStream(ROADS, config).batch(0)["image"]
        save_model(model, tmp_path / f"{name}.keras")
        np.save(tmp_path / f"{name}.npy", image)
        expected[name] = model(image)
    script = (
        "import pathlib, sys, numpy as np, hrnet_maps.model\n"
        "from drivecore.training.models import load_model\n"
        "for path in pathlib.Path(sys.argv[1]).glob('*.keras'):\n"
        "    outputs = load_model(path)(np.load(path.with_suffix('.npy')))\n"
        "    np.savez(path.with_suffix('.npz'), **outputs)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, capture_output=True)
    for name, outputs in expected.items():
        with np.load(tmp_path / f"{name}.npz") as found:
            for key, value in outputs.items():
                np.testing.assert_allclose(found[key], value, atol=1e-4, err_msg=f"{name} {key}")


def test_weights_carry_over_only_to_a_network_of_the_same_sizes():
    source, model = perturbed(tiny()), HierarchicalNetwork(tiny(max_boundaries=5).model)
    model.start_from(source)
    np.testing.assert_array_equal(model.counter.mark, source.counter.mark)
    with pytest.raises(UserError, match="same sizes"):
        HierarchicalNetwork(tiny(widths=(8, 8)).model).start_from(source)
