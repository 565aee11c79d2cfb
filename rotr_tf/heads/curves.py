"""`compact`'s form of both Gaussian heads: each mode is a smooth curve with its ellipses."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops
from numpy.typing import ArrayLike

from drivecore.scene import AgentClass
from rotr_tf import curves, losses
from rotr_tf.config import ModelConfig
from rotr_tf.heads import binormal
from rotr_tf.heads.base import Head, Tensors

MAX_ACCELERATION_MPS2 = 7.0

_LARGEST_LOG_GAIN = 1.5
_WEIGHED_AT_S = 4.0  # Errors are scaled to this time, or the furthest steps would decide alone.
_FAR_OFF_M = 12.0
_LEAD, _MOST_LENT = 0.002, 0.9  # Of the first mode's probability; of another's.
_CLASS_WEIGHTS = np.array([1.0, 1.5, 2.5, 1.0], np.float32)  # Slow road users err by less.
_LIKELIHOOD_WEIGHT = 0.5


@keras.saving.register_keras_serializable("rotr_tf")
class CurveHead(Head):
    """Outputs `curves`, [batch, mode, control, 5], besides the outputs of the paper's head.

    A control point of `rotr_tf.curves` holds a velocity, two log-variances and a correlation. No
    mode exceeds `MAX_ACCELERATION_MPS2`, and the first is always the likeliest.
    """

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.modes = config.head.modes if config.head.kind == "gmm_cvae" else 1
        self.horizon_s = config.labelled.horizon_s
        control_s = np.maximum(curves.control_times(self.horizon_s), 0).astype(np.float32)[:, None]
        self.unit_mps = 0.3 + 0.3 * control_s
        self.usual_log_variance = 2 * np.log(0.06 + 0.1 * control_s + 0.07 * control_s**2)
        self.anchors = np.resize(np.array(binormal.ANCHORS, np.float32), (self.modes, 1, 2))
        self.hidden = layers.Dense(config.head.width, "relu", name="hidden")
        exact = {"kernel_initializer": "zeros", "dtype": "float32"}
        self.log_gain = layers.Dense(1, **exact, name="log_gain")
        if self.modes > 1:
            self.prior = layers.Dense(self.modes - 1, **exact, name="prior")
        # Time is the kernel's own axis, so that weights carry over to another horizon.
        shape = (self.modes, len(control_s), 5)
        self.kernel = self.add_weight((config.head.width, *shape), "zeros", autocast=False)
        self.bias = self.add_weight(shape, "zeros", autocast=False, name="bias")

    def call(self, embedding: KerasTensor, inputs: Tensors) -> Tensors:
        controls, logits = self._controls(embedding)
        y_pred = self._points(controls, inputs["velocity"], self.config.inputs.t_s)
        whole = controls + ops.pad(inputs["velocity"], [(0, 0), (0, 3)])[:, None, None]
        if self.config.head.kind == "gaussian":
            return {"curves": whole, "y_pred": y_pred[:, 0]}
        return {"curves": whole, "y_pred": y_pred, "logits": _first_leads(logits, controls)}

    def example_losses(self, embedding: KerasTensor, batch: Tensors) -> Tensors:
        """Distances place the curves, wins give them their odds, and likelihood their ellipses."""
        head, t_s, valid = self.config.head, self.config.labelled.t_s, batch["future_valid"]
        controls, logits = self._controls(embedding)
        y_pred = self._points(controls, batch["velocity"], t_s)
        distance = losses.distances(batch["future"][:, None], binormal.means_of(y_pred))
        distance *= _WEIGHED_AT_S / np.maximum(np.array(t_s, np.float32), 1)
        weight = ops.take(_CLASS_WEIGHTS, batch["classes"])
        whole_way = losses.masked_mean(distance, valid[:, None])
        wins = ops.one_hot(ops.argmin(whole_way, axis=-1), self.modes)
        shown = ops.stop_gradient(_first_leads(logits, controls))
        # Being concave, this makes the first mode choose a side at a fork, and not run between.
        likeliest = _FAR_OFF_M * ops.log1p(whole_way[:, 0] / _FAR_OFF_M)
        nearest = self._nearest(distance, shown, batch) + ops.min(whole_way, axis=-1)
        placing = weight * (head.distance_weight * likeliest + head.nearest_weight * nearest / 2)

        means, spread = y_pred[..., : 2 * len(t_s)], y_pred[..., 2 * len(t_s) :]
        y_true = ops.reshape(batch["future"], (-1, 1, 2 * len(t_s)))
        placed = ops.concatenate([ops.stop_gradient(means), spread], axis=-1)
        log_odds = ops.log_softmax(logits)
        log_joint = shown[..., None] - losses.binormal_step_losses(y_true, placed)
        nll = losses.masked_mean(-ops.logsumexp(log_joint, axis=1), valid)
        choosing = ops.where(ops.any(valid, axis=-1), -ops.sum(wins * log_odds, axis=-1), 0.0)
        return {
            "loss": placing + _LIKELIHOOD_WEIGHT * (nll + choosing),
            "binormal": nll,
            "likeliest_m": whole_way[:, 0],
            "nearest_m": ops.min(whole_way, axis=-1),
            "mode_wins": wins,
        }

    def widen(self, factors: ArrayLike) -> None:
        """Makes the ellipses about [mode] times wider, by changing the weights."""
        change = np.zeros(self.bias.shape, np.float32)
        change[..., 2:4] = 2 * np.log(factors)[:, None, None]
        self.bias.assign_add(change)

    def _nearest(self, distance: KerasTensor, logits: KerasTensor, batch: Tensors) -> KerasTensor:
        """Returns [batch] the mean distance of each step's nearest mode.

        The paper scores a vehicle by the best of five, so its least likely mode does not count.
        """
        if self.modes > 1:
            is_vehicle = ops.cast(batch["classes"] == AgentClass.VEHICLE.value, "float32")
            least_likely = ops.one_hot(ops.argmin(logits, axis=-1), self.modes)
            distance += 1e4 * (is_vehicle[:, None] * least_likely)[..., None]
        return losses.masked_mean(ops.min(distance, axis=1), batch["future_valid"])

    def _controls(self, embedding: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
        """Returns controls, their velocities less the present one, and [batch, mode] logits."""
        hidden = ops.cast(self.hidden(embedding), "float32")
        raw = ops.matmul(hidden, ops.reshape(self.kernel, (hidden.shape[-1], -1)))
        raw = ops.reshape(raw, (-1, *self.bias.shape)) + self.bias
        # One gain for each target lets a walker's centimetres and a car's metres share the weights.
        log_gain = _LARGEST_LOG_GAIN * ops.tanh(self.log_gain(hidden))
        gain = log_gain[..., None, None]
        velocity = (raw[..., :2] + 1.5 * self.anchors) * self.unit_mps * ops.exp(gain)
        log_variance, rho = binormal.bound(
            raw[..., 2:4] + self.usual_log_variance + 2 * gain, raw[..., 4:]
        )
        logits = 0 * log_gain
        if self.modes > 1:
            logits = ops.concatenate([logits, self.prior(hidden)], axis=-1)
        return ops.concatenate([_feasible(velocity), log_variance, rho], axis=-1), logits

    def _points(
        self, controls: KerasTensor, velocity: KerasTensor, t_s: tuple[float, ...]
    ) -> KerasTensor:
        """Returns [batch, mode, 5T] at some times, in the layout that the loss reads."""
        blend, integral = curves.bases(t_s, self.horizon_s)
        columns = np.eye(5)
        parts = [(integral, columns[:2]), (blend, columns[2:4]), (blend, columns[4:])]
        linear = np.vstack([np.kron(*part) for part in parts]).T.astype(np.float32)
        flat = ops.reshape(controls, (-1, self.modes, len(linear)))
        steady = velocity[:, None] * np.array(t_s, np.float32)[:, None]
        steady = ops.reshape(steady, (-1, 1, 2 * len(t_s)))
        return ops.matmul(flat, linear) + ops.pad(steady, [(0, 0), (0, 0), (0, 3 * len(t_s))])


def _first_leads(logits: KerasTensor, controls: KerasTensor) -> KerasTensor:
    """Returns [batch, mode] log-probabilities, of which the first is the highest.

    The first mode is the best single guess, but a twin often ends nearer still. It borrows what it
    lacks from the modes that are most like it, so that each manoeuvre keeps its probability.
    """
    if logits.shape[-1] == 1:
        return logits
    first, others = ops.split(ops.softmax(logits), [1], axis=-1)
    lacking = ops.max(others, axis=-1, keepdims=True) + _LEAD - first
    unlike = ops.sum(ops.square(controls[:, 1:, :, :2] - controls[:, :1, :, :2]), axis=(2, 3))
    lends_sooner = ops.cast(unlike[:, None] < unlike[..., None], "float32")
    spare = _MOST_LENT * others
    lent = ops.minimum(ops.relu(lacking - ops.sum(lends_sooner * spare[:, None], axis=-1)), spare)
    shares = ops.concatenate([first + ops.sum(lent, axis=-1, keepdims=True), others - lent], -1)
    return ops.log(shares + 1e-9)


def _feasible(velocity: KerasTensor) -> KerasTensor:
    """Shortens the steps between [..., control, xy] velocities that are too large."""
    change = velocity[:, :, 1:] - velocity[:, :, :-1]
    squared = ops.sum(change * change, axis=-1, keepdims=True) / MAX_ACCELERATION_MPS2**2
    excess = change * (1 - ops.rsqrt(ops.maximum(squared, 1.0)))
    count = velocity.shape[2]
    summed = np.kron(np.tri(count, count - 1, -1), np.eye(2)).T.astype(np.float32)
    flat = ops.reshape(excess, (-1, len(summed)))
    return velocity - ops.reshape(ops.matmul(flat, summed), (-1, *velocity.shape[1:]))
