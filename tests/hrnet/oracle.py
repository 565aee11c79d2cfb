"""What `compact` would draw if its backbone saw the labels and its review changed nothing."""

import numpy as np
import tensorflow as tf

from hrnet_maps.datasets.fields import field_targets
from hrnet_maps.decoding import fields
from hrnet_maps.model.fields import Fields
from hrnet_maps.model.following import Follower
from hrnet_maps.training.field_losses import Truth


def true_fields(labels, config, faintness=0.0):
    """Returns the fields of labels. Presence falls by `faintness` a metre, from left to right."""
    truth = Truth({name: x[None] for name, x in field_targets(labels, config).items()}, 1.0)
    present = truth.near.numpy() * (np.linalg.norm(truth.offset_m, axis=-1) < 0.85)
    noise = np.random.default_rng(0).normal(0, 0.3, present.shape)
    fading = faintness * np.linspace(0, 48, present.shape[-1])
    logit = (present * (12 - fading) - 6 + noise).astype(np.float32)
    return Fields(logit, truth.offset_m, truth.axis, None, None)


def oracle(config):
    """Returns a function from labels to their tracing, with edges."""
    find = tf.function(lambda found: Follower(found, config).find(), autograph=False)

    def trace(labels, faintness=0.0):
        paths = find(true_fields(labels, config, faintness))
        outputs = {name: x.numpy()[0] for name, x in paths._asdict().items()}
        outputs |= {"vertices_m": outputs["xy_m"], "on_logit": 9 * outputs["drawn"]}
        outputs["real_logit"] = np.full(outputs["start"].shape, 9.0)
        outputs["type_logits"] = np.zeros((*outputs["start"].shape, 3))
        return fields.decode(outputs, config, edges=True)

    return trace
