"""Turns a head's outputs into trajectories in the targets' frames. Needs no TensorFlow."""

import numpy as np

from drivecore.arrays import Arrays, FloatArray, softmax
from rotr_tf.config import ModelConfig
from rotr_tf.forecasts import Modes
from rotr_tf.inputs.examples import Examples


def decode(outputs: Arrays, examples: Examples, config: ModelConfig) -> Modes:
    """Returns the modes of a batch, the likeliest first."""
    match config.head.kind:
        case "gaussian":
            xy, covariance = unpack(outputs["y_pred"][:, None])
            return Modes(xy, np.ones((len(xy), 1)), covariance)
        case "gmm_cvae":
            return _mixture(outputs["y_pred"], outputs["logits"])
        case "grid":
            return _sampled_from_grids(outputs["logits"], examples, config)


def unpack(y_pred: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Returns means [..., step, xy] and covariances [..., step, 2, 2] from [..., 5T]."""
    steps = y_pred.shape[-1] // 5
    mean, log_variance, rho = np.split(y_pred.astype(np.float64), [2 * steps, 4 * steps], axis=-1)
    sigma = np.exp(log_variance / 2).reshape(*rho.shape, 2)
    correlation = np.where(np.eye(2, dtype=bool), 1.0, rho[..., None, None])
    return mean.reshape(sigma.shape), correlation * sigma[..., :, None] * sigma[..., None, :]


def _mixture(y_pred: FloatArray, logits: FloatArray) -> Modes:
    order = np.argsort(-logits, axis=-1, kind="stable")
    xy, covariance = unpack(np.take_along_axis(y_pred, order[..., None], axis=1))
    return Modes(xy, softmax(np.take_along_axis(logits.astype(np.float64), order, 1)), covariance)


def _sampled_from_grids(logits: FloatArray, examples: Examples, config: ModelConfig) -> Modes:
    from rotr_tf.samplers import SAMPLERS  # Slow to import, and the other heads do without.

    heat_maps, inputs = softmax(logits, axis=(2, 3)), config.inputs
    pixel_m = examples.pixel_m.astype(np.float64)
    cell_m = pixel_m[:, None] * [1, -1]
    origin = np.tile(inputs.origin_px, (len(heat_maps), 1))
    velocity, t_s = examples.velocity / cell_m, np.array(inputs.t_s)
    sampler = SAMPLERS[config.head.sampler]
    cells, probability = sampler(heat_maps, origin, velocity, pixel_m, t_s, config.head.modes)
    xy = (cells - origin[:, None, None]) * cell_m[:, None, None]
    return Modes(xy, probability, heat_maps=heat_maps)
