"""The bivariate normal loss of the supplement to Rules of the Road (Equation 1, Figure 1)."""

import tensorflow as tf


def binormal_log_likelihood_loss(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    """Returns the negative log-likelihood, averaged over steps and without log 2 pi.

    Args:
        y_true: [batch, 2T] positions, x and y interleaved.
        y_pred: [batch, 5T]: 2T means and 2T log-variances, both interleaved, then T correlations.
            Correlations are taken as given, and must lie strictly between -1 and 1.

    Returns:
        [batch] losses.
    """
    return tf.reduce_mean(binormal_step_losses(y_true, y_pred), axis=-1)


def binormal_step_losses(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    """Returns [..., T] the terms of Equation 1, for [..., 2T] and [..., 5T] that broadcast."""
    y_pred = tf.convert_to_tensor(y_pred)
    y_true = tf.convert_to_tensor(y_true)
    steps = y_pred.shape[-1] // 5
    if (y_true.shape[-1], y_pred.shape[-1]) != (2 * steps, 5 * steps):
        widths = f"{y_true.shape[-1]} and {y_pred.shape[-1]}"
        raise ValueError(f"y_true and y_pred must be 2T and 5T wide, not {widths}")
    if y_pred.dtype.size < tf.float32.size:  # Half precision overflows on squared errors.
        y_pred = tf.cast(y_pred, tf.float32)

    mean, log_variance, rho = tf.split(y_pred, [2 * steps, 2 * steps, steps], axis=-1)
    z = (tf.cast(y_true, y_pred.dtype) - mean) * tf.exp(-0.5 * log_variance)
    zx, zy = z[..., 0::2], z[..., 1::2]
    one_minus_rho_squared = (1 - rho) * (1 + rho)
    log_variances = log_variance[..., 0::2] + log_variance[..., 1::2]
    log_determinant = log_variances + tf.math.log(one_minus_rho_squared)
    mahalanobis_squared = (zx * zx + zy * zy - 2 * rho * zx * zy) / one_minus_rho_squared
    return 0.5 * (log_determinant + mahalanobis_squared)


def masked_mean(values: tf.Tensor, valid: tf.Tensor) -> tf.Tensor:
    """Averages [..., step] values over the valid steps. With none, the result is 0."""
    count = tf.reduce_sum(tf.cast(valid, values.dtype), axis=-1)
    return tf.reduce_sum(tf.where(valid, values, 0.0), axis=-1) / tf.maximum(count, 1.0)


def distances(truth: tf.Tensor, forecast: tf.Tensor) -> tf.Tensor:
    """Returns the distances between [..., xy] points, with a gradient even where they agree."""
    return tf.sqrt(tf.reduce_sum(tf.square(truth - forecast), axis=-1) + 1e-4)
