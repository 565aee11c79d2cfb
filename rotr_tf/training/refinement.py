"""Makes a fine-tuned model more cautious before it is scored.

On a few minutes of traffic a network soon fits its examples better than it will fit new ones, so
its paths overreach and its ellipses grow too narrow.
"""

import dataclasses

import numpy as np

from drivecore.arrays import FloatArray
from rotr_tf import metrics
from rotr_tf.datasets.moments import PARKED_M
from rotr_tf.forecasts import Modes
from rotr_tf.heads.curves import CurveHead
from rotr_tf.inputs.examples import Examples
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.training.validation import Validation

_WIDENINGS = (1.0, 1.2, 1.45, 1.75, 2.1, 2.5)
_COVERAGE = 0.9
_MOVING_COVERAGE = 0.85  # Less, because choosing cases by what happened favours the surprises.


@dataclasses.dataclass(frozen=True)
class Refinement:
    """Keeps a model's weights or moves them halfway back to `start`, whichever validates better.

    The blend is from Wortsman et al., "Robust fine-tuning of zero-shot models". Either way, the
    ellipses of curves are widened until the 90% region holds 90% of the validation cases.
    """

    validation: Validation
    start: Forecaster

    def __call__(self, model: Forecaster) -> None:
        """Changes the model's weights."""
        tuned, scored = model.get_weights(), []
        for weights in (tuned, *self._halfway(model)):
            model.set_weights(weights)
            scored.append((self._widen(model), model.get_weights()))
        model.set_weights(min(scored, key=lambda pair: pair[0])[1])

    def _halfway(self, model: Forecaster) -> list[list[FloatArray]]:
        """Returns the blend, or nothing if the head is another."""
        tuned, start = model.get_weights(), self.start.get_weights()
        alike = [weight.shape for weight in tuned] == [weight.shape for weight in start]
        if not (alike and model.config.head == self.start.config.head):
            return []
        return [[(one + other) / 2 for one, other in zip(tuned, start, strict=True)]]

    def _widen(self, model: Forecaster) -> float:
        """Returns the validation score with the wider ellipses."""
        examples, modes = self.validation.examples, self.validation.modes(model)
        if isinstance(model.head, CurveHead):
            for widening in _WIDENINGS:
                factors = np.full(model.head.modes, widening)
                if model.head.modes > 1:  # A waiting car's likeliest mode is rightly narrow.
                    factors[0] = 1.0
                if _covers(wider := _wider(modes, factors), examples):
                    break
            model.head.widen(factors)
            modes = wider
        return metrics.balanced_error(modes, examples.future, examples.future_valid)


def _wider(modes: Modes, factors: FloatArray) -> Modes:
    assert modes.covariance is not None
    return modes._replace(covariance=factors[:, None, None, None] ** 2 * modes.covariance)


def _covers(modes: Modes, examples: Examples) -> bool:
    """Judges moving targets apart too, since a queue is easy to cover and would hide them."""
    covered = metrics.is_covered(modes, examples.future, examples.future_valid)
    moving = np.linalg.norm(examples.future, axis=-1).max(axis=1) >= PARKED_M
    enough_moving = covered[moving].sum() >= _MOVING_COVERAGE * moving.sum()
    return bool(covered.mean() >= _COVERAGE and enough_moving)
