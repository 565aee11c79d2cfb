"""What holds for every forecaster. tests/training/test_registry.py has the rest."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from drivecore import configs
from drivecore.errors import InputError, UserError
from drivecore.training.models import load_model, save_model
from rotr_tf import decoding
from rotr_tf.config import PRESETS, RUNS
from rotr_tf.inputs import layout
from rotr_tf.model.encoder import FrameConv
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.predictor import Predictor
from rotr_tf.training import train
from tests.made_up import draw, moved, street, tiny, until
from tests.training.registry import FORECASTERS, config_of, perturb

EVERY_MODEL = pytest.mark.parametrize("name", FORECASTERS)


def perturbed(config):
    return perturb(Forecaster(config.model))


@EVERY_MODEL
def test_placeholders_reach_neither_loss_nor_gradient(name):
    """Guards against placeholders and gaps taken for positions."""
    config = config_of(name)
    model, drawn = perturbed(config), draw(street(), config.model.labelled, [0, 1])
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


def test_a_crowd_is_forecast_in_parts_with_the_same_result(monkeypatch):
    predictor, scene = Predictor(perturbed(tiny())), street(cars=20)
    whole = predictor.predict(scene, 3.0)
    monkeypatch.setattr(Predictor, "batch_size", 2)
    monkeypatch.setattr("rotr_tf.predictor.drawn_at_once", lambda _: 7)
    np.testing.assert_allclose(predictor.predict(scene, 3.0).xy, whole.xy, atol=1e-4)


def test_a_stored_function_is_never_run(tmp_path):
    layers = [keras.layers.GlobalAveragePooling3D(), keras.layers.Lambda(lambda x: 2 * x)]
    save_model(Forecaster(tiny("raster").model, keras.Sequential(layers)), tmp_path / "model.keras")
    with pytest.raises(InputError, match="cannot be loaded"):
        load_model(tmp_path / "model.keras")


def test_weights_carry_over_to_another_horizon_but_not_another_encoder():
    source = perturbed(tiny(kind="gmm_cvae"))
    inputs = draw(street(), source.config.inputs, range(6)).pick()

    def first_three_seconds(model):  # In the network's order, since odds depend on whole paths.
        return decoding.unpack(np.asarray(model(inputs)["y_pred"]))[0][:, :, :3]

    for horizon_s in (3, 8):
        model = Forecaster(tiny(kind="gmm_cvae", horizon_s=horizon_s).model)
        model.start_from(source)
        expected = first_three_seconds(source)
        np.testing.assert_allclose(first_three_seconds(model), expected, atol=1e-4)
    with pytest.raises(UserError, match="same inputs and encoder"):
        Forecaster(tiny(code=24).model).start_from(source)


@pytest.mark.parametrize("size", [(1, 1), (2, 1), (2, 2), (3, 2), (6, 5)])
@pytest.mark.parametrize("span", [1, 3])
@pytest.mark.parametrize("stride", [1, 2])
def test_the_quick_convolutions_equal_plain_ones(size, span, stride):
    x = np.random.default_rng(0).normal(size=(2, 4, *size, 3)).astype("f")
    layer = FrameConv(5, span, stride, pool=1)
    layer.build(x.shape)
    perturb(layer)
    if span == 1:
        expected = layer.conv(x.reshape(8, *size, 3))
    else:
        expected = layer.conv(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)]))
    expected = np.maximum(expected, 0).reshape(2, 5 - span, *expected.shape[-3:])
    np.testing.assert_allclose(layer(x), expected, atol=1e-5)


def test_paper_small_differs_from_paper_in_sizes_and_optimiser_alone():
    paper, small = (configs.flatten(configs.to_dict(PRESETS[n])) for n in ("paper", "paper_small"))
    differing = {key for key in paper if paper[key] != small[key]}
    assert {key for key in differing if not key.startswith("train.")} == {
        *(f"model.inputs.{name}" for name in ("rows", "columns", "pixel_m", "entities")),
        *(f"model.encoder.{name}" for name in ("widths", "code")),
        *(f"model.head.{kind}_widths" for kind in ("grid", "skip", "joined")),
        *("model.head.width", "data.val_cases"),
    }
    for key in differing:  # As many layers, and none wider.
        if key.endswith("widths"):
            assert all(mine <= its for mine, its in zip(small[key], paper[key], strict=True))


def test_a_new_paper_network_passes_the_targets_speed_to_its_embedding():
    """Guards against one pixel of states drowning in the pictures, or fading in the layers."""
    config = PRESETS["paper_small"].model
    keras.utils.set_random_seed(0)
    model, batch = Forecaster(config), draw(street(cars=8), config.inputs, range(8)).pick()
    model.adapt(lambda _: batch)
    before = model.encode(batch)
    batch["entities"][:, :, 0, layout.VX] *= -1
    assert np.std(model.encode(batch) - before) > 0.3


@pytest.mark.long
@pytest.mark.parametrize("resumed", [True, False])
def test_paper_goes_on_from_a_run_of_its_first_release(resumed, tmp_path, streets):
    released = {"strides": "1,1,2,1,2,1,2,1,2,1,2,1", "pool": True, "standardise": False}
    released |= {"activation": "relu", "output_gain": 1, "posterior_reads": "future"}
    old = tiny("paper", **released, steps=1, batch_size=2)
    train(tmp_path / "old", old, streets, streets)
    workdir, source = (tmp_path / "old", None) if resumed else (tmp_path / "new", tmp_path / "old")
    config = tiny("paper", steps=2, batch_size=2)
    assert train(workdir, config, streets, streets, init_from=source).resumed_from == resumed
    assert RUNS.stored_config(workdir).model == old.model
