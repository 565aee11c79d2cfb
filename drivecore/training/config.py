"""Settings of the training loop."""

import dataclasses
import math
from typing import Literal

from drivecore.configs import Count, NonNegative, Positive, Whole

Strategy = Literal["auto", "mirrored", "multi_worker", "tpu"]

_FEWEST_STEPS = 10  # Between validations by passes. Fewer hardly move the weights.


@dataclasses.dataclass(frozen=True)
class TrainConfig:
    """How to optimise.

    Nothing depends on `steps`, so a run that is extended equals one that was long from the start.

    Attributes:
        steps: When to stop.
        batch_size: Examples a step, over all devices.
        seed: Decides the first weights, the order of the data and its augmentation.
        optimizer: Its name.
        learning_rate: The peak, reached after `warmup_steps`.
        warmup_steps: Length of the linear rise.
        decay_steps: When the cosine decay ends, at a twentieth of the peak.
        weight_decay: Decoupled, as in AdamW.
        clip_norm: Largest global norm of the gradient.
        precision: Keras dtype policy. Losses are always float32.
        xla: Whether to compile the step; `auto` does on accelerators only.
        strategy: `auto` uses every GPU it finds; `mirrored`, every logical CPU if there is none;
            `multi_worker`, the devices of every worker in `TF_CONFIG`.
        tpu: Name or address of the TPU, for that strategy.
        input_threads: Threads that make batches; 0 for one a core.
        log_every: Steps between scalar summaries.
        validate_every: Steps between validations.
        validate_passes: Passes over the data between validations, if those take fewer steps; 0 to
            count steps alone.
        patience: The run stops after so many validations without a better model, not counting
            those of the warm-up; 0 for never.
        checkpoint_every: Steps between checkpoints.
    """

    steps: Count = 2500
    batch_size: Count = 256
    seed: Whole = 0
    optimizer: Literal["muon", "adamw", "sgd"] = "muon"
    learning_rate: Positive = 4e-3
    warmup_steps: Whole = 30
    decay_steps: Count = 2500
    weight_decay: NonNegative = 0.05
    clip_norm: Positive = 5.0
    precision: Literal["float32", "mixed_bfloat16"] = "float32"
    xla: Literal["auto", "on", "off"] = "auto"
    strategy: Strategy = "auto"
    tpu: str = "local"
    input_threads: Whole = 0
    log_every: Count = 50
    validate_every: Count = 250
    validate_passes: NonNegative = 0.0
    patience: Whole = 0
    checkpoint_every: Count = 250

    def validation_interval(self, examples: int) -> int:
        """Returns the steps between validations, given the examples of one pass, or 0."""
        steps = math.ceil(self.validate_passes * examples / self.batch_size)
        return min(self.validate_every, max(steps, _FEWEST_STEPS) if steps else self.validate_every)


FREE_ON_RESUME = (
    "steps",
    "strategy",
    "tpu",
    "input_threads",
    "xla",
    "log_every",
    "patience",
    "checkpoint_every",
)
"""Fields that may differ when a run is continued."""
