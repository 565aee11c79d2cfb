"""What the tracer brings to the training loop."""

import dataclasses

from drivecore.arrays import Arrays
from hrnet_maps.config import RunConfig
from hrnet_maps.datasets.stream import ExampleStream
from hrnet_maps.model.network import Network, Tensors, build_network
from hrnet_maps.training.objective import example_losses
from hrnet_maps.training.validation import Validation


@dataclasses.dataclass(frozen=True)
class TracingTask:
    """Tracing as a `drivecore.training.trainer.Task`."""

    config: RunConfig
    stream: ExampleStream
    validation: Validation
    source: Network | None = None

    def build_model(self) -> Network:
        model = build_network(self.config.model)
        if self.source is not None:
            model.start_from(self.source)
        return model

    def batch(self, step: int, rows: slice) -> Arrays:
        return self.stream.batch(step, rows)

    def losses(self, model: Network, batch: Tensors) -> Tensors:
        return example_losses(model, batch, self.config.loss)

    def validate(self, model: Network, step: int) -> float:
        return self.validation(model, step)
