"""Training speed beside the same step on one cached batch, and memory along the way.

python benchmarks/training.py [compact|paper] [STEPS]
"""

import itertools
import sys
import time
from collections.abc import Iterator

import psutil

from drivecore import configs
from drivecore.training.trainer import Trainer
from rotr_tf import bundled
from rotr_tf.config import PRESETS
from rotr_tf.datasets import splits
from rotr_tf.datasets.store import open_store
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.training.task import ForecastTask

ROUNDS = 4


def main() -> None:
    """Alternates the two, so that a change in the machine's speed hits both."""
    preset, steps = (sys.argv[1:] or ["compact"])[0], int((sys.argv[2:] or [50])[0])
    config = configs.override(PRESETS[preset], {"steps": 10**6})
    stream = ExampleStream(splits.whole(open_store(bundled.TRAFFIC), "train"), config)
    trainer = Trainer(ForecastTask(config, stream, lambda model, step: 0.0), config.train)
    batches = trainer.batches()
    cached = next(batches)
    trainer.train(cached)

    def rate(source: Iterator[object]) -> float:
        start = time.perf_counter()
        for batch in itertools.islice(source, steps):
            trainer.train(batch)["loss"].numpy()
        return steps * config.train.batch_size / (time.perf_counter() - start)

    for _ in range(ROUNDS):
        streamed, repeated = rate(batches), rate(itertools.repeat(cached))
        resident_mb = psutil.Process().memory_info().rss / 1e6
        print(
            f"streamed {streamed:,.1f} examples/s, cached {repeated:,.1f}, ratio "
            f"{streamed / repeated:.2f}; resident {resident_mb:,.0f} MB"
        )


if __name__ == "__main__":
    main()
