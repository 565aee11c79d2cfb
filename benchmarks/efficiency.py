"""How near training comes to the machine's rate of matrix multiplication, and what feeding takes.

python benchmarks/efficiency.py [rotr-paper hrnet-paper rotr-compact hrnet-compact]
"""

import itertools
import math
import sys
import time

import tensorflow as tf
from measure import best_seconds

import hrnet_maps.config
import hrnet_maps.datasets.stream
import rotr_tf.config
from drivecore import configs
from drivecore.tables import markdown_table
from drivecore.training.trainer import Task, Trainer
from hrnet_maps.datasets.splits import open_splits
from hrnet_maps.training.task import TracingTask
from rotr_tf import bundled
from rotr_tf.datasets import splits
from rotr_tf.datasets.store import open_store
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.training.task import ForecastTask

MATRIX = 3072
SECONDS = 15.0


def matmul_rate() -> float:
    """Returns FLOP a second of a large float32 product."""
    matrix = tf.random.normal((MATRIX, MATRIX))
    return 2 * MATRIX**3 / best_seconds(lambda: tf.matmul(matrix, matrix).numpy())


def make_task(name: str) -> ForecastTask | TracingTask:
    """Returns a preset's task on its default data."""
    command, preset = name.split("-")
    if command == "rotr":
        config = configs.override(rotr_tf.config.PRESETS[preset], {"train.steps": 10**6})
        stream = ExampleStream(splits.whole(open_store(bundled.TRAFFIC), "train"), config)
        return ForecastTask(config, stream, None)
    second_stage = {"train.steps": 10**6, "draw_from_step": 0}  # The first runs only a part.
    config = configs.override(hrnet_maps.config.PRESETS[preset], second_stage)
    stream = hrnet_maps.datasets.stream.ExampleStream(open_splits(config).training, config)
    return TracingTask(config, stream, None)


def step_flop(trainer: Trainer, batch: object) -> float:
    """Counts only the multiplications and additions of convolutions and matrix products.

    Each is done once forward, once for its weights, and once for its input if that needs a
    gradient. The network's own operations are counted, however the gradients are computed.
    """
    losses = tf.function(lambda rows: trainer.task.losses(trainer.model, rows), autograph=False)
    graph = losses.get_concrete_function(batch).graph
    weights = {id(variable.value.handle) for variable in trainer.model.trainable_variables}
    learned, total = {inner.op for outer, inner in graph.captures if id(outer) in weights}, 0
    for operation in graph.get_operations():
        inputs = [tensor.op in learned for tensor in operation.inputs]
        if any(inputs) and operation.type not in ("StopGradient", "Shape"):
            learned.add(operation)
        if operation.type in ("Conv2D", "Conv3D", "MatMul", "BatchMatMulV2"):
            first, second = (tensor.shape for tensor in operation.inputs)
            inner = math.prod(second[:-1]) if "Conv" in operation.type else first[-1]
            total += 2 * math.prod(operation.outputs[0].shape) * inner * (1 + sum(inputs))
    return total


def input_rate(task: Task, size: int) -> float:
    """Returns examples for each second of processor time, on examples not seen before."""
    task.batch(0, slice(None))
    start, steps = time.process_time(), 0
    while time.process_time() - start < SECONDS / 5:
        steps += 1
        task.batch(10_000 + steps, slice(None))
    return steps * size / (time.process_time() - start)


def main() -> None:
    """Prints a Markdown table."""
    rows = []
    for name in sys.argv[1:] or ("rotr-paper", "hrnet-paper", "rotr-compact", "hrnet-compact"):
        task = make_task(name)
        size = task.config.train.batch_size
        feeding = input_rate(task, size)
        trainer = Trainer(task, task.config.train)
        batches = trainer.batches()
        for batch in itertools.islice(batches, 2):
            trainer.train(batch)["loss"].numpy()
        start, steps = time.perf_counter(), 0
        while time.perf_counter() - start < SECONDS:
            trainer.train(next(batches))["loss"].numpy()
            steps += 1
        rate = steps / (time.perf_counter() - start)
        batches.close()
        flop, limit = step_flop(trainer, batch), matmul_rate()
        figures = (flop / size / 1e9, rate * size, rate * flop / 1e9, limit / 1e9)
        share = f"{rate * flop / limit:.0%}"
        rows.append([name, *(f"{figure:,.2f}" for figure in figures), share, f"{feeding:,.0f}"])
    header = ["preset", "GFLOP an example", "examples a second", "GFLOP a second", "matmul"]
    print(markdown_table([*header, "share", "input, examples a core-second"], rows))


if __name__ == "__main__":
    main()
