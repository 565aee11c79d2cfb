"""What holds for every forecaster. tests/training/test_registry.py has the rest."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from drivecore.errors import InputError, UserError
from drivecore.training.models import load_model, save_model
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.predictor import Predictor
from tests.made_up import draw, moved, street, tiny, until
from tests.training.registry import FORECASTERS, config_of, perturb

EVERY_MODEL = pytest.mark.parametrize("name", FORECASTERS)


def perturbed(config):
    return perturb(Forecaster(config.model))


@EVERY_MODEL
def test_placeholders_reach_neither_loss_nor_gradient(name):
    """Guards against placeholders and gaps taken for positions."""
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


def test_a_crowd_is_forecast_in_parts_with_the_same_result():
    predictor, scene = Predictor(perturbed(tiny())), street(cars=20)
    whole = predictor.predict(scene, 3.0)
    predictor.batch_size = 1
    np.testing.assert_allclose(predictor.predict(scene, 3.0).xy, whole.xy, atol=1e-4)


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
