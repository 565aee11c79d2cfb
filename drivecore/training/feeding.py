"""Makes batches on background threads: each worker only the rows of its own devices."""

import collections
import itertools
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import loky
import tensorflow as tf

from drivecore.arrays import Arrays
from drivecore.training.config import TrainConfig
from drivecore.training.devices import Cluster

_MOST_THREADS = 32


def feed(
    batch: Callable[[int, slice], Arrays], cluster: Cluster, config: TrainConfig, first_step: int
) -> Generator[Any]:
    """Yields the distributed batches from `first_step` up to `config.steps`, in order.

    Args:
        batch: Returns some rows of a step's global batch. Its errors reach the caller as they are.
        cluster: The devices.
        config: Gives the batch size and the number of threads.
        first_step: Where to begin.
    """
    strategy = cluster.strategy
    size = config.batch_size // strategy.num_replicas_in_sync
    numbered = strategy.experimental_distribute_values_from_function(_replica_of)
    replicas = [int(replica) for replica in strategy.experimental_local_results(numbered)]
    # Copying to a GPU here overlaps the step before. A TPU takes its input from the host.
    places = cluster.devices if cluster.kind == "GPU" else [None] * len(replicas)

    def load(step: int) -> dict[int, Any]:
        parts = {}
        for replica, place in zip(replicas, places, strict=True):
            rows = batch(step, slice(replica * size, (replica + 1) * size))
            with tf.device(place):
                parts[replica] = {name: tf.constant(array) for name, array in rows.items()}
        return parts

    def distribute(parts: dict[int, Any]) -> Any:
        return strategy.experimental_distribute_values_from_function(
            lambda context: parts[_replica_of(context)]
        )

    threads = config.input_threads or min(_MOST_THREADS, loky.cpu_count())
    pool = ThreadPoolExecutor(threads, "input")
    orders = (pool.submit(load, step) for step in range(first_step, config.steps))
    try:
        ordered = collections.deque(itertools.islice(orders, threads))
        while ordered:
            ordered.extend(itertools.islice(orders, 1))
            yield distribute(ordered.popleft().result())
    finally:
        pool.shutdown(cancel_futures=True)


def _replica_of(context: tf.distribute.experimental.ValueContext) -> int:
    return int(context.replica_id_in_sync_group)
