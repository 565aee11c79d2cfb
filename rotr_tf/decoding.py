"""Turns a head's outputs into trajectories in the targets' frames. Needs no TensorFlow."""

import numpy as np

from drivecore.arrays import Arrays, FloatArray, softmax
from rotr_tf import curves
from rotr_tf.config import ModelConfig
from rotr_tf.forecasts import Modes
from rotr_tf.inputs.examples import Examples


def decode(
    outputs: Arrays, examples: Examples, config: ModelConfig, t_s: tuple[float, ...] | None = None
) -> Modes:
    """Returns the modes of a batch, the likeliest first, at `t_s` or the network's own times."""
    t_s = t_s or config.inputs.t_s
    if config.has_curves:
        return _along_curves(outputs, t_s, config.labelled.horizon_s)
    modes = _points(outputs, examples, config)
    return modes if t_s == config.inputs.t_s else _between_points(modes, t_s, config.inputs.t_s)


def _along_curves(outputs: Arrays, t_s: tuple[float, ...], horizon_s: float) -> Modes:
    controls = outputs["curves"].astype(np.float64)
    logits = outputs.get("logits", np.zeros(controls.shape[:2])).astype(np.float64)
    order = np.arange(len(logits))[:, None], np.argsort(-logits, axis=-1, kind="stable")
    (blend, integral), controls = curves.bases(t_s, horizon_s), controls[order]
    spread = blend @ controls[..., 2:]
    covariance = _covariance(spread[..., :2], spread[..., 2])
    return Modes(integral @ controls[..., :2], softmax(logits[order]), covariance)


def _between_points(modes: Modes, t_s: tuple[float, ...], known_s: tuple[float, ...]) -> Modes:
    """Splines free points to other times. Heat maps exist at the network's own times alone."""
    covariance = None
    if modes.covariance is not None:
        blend = np.array([np.interp(t_s, known_s, row) for row in np.eye(len(known_s))]).T
        growth = np.square(np.divide.outer(t_s, known_s))
        covariance = np.einsum("tk,bmkij->bmtij", blend * growth, modes.covariance)
    return Modes(curves.through_points(t_s, known_s) @ modes.xy, modes.probability, covariance)


def _points(outputs: Arrays, examples: Examples, config: ModelConfig) -> Modes:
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
    return mean.reshape(*rho.shape, 2), _covariance(log_variance.reshape(*rho.shape, 2), rho)


def _covariance(log_variance: FloatArray, rho: FloatArray) -> FloatArray:
    """Returns [..., 2, 2] from [..., xy] log-variances and [...] correlations."""
    x, y = np.exp(log_variance[..., 0] / 2), np.exp(log_variance[..., 1] / 2)
    return np.stack([x * x, rho * x * y, rho * x * y, y * y], axis=-1).reshape(*rho.shape, 2, 2)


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
