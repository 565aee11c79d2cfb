"""Forecasts as curves in time, at any horizon and step, and the choice of a network."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import interpolate

from drivecore import configs
from drivecore.errors import UserError
from rotr_tf import curves, decoding
from rotr_tf.config import PRESETS, RunConfig
from rotr_tf.heads.curves import MAX_ACCELERATION_MPS2
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.predictor import Predictor
from rotr_tf.training.networks import choose_network
from tests.made_up import draw, street, tiny
from tests.training.registry import perturb


@pytest.fixture(scope="module")
def wild():
    """A forecaster whose random weights ask for far more acceleration than is allowed."""
    model = perturb(Forecaster(tiny(kind="gmm_cvae", longest_s=8).model))
    model.head.bias.assign(np.random.default_rng(0).normal(0, 6, model.head.bias.shape))
    return Predictor(model)


@given(st.floats(0.1, 12), st.integers(0, 100))
def test_the_bases_are_scipys_b_splines_and_their_integrals(horizon_s, seed):
    t_s = np.linspace(0, horizon_s, 17)
    blend, integral = curves.bases(tuple(t_s), horizon_s)
    controls = np.random.default_rng(seed).normal(size=blend.shape[1])
    spline = interpolate.BSpline(np.arange(len(controls) + 3) - 2.0, controls, 2)
    np.testing.assert_allclose(blend @ controls, spline(t_s), atol=1e-8)
    np.testing.assert_allclose(
        integral @ controls, [spline.integrate(0, t) for t in t_s], atol=1e-8
    )


def test_free_points_are_joined_by_a_natural_spline_from_the_origin():
    known_s, t_s, x = np.arange(1.0, 6), np.arange(1, 51) / 10, np.array([3.0, 7, 8, 14, 15])
    expected = interpolate.CubicSpline([0, *known_s], [0, *x], bc_type="natural")(t_s)
    np.testing.assert_allclose(curves.through_points(t_s, known_s) @ x, expected, atol=1e-9)


def test_no_weights_give_an_impossible_path(wild):
    modes = wild.at(8, 0.1).modes(draw(street(), wild.inputs, range(6)))
    from_the_present = np.pad(modes.xy, [(0, 0), (0, 0), (1, 0), (0, 0)])
    hardest = np.linalg.norm(np.diff(from_the_present, 2, axis=2), axis=-1).max() / 0.1**2
    assert 0.95 < hardest / MAX_ACCELERATION_MPS2 < 1.001


def test_the_exported_points_lie_on_the_curves(wild):
    drawn = draw(street(), wild.inputs, range(6))
    outputs, modes = wild.model(drawn.pick()), wild.modes(drawn)
    assert (np.argmax(outputs["logits"], axis=1) == 0).all()
    xy, covariance = decoding.unpack(np.asarray(outputs["y_pred"])[:, 0])
    np.testing.assert_allclose(modes.xy[:, 0], xy, atol=1e-3)
    np.testing.assert_allclose(modes.covariance[:, 0], covariance, rtol=1e-3, atol=1e-6)


def test_the_first_mode_leads_without_taking_from_another_manoeuvre():
    model = Forecaster(tiny(kind="gmm_cvae", modes=3).model)
    sideways = np.zeros(model.head.bias.shape)
    sideways[..., 1] = np.array([4, -4, 4.2])[:, None]
    model.head.bias.assign(sideways)
    model.head.prior.bias.assign(np.log(np.array([0.45, 0.45]) / 0.1))
    modes = Predictor(model).modes(draw(street(), model.config.inputs))
    assert (modes.xy[0, :, -1, 1] > 0).tolist() == [True, False, True]
    np.testing.assert_allclose(modes.probability[0], [0.452, 0.45, 0.098], atol=1e-4)


@pytest.mark.parametrize(("network", "longest_s"), [("compact", 8), ("raster", 5)])
def test_other_times_give_the_same_modes(wild, network, longest_s):
    usual = wild
    if network == "raster":
        usual = Predictor(perturb(Forecaster(tiny("raster", kind="gmm_cvae").model)))
    fine, coarse = (p.predict(street(), 3.0) for p in (usual.at(longest_s, 0.1), usual))
    assert (len(fine.t_s), coarse.t_s.tolist()) == (10 * longest_s, [1, 2, 3, 4, 5])
    np.testing.assert_allclose(fine.xy[:, :, 9:50:10], coarse.xy, atol=1e-6)
    np.testing.assert_allclose(fine.covariance[:, :, 9:50:10], coarse.covariance, atol=1e-6)
    np.testing.assert_array_equal(fine.probability, coarse.probability)
    assert (np.linalg.eigvalsh(fine.covariance) > 0).all()
    with pytest.raises(UserError, match=f"beyond this model's {longest_s} s"):
        usual.at(longest_s + 1)


@pytest.mark.parametrize("times", [(5, 0.3), (0, 1), (5, 0), (np.nan, 1), (5, -1)])
def test_senseless_times_are_refused(wild, times):
    with pytest.raises(UserError, match=r"horizon_s|step_s"):
        wild.at(*times)


@pytest.mark.parametrize(
    ("changes", "stored", "own_encoder"),
    [
        ({"kind": "grid"}, None, False),
        ({"frames": 3, "temporal_kernels": "2,2"}, None, False),
        ({"latent": "sampled", "decoder": "gru"}, None, False),
        ({}, None, True),
        ({"form": "raster", "decoder": "one_shot"}, None, False),
        ({"steps": 9}, RunConfig(), False),
    ],
)
def test_what_needs_a_raster_gets_the_released_network(changes, stored, own_encoder):
    asked = configs.override(PRESETS["compact"], changes)
    chosen = choose_network(asked, stored, own_encoder=own_encoder)
    assert chosen == configs.override(RunConfig(), changes)


def test_anything_else_keeps_vectors():
    compact = PRESETS["compact"]
    for changes, stored in (({"code": 64, "decoder": "gru"}, None), ({"kind": "grid"}, compact)):
        asked = configs.override(compact, changes)
        assert choose_network(asked, stored, own_encoder=False) == asked
