"""Every model in the registry passes the same tests."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

import hrnet_maps.config
import rotr_tf.config
from drivecore.training.models import save_model
from drivecore.training.trainer import Trainer
from rotr_tf.heads import HEADS
from tests.training.registry import HRNET, REGISTRY, ROTR, config_of, family_of, perturb

pytestmark = pytest.mark.usefixtures("two_cpus")
EVERY_MODEL = pytest.mark.parametrize("name", REGISTRY)
SGD = {"optimizer": "sgd", "learning_rate": 0.01, "train.steps": 1}


def trainer_of(name, streets, **changes):
    config = config_of(name, **changes)
    return Trainer(family_of(name).task(config, streets), config.train)


def moves_of(trainer):
    first = trainer.model.get_weights()
    for batch in trainer.batches():
        trainer.train(batch)
    pairs = zip(trainer.model.get_weights(), first, strict=True)
    return np.concatenate([(after - before).ravel() for after, before in pairs])


@pytest.fixture(scope="module")
def models(streets):
    """Each model with weights unlike its first ones, a batch of inputs, and its outputs."""
    made = {}
    for name in REGISTRY:
        family, config = family_of(name), config_of(name, batch_size=3)
        model = perturb(family.network(config.model))
        inputs = family.inputs_of(family.task(config, streets).batch(0, slice(None)))
        made[name] = model, inputs, {key: x.numpy() for key, x in model(inputs).items()}
    return made


def test_the_registry_has_every_preset_and_head():
    covered = {(f, preset, own.get("kind", "gaussian")) for f, preset, own in REGISTRY.values()}
    # Made tiny, `paper` and `paper_small` are one network, so either stands for both.
    forecasters = set(rotr_tf.config.PRESETS) - {"paper_small"}
    assert covered == {
        *((ROTR, preset, head) for preset in forecasters for head in HEADS),
        (ROTR, "raster", "gmm_cvae"),
        *((HRNET, preset, "gaussian") for preset in set(hrnet_maps.config.PRESETS) - {"paper"}),
    }


# XLA takes half a minute for some, so those with a close relative wait for the long tests.
RELATIVES = ("released-tracer", "compact-gaussian", "compact-baseline", "paper-gaussian-gru")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.long] * (n in RELATIVES)) for n in REGISTRY]
)
def test_two_devices_and_xla_take_the_step_of_one(name, streets):
    """Guards against gradients that depend on the number of devices."""
    plain = moves_of(trainer_of(name, streets, **SGD))
    assert np.abs(plain).max() > 1e-4
    mirrored = trainer_of(name, streets, **SGD, strategy="mirrored", xla="on")
    assert mirrored.strategy.num_replicas_in_sync == 2
    np.testing.assert_allclose(moves_of(mirrored), plain, atol=1e-5)
    assert mirrored.compiled == (name != "paper-tracer")
    if not mirrored.compiled:  # Its devices share batch statistics, so XLA is tried on one.
        alone = trainer_of(name, streets, **SGD, xla="on")
        assert alone.compiled
        np.testing.assert_allclose(moves_of(alone), plain, atol=1e-5)


@EVERY_MODEL
def test_bfloat16_steps_lower_a_float32_loss(name, streets):
    """Guards against a loss that turns NaN or infinite."""
    trainer = trainer_of(name, streets, precision="mixed_bfloat16")
    batch = next(trainer.batches())
    losses = [trainer.train(batch)["loss"] for _ in range(10)]
    assert trainer.model.compute_dtype == "bfloat16"
    assert {weight.dtype for weight in trainer.model.weights} == {"float32"}
    assert losses[0].dtype == tf.float32
    assert losses[-1] < losses[0]


def outputs_of_a_new_process(script, folder, models):
    inputs = {name: inputs for name, (_, inputs, _) in models.items()}
    frame = (
        "import pickle, sys\n"
        f"{script}\n"
        "inputs = pickle.load(sys.stdin.buffer)\n"
        "outputs = {name: run(name, x) for name, x in inputs.items()}\n"
        "arrays = {name: {k: v.numpy() for k, v in out.items()} for name, out in outputs.items()}\n"
        "pickle.dump(arrays, sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", frame]
    return pickle.loads(subprocess.check_output(command, input=pickle.dumps(inputs), cwd=folder))


def test_every_model_reloads_in_a_new_process(tmp_path, models):
    """Guards against layers that Keras 3 cannot save, and layers that reload wrongly."""
    for name, (model, _, _) in models.items():
        assert {type(layer).__module__.split(".")[0] for layer in model.layers} <= {
            *("keras", "rotr_tf", "hrnet_maps")
        }
        save_model(model, tmp_path / f"{name}.keras")
    script = (
        "import hrnet_maps.model.network, rotr_tf.model.forecaster\n"
        "from drivecore.training.models import load_model\n"
        "run = lambda name, inputs: load_model(f'{name}.keras')(inputs)"
    )
    found = outputs_of_a_new_process(script, tmp_path, models)
    for name, (_, _, expected) in models.items():
        for key, value in expected.items():
            np.testing.assert_allclose(found[name][key], value, atol=1e-4, err_msg=f"{name} {key}")


def test_every_export_runs_without_our_packages(tmp_path, models):
    """Guards against layers that cannot be compiled or exported."""
    for name, (model, _, _) in models.items():
        family_of(name).export(model, tmp_path / name)
    script = (
        "sys.modules.update(dict.fromkeys(['drivecore', 'rotr_tf', 'hrnet_maps']))\n"
        "import tensorflow as tf\n"
        "def run(name, inputs):\n"
        "    loaded = tf.saved_model.load(name)\n"
        "    named = inputs if isinstance(inputs, dict) else {'image': inputs}\n"
        "    return loaded.signatures['serving_default'](**named)"
    )
    found = outputs_of_a_new_process(script, tmp_path, models)
    for name, (_, _, expected) in models.items():
        described = json.loads((tmp_path / name / "assets.extra/description.json").read_text())
        assert set(found[name]) == set(described["outputs"])
        for key in set(found[name]) - {"first_vertex"}:
            np.testing.assert_allclose(found[name][key], expected[key], atol=1e-4, err_msg=name)


@pytest.mark.parametrize("name", ["compact-gmm", "compact-grid", "compact-tracer"])
def test_a_litert_export_runs_as_keras_does(name, tmp_path, models):
    model, inputs, expected = models[name]
    family_of(name).export(model, tmp_path, "litert")
    run = Interpreter(str(tmp_path / "model.tflite")).get_signature_runner()
    named = inputs if isinstance(inputs, dict) else {"image": inputs}
    for rows in (slice(1), slice(None) if name == "compact-grid" else slice(1, 2)):
        found = run(**{key: np.asarray(value)[rows] for key, value in named.items()})
        for key in set(found) - {"first_vertex"}:
            np.testing.assert_allclose(found[key], expected[key][rows], atol=1e-3, err_msg=key)
