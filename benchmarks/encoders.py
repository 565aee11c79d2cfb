"""The forecaster's error against its training compute, with vectors and with a raster.

    python benchmarks/encoders.py TRAFFIC OUT

TRAFFIC has simulated scenes in `train` and `val`. Each run has the bundled model's head and data
settings, and a schedule of its own length. The last point is the bundled model itself.
"""

import sys
from pathlib import Path

import tensorflow as tf
from efficiency import step_flop
from matplotlib.figure import Figure

import rotr_tf
from drivecore import configs
from drivecore.tables import markdown_table
from drivecore.training.trainer import Trainer
from rotr_tf import bundled
from rotr_tf.config import RUNS, RunConfig
from rotr_tf.datasets import splits
from rotr_tf.datasets.store import open_store
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.training.task import ForecastTask

BUDGETS_TFLOP = (0.3, 1.2)
SHORT = {"batch_size": 256, "warmup_steps": 10, "val_cases": 64, "validate_every": 10**6}
SHORT |= {"learning_rate": 0.004, "seed": 0}
FIRST_RUN_STEPS = 5000  # The bundled configuration is that of the second.
ERRORS = {"top-1": "top1/l2_5s", "best of 5": "best5/l2_5s"}


def example_tflop(config: RunConfig) -> float:
    """Returns what the network takes to learn from one example."""
    stream = ExampleStream(splits.whole(open_store(bundled.TRAFFIC / "val"), "val"), config)
    trainer = Trainer(ForecastTask(config, stream, None), config.train)
    return step_flop(trainer, tf.nest.map_structure(tf.constant, stream.batch(0, slice(1)))) / 1e12


def errors_m(model: Path | None, traffic: Path) -> list[float]:
    """Returns the errors of moving vehicles."""
    report = rotr_tf.evaluate(
        traffic / "val", model, runtime="tensorflow", targets="vehicle", every_s=10
    )
    return [report.groups["moving"].scores["model"][name] for name in ERRORS.values()]


def plot(rows: list[list], path: Path) -> None:
    """Draws each error against compute."""
    figure = Figure((7, 2.8), layout="constrained")
    for column, (axes, name) in enumerate(zip(figure.subplots(1, 2), ERRORS, strict=True), 3):
        for form in ("vectors", "raster"):
            points = [(row[2], row[column]) for row in rows if row[0] == form]
            axes.semilogx(*zip(*points, strict=True), "o-", label=form)
        axes.set(xlabel="training compute, TFLOP", ylabel=f"{name} error at 5 s, m", ylim=0)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    """Prints a Markdown table, and writes `compute.png`."""
    traffic, out = map(Path, sys.argv[1:])
    shipped, rows, costs = RUNS.stored_config(None), [], {}
    for form in ("raster", "vectors"):
        config = configs.override(shipped, SHORT | {"form": form})
        costs[form] = example_tflop(config)
        for budget in BUDGETS_TFLOP:
            steps = round(budget / costs[form] / config.train.batch_size)
            workdir, schedule = out / f"{form}-{budget}", {"steps": steps, "decay_steps": steps}
            rotr_tf.train(
                workdir, traffic / "train", val_data=traffic / "val", preset=config, set=schedule
            )
            rows.append(
                [form, steps * config.train.batch_size, budget, *errors_m(workdir, traffic)]
            )
    examples = (FIRST_RUN_STEPS + shipped.train.steps) * shipped.train.batch_size
    rows.append(["vectors", examples, examples * costs["vectors"], *errors_m(None, traffic)])
    plot(rows, out / "compute.png")
    cells = [[row[0], f"{row[1]:,}", *(f"{value:.2f}" for value in row[2:])] for row in rows]
    print(markdown_table(["encoder", "examples", "TFLOP", *ERRORS], cells))


if __name__ == "__main__":
    main()
