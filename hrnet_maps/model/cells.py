"""The supplement's recurrent cells. Each call is one step on [batch, row, column, channel]."""

from typing import Any

from keras import KerasTensor, layers, ops

from hrnet_maps.model.blocks import Conv2D, Shape, Size, pair, same_padding, serializable


class _Cell(layers.Layer):
    """One convolution over the input and the hidden state together."""

    gates = 1

    def __init__(self, kernel: Size, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel_size, self.channels = pair(kernel), channels
        width, padding = self.gates * channels, same_padding(kernel)
        self.conv = Conv2D(kernel, width, 1, padding, gain=0.7, dtype=self.dtype_policy)

    def build(self, x_shape: Shape) -> None:
        self.conv.build((*x_shape[:-1], x_shape[-1] + self.channels))

    def blank(self, x: KerasTensor) -> KerasTensor:
        """Returns the zeros that a state starts from."""
        return ops.zeros((*ops.shape(x)[:-1], self.channels), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kernel": self.kernel_size, "channels": self.channels}


@serializable
class ConvRNN(_Cell):
    """A vanilla RNN with convolutions for its matrix products, and hardtanh for its tanh."""

    def call(self, x: KerasTensor, hidden: KerasTensor | None = None) -> KerasTensor:
        """Returns the next hidden state."""
        hidden = self.blank(x) if hidden is None else hidden
        return ops.hard_tanh(self.conv(ops.concatenate([x, hidden], -1)))


@serializable
class ConvLSTM(_Cell):
    """An LSTM with convolutions for its matrix products."""

    gates = 4

    def call(
        self, x: KerasTensor, state: tuple[KerasTensor, KerasTensor] | None = None
    ) -> tuple[KerasTensor, KerasTensor]:
        """Returns the next (hidden state, cell state)."""
        hidden, cell = (self.blank(x), self.blank(x)) if state is None else state
        gates = self.conv(ops.concatenate([x, hidden], -1))
        input_gate, forget_gate, output_gate, candidate = ops.split(gates, 4, -1)
        cell = ops.sigmoid(forget_gate) * cell + ops.sigmoid(input_gate) * ops.tanh(candidate)
        return ops.sigmoid(output_gate) * ops.tanh(cell), cell
