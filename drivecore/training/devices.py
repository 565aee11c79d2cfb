"""Finds the devices of a run, and joins the other workers of a cluster."""

import dataclasses
import functools
import json
import logging
import os
import shutil
import subprocess

import tensorflow as tf

from drivecore.errors import UserError
from drivecore.training.config import TrainConfig
from drivecore.training.startup import start_tensorflow

_CLUSTER_EXAMPLE = json.dumps(
    {"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}
)

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Cluster:
    """Where a run trains: one process or several, each with one device or several.

    Attributes:
        strategy: Spans every device of every worker.
        devices: Names of this process's devices.
        workers: How many processes take part.
        is_chief: Whether this is the one that writes.
    """

    strategy: tf.distribute.Strategy
    devices: tuple[str, ...]
    workers: int = 1
    is_chief: bool = True

    @property
    def kind(self) -> str:
        """CPU, GPU or TPU."""
        return str(tf.DeviceSpec.from_string(self.devices[0]).device_type)

    def largest(self, value: int) -> int:
        """Returns the largest of the workers' values. Every worker must call it, and waits."""
        if self.workers == 1:
            return value
        with self.strategy.scope():
            each = self.strategy.experimental_distribute_values_from_function(
                lambda _: tf.constant([value], tf.int64)
            )
        return int(self.strategy.gather(each, axis=0).numpy().max())


def connect(config: TrainConfig) -> Cluster:
    """Returns the devices that a configuration asks for.

    TensorFlow can join a cluster or a TPU only before its first operation, so call this early.
    """
    cluster = _connect(config.strategy, config.tpu)
    replicas = cluster.strategy.num_replicas_in_sync
    if config.batch_size % replicas:
        raise UserError(f"{replicas} devices cannot share a batch of {config.batch_size} evenly")
    return cluster


def warn_of_unusable_gpu() -> None:
    """Says so if NVIDIA's driver lists a GPU that TensorFlow does not see."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    program = shutil.which("nvidia-smi")
    if hidden or program is None or tf.config.list_physical_devices("GPU"):
        return
    listing = subprocess.run([program, "--list-gpus"], capture_output=True, text=True, check=False)
    if listing.stdout.startswith("GPU "):
        log.warning(
            "Warning: TensorFlow cannot use this machine's GPU, so training runs on the CPU. "
            "It probably lacks CUDA's libraries: pip install 'rotr-tf[gpu]'"
        )


@functools.cache  # A second strategy in one process would reuse the first one's collective keys.
def _connect(strategy: str, tpu: str) -> Cluster:
    if strategy == "tpu":
        return _tpu(tpu)
    start_tensorflow()
    warn_of_unusable_gpu()
    if strategy == "multi_worker":
        return _workers()
    gpus, cpus = (tf.config.list_logical_devices(kind) for kind in ("GPU", "CPU"))
    names = tuple(device.name for device in gpus or cpus[: 1 if strategy == "auto" else None])
    if strategy == "auto" and len(names) == 1:
        return Cluster(tf.distribute.get_strategy(), names)
    return Cluster(tf.distribute.MirroredStrategy(list(names)), names)


def _workers() -> Cluster:
    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    try:
        jobs, task = resolver.cluster_spec().as_dict(), (resolver.task_type, resolver.task_id)
        members = [(job, i) for job in ("chief", "worker") for i in range(len(jobs.get(job, ())))]
        rank = members.index(task)
    except (ValueError, TypeError, AttributeError) as error:
        wanted = f"TF_CONFIG must list the workers and name this one, as in {_CLUSTER_EXAMPLE}"
        raise UserError(wanted) from error
    log.info("Worker %d of %d: waiting for the others.", rank + 1, len(members))
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
    except (RuntimeError, tf.errors.OpError) as error:
        raise UserError(f"cannot join the workers of TF_CONFIG: {first_line(error)}") from error
    return Cluster(strategy, tuple(strategy.extended.worker_devices), len(members), rank == 0)


def _tpu(name: str) -> Cluster:
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver.connect(name)
        strategy = tf.distribute.TPUStrategy(resolver)
    except (ValueError, RuntimeError, tf.errors.OpError) as error:
        raise UserError(f"cannot use the TPU {name!r}: {first_line(error)}") from error
    return Cluster(strategy, tuple(strategy.extended.worker_devices))


def first_line(error: Exception) -> str:
    """Returns the start of one of TensorFlow's long messages."""
    return str(error).strip().partition("\n")[0][:300]
