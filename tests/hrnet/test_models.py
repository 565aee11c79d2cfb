"""What holds for every tracer. tests/training/test_registry.py has the rest."""

import numpy as np
import pytest
import tensorflow as tf

from drivecore import configs
from drivecore.errors import UserError
from hrnet_maps.config import PRESETS
from hrnet_maps.datasets.stream import ExampleStream
from hrnet_maps.model.counting import Counter
from hrnet_maps.model.drawing import Drawer
from hrnet_maps.model.network import HierarchicalNetwork, build_network
from hrnet_maps.training.objective import example_losses
from tests.hrnet.made_up import tiny
from tests.training.registry import ROADS, perturb


def perturbed(config):
    return perturb(build_network(config.model))


def gradients_of(model, batch, weights):
    with tf.GradientTape() as tape:
        loss = example_losses(model, tf.nest.map_structure(tf.constant, batch), weights)["loss"]
    found = tape.gradient(
        loss, [v.value for v in model.trainable_variables], unconnected_gradients="zero"
    )
    pairs = zip(model.trainable_variables, found, strict=True)
    return {variable.path: np.ravel(tf.convert_to_tensor(one)) for variable, one in pairs}


@pytest.mark.parametrize("name", ["compact", "paper_small"])
def test_padding_reaches_no_gradient(name):
    """Guards against placeholders and gaps taken for positions."""
    config = tiny(name, batch_size=3, design="recurrent")
    model, batch = perturbed(config), ExampleStream(ROADS, config).batch(0)
    before = gradients_of(model, batch, config.loss)
    for key, value in {"y_m": 17.0, "region": 3, "start": 5, "last": 2}.items():
        batch[key][~batch["valid"]] = value
    for path, gradient in gradients_of(model, batch, config.loss).items():
        assert np.isfinite(gradient).all()
        np.testing.assert_allclose(gradient, before[path], rtol=1e-4, atol=1e-5, err_msg=path)


def test_the_drawer_learns_only_in_the_second_stage():
    config = tiny("paper", draw_from_step=5)
    model, stream = perturbed(config), ExampleStream(ROADS, config)
    for step, parts in ((4, {"counter"}), (5, {"counter", "drawer"})):
        gradients = gradients_of(model, stream.batch(step), config.loss)
        moved = {path.split("/")[0] for path, gradient in gradients.items() if gradient.any()}
        assert moved & {"counter", "drawer"} == parts
        assert "stem" in moved


def test_paper_small_differs_from_paper_in_sizes_and_optimiser_settings_alone():
    paper, small = (configs.flatten(configs.to_dict(PRESETS[n])) for n in ("paper", "paper_small"))
    sizes = {
        *("model.image.rows", "model.image.columns", "model.backbone.stem"),
        *("model.backbone.widths", "model.counter.regions", "model.counter.width"),
        *("model.drawer.steps", "model.drawer.crop", "model.drawer.patch", "model.drawer.width"),
        *("data.simulated_sweeps", "data.val_sweeps", "loss.draw_from_step"),
    }
    changed = {key for key in paper if paper[key] != small[key] and not key.startswith("train.")}
    assert changed == sizes
    assert len(small["model.backbone.widths"]) == 5
    assert 0 < small["loss.draw_from_step"] < small["train.steps"]
    network = HierarchicalNetwork(PRESETS["paper_small"].model)
    assert (type(network.counter), type(network.drawer)) == (Counter, Drawer)


def test_weights_carry_over_only_to_a_network_of_the_same_sizes():
    source, model = perturbed(tiny()), build_network(tiny(max_boundaries=1, candidates=5).model)
    model.start_from(source)
    np.testing.assert_array_equal(model.review.geometry.kernel, source.review.geometry.kernel)
    with pytest.raises(UserError, match="same sizes"):
        build_network(tiny(widths=(8, 8)).model).start_from(source)
