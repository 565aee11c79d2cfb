import numpy as np
import pytest

from rotr_tf import metrics
from rotr_tf.datasets import splits
from rotr_tf.datasets.store import open_store
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.training.refinement import Refinement
from rotr_tf.training.validation import Validation
from tests.made_up import street, tiny


@pytest.fixture(scope="module")
def refinement():
    config = tiny(kind="gaussian", form="vectors", decoder="curves", val_score="balanced")
    validation = Validation(splits.whole(open_store(street()), "val"), config)
    start = Forecaster(config.model)
    # The start's own forecasts, a little off, are the truth.
    validation.examples.future[:] = validation.modes(start).xy[:, 0] + 0.05
    return Refinement(validation, start)


def changed(model, column, by):
    copy = Forecaster(model.config)
    copy.set_weights(model.get_weights())
    copy.head.bias.assign_add(np.broadcast_to(by * np.eye(5)[column], copy.head.bias.shape))
    return copy


def test_a_model_that_overreaches_goes_halfway_back(refinement):
    model = changed(refinement.start, 0, 1.0)
    refinement(model)
    np.testing.assert_allclose(model.head.bias.numpy()[..., 0], 0.5)


def test_ellipses_are_widened_as_far_as_coverage_needs(refinement):
    validation, examples = refinement.validation, refinement.validation.examples
    widths = []
    for off in (0.1, 1.5):
        model = changed(refinement.start, 1, off)
        Refinement(validation, changed(model, 1, 0.0))(model)
        modes = validation.modes(model)
        assert metrics.is_covered(modes, examples.future, examples.future_valid).mean() >= 0.9
        widths.append(model.head.bias.numpy()[..., 2].max())
    assert widths[0] == 0 < widths[1]
