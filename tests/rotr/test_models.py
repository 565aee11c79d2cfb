"""Every model in the registry passes the same tests."""

import json
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from drivecore.errors import InputError, UserError
from drivecore.training.models import load_model, save_model
from drivecore.training.trainer import Trainer
from rotr_tf.config import PRESETS
from rotr_tf.datasets import splits, store
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.heads import HEADS
from rotr_tf.model import Forecaster
from rotr_tf.predictor import Predictor
from rotr_tf.training import ForecastTask
from tests.made_up import draw, moved, street, tiny, until

REGISTRY = {
    "compact-gaussian": ("compact", {}),
    "compact-gmm": ("compact", {"kind": "gmm_cvae"}),
    "compact-grid": ("compact", {"kind": "grid"}),
    "paper-gaussian-gru": ("paper", {"decoder": "gru"}),
    "paper-gmm": ("paper", {"kind": "gmm_cvae"}),
    "paper-grid-gru": ("paper", {"kind": "grid", "decoder": "gru", "horizon_s": 2}),
}
EVERY_MODEL = pytest.mark.parametrize("name", REGISTRY)


def config_of(name, **changes):
    preset, own = REGISTRY[name]
    return tiny(preset, **own, **changes)


def perturbed(config, encoder=None):
    model, random = Forecaster(config.model, encoder), np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign_add(random.normal(0, 0.05, weight.shape))
    return model


def trainer_of(config, streets):
    stream = ExampleStream(splits.whole(store.open_store(streets), "train"), config)
    return Trainer(ForecastTask(config, stream, None), config.train)


def test_the_registry_has_every_preset_and_head():
    covered = {(preset, own.get("kind", "gaussian")) for preset, own in REGISTRY.values()}
    assert covered == {(preset, head) for preset in PRESETS for head in HEADS}


@EVERY_MODEL
def test_two_devices_under_xla_take_the_step_of_one(name, streets, two_cpus):  # F19
    weights = []
    for changes in ({}, {"strategy": "mirrored", "xla": "on"}):
        config = config_of(name, optimizer="sgd", learning_rate=0.01, steps=2, **changes)
        trainer = trainer_of(config, streets)
        first = trainer.model.get_weights()
        for batch in trainer.batches():
            trainer.train(batch)
        pairs = zip(trainer.model.get_weights(), first, strict=True)
        weights.append(np.concatenate([(after - before).ravel() for after, before in pairs]))
    assert trainer.strategy.num_replicas_in_sync == 2
    assert np.abs(weights[0]).max() > 1e-4
    np.testing.assert_allclose(*weights, atol=1e-5)


@pytest.mark.parametrize("name", ["compact-gmm", "paper-grid-gru"])
def test_a_bfloat16_step_lowers_a_float32_loss(name, streets):  # F10
    trainer = trainer_of(config_of(name, precision="mixed_bfloat16"), streets)
    batch = next(trainer.batches())
    losses = [trainer.train(batch)["loss"] for _ in range(10)]
    assert trainer.model.encoder.compute_dtype == "bfloat16"
    assert losses[0].dtype == tf.float32
    assert losses[-1] < losses[0]


@EVERY_MODEL
def test_placeholders_reach_neither_loss_nor_gradient(name):  # F6
    config = config_of(name)
    model, drawn = perturbed(config), draw(street(), config.model.inputs, [0, 1])
    drawn.future_valid[0, 1:] = drawn.future_valid[1] = False
    results = []
    for placeholder in (-1, 1e9, np.nan):
        drawn.future[~drawn.future_valid] = placeholder
        batch = drawn._replace(pose=drawn.pixel_m)._asdict() | {"noise": np.full((2, 6), 0.5, "f")}
        with tf.GradientTape() as tape:
            loss = model.example_losses(tf.nest.map_structure(tf.constant, batch))["loss"]
        gradients = tape.gradient(loss, model.trainable_variables)
        results.append(np.concatenate([loss, *(np.ravel(g) for g in gradients)]))
    assert np.isfinite(results).all()
    assert results[0][1] == pytest.approx(0, abs=1e-6)
    np.testing.assert_array_equal(results[:2], results[1:])


@EVERY_MODEL
def test_forecasts_ignore_the_future_the_origin_and_the_batch(name):
    predictor, scene = Predictor(perturbed(config_of(name))), street(cars=5)
    forecasts = predictor.predict(scene, 3.0)
    assert forecasts.xy.shape[:2] == (5, 1 if "gaussian" in name else 6)
    np.testing.assert_allclose(forecasts.probability.sum(axis=1), 1)
    assert (np.diff(forecasts.probability, axis=1) <= 0).all()
    np.testing.assert_array_equal(predictor.predict(until(scene, 3.0)).xy, forecasts.xy)
    np.testing.assert_allclose(
        predictor.predict(moved(scene, 5e6), 3.0).xy - 5e6, forecasts.xy, atol=0.02
    )
    np.testing.assert_allclose(predictor.inspect(scene, [3], 3.0).xy[0], forecasts.xy[3], atol=1e-4)


def test_forecasts_ellipses_and_heat_maps_turn_with_the_scene():
    quarter = np.array([[0, -1], [1, 0]])
    gaussian, grid = (Predictor(perturbed(config_of(f"compact-{k}"))) for k in ("gaussian", "grid"))
    scene, turned = street(), moved(street(), angle_rad=np.pi / 2)
    before, after = gaussian.predict(scene, 3.0), gaussian.predict(turned, 3.0)
    np.testing.assert_allclose(after.xy, before.xy @ quarter.T, atol=1e-3)
    np.testing.assert_allclose(after.covariance, quarter @ before.covariance @ quarter.T, atol=1e-3)
    found = grid.inspect(turned, [0], 3.0)
    row, column = np.unravel_index(found.heat_maps[0, 0].argmax(), (32, 32))
    assert np.linalg.norm(found.world_from_cell[0] @ [column, row, 1] - found.xy[0, 0, 0]) < 4


def test_every_model_reloads_in_a_new_process(tmp_path):  # F16, F17
    own = keras.Sequential([keras.layers.GlobalAveragePooling3D(), keras.layers.Dense(8)])
    models = {name: perturbed(config_of(name)) for name in REGISTRY}
    models["own-encoder"] = perturbed(tiny(), own)
    expected = {}
    for name, model in models.items():
        assert all(
            type(layer).__module__.startswith(("keras", "rotr_tf")) for layer in model.layers
        )
        save_model(model, tmp_path / f"{name}.keras")
        expected[name] = Predictor(model).predict(street(), 3.0).xy
    script = (
        "import json, pathlib, sys\n"
        "from drivecore.training.models import load_model\n"
        "from rotr_tf.predictor import Predictor\n"
        "from tests.made_up import street\n"
        "models = {p.stem: load_model(p) for p in pathlib.Path(sys.argv[1]).iterdir()}\n"
        "xy = {k: Predictor(m).predict(street(), 3.0).xy.tolist() for k, m in models.items()}\n"
        "print(json.dumps(xy))"
    )
    found = json.loads(subprocess.check_output([sys.executable, "-c", script, tmp_path]))
    for name, xy in expected.items():
        np.testing.assert_allclose(found[name], xy, atol=1e-5, err_msg=name)


def test_a_stored_function_is_never_run(tmp_path):
    layers = [keras.layers.GlobalAveragePooling3D(), keras.layers.Lambda(lambda x: 2 * x)]
    save_model(Forecaster(tiny().model, keras.Sequential(layers)), tmp_path / "model.keras")
    with pytest.raises(InputError, match="cannot be loaded"):
        load_model(tmp_path / "model.keras")


def test_weights_carry_over_to_another_horizon_but_not_another_encoder():
    source = perturbed(tiny(kind="gmm_cvae"))
    expected = Predictor(source).predict(street(), 3.0).xy
    for horizon_s in (3, 8):
        model = Forecaster(tiny(kind="gmm_cvae", horizon_s=horizon_s).model)
        model.start_from(source)
        found = Predictor(model).predict(street(), 3.0).xy
        np.testing.assert_allclose(found[:, :, :3], expected[:, :, :3], atol=1e-4)
    with pytest.raises(UserError, match="same raster and encoder"):
        Forecaster(tiny(code=24).model).start_from(source)
