"""Streams training batches from a store. A batch is a function of the seed and the step."""

import functools
import threading
from typing import NamedTuple

import numpy as np

from drivecore.arrays import Arrays, FloatArray, IntArray, offsets_of
from drivecore.errors import UserError
from rotr_tf.config import RunConfig
from rotr_tf.datasets import moments, variation
from rotr_tf.datasets.splits import Subset
from rotr_tf.inputs import examples
from rotr_tf.inputs.table import SceneTable, tabulate, tabulate_tracks

_SHARDS, _WINDOW, _AUGMENT, _VARY = range(4)  # Separate random streams.


class _Shard(NamedTuple):
    table: SceneTable
    tracks: IntArray
    now_s: FloatArray


class ExampleStream:
    """Endless passes over the examples of a subset.

    Each pass deals the shards into windows of `open_shards` and shuffles within each window, so
    memory does not grow with the dataset.
    """

    def __init__(self, subset: Subset, config: RunConfig) -> None:
        self._subset, self._config = subset, config
        self._inputs = config.model.labelled
        self._varies = bool(config.data.pace or config.data.stretch or config.data.faults)
        self._lock = threading.Lock()
        self._shard = functools.lru_cache(config.data.open_shards)(self._read_shard)
        self._window = functools.lru_cache(2)(self._shuffle_window)
        self._shards = subset.shards
        self._counts = np.array([len(self._shard(int(n), None).tracks) for n in self._shards])
        if not len(self):
            classes, step_s = " or ".join(config.data.targets), self._inputs.step_s
            cause = f"no {classes} track there lasts {step_s:g} s"
            raise UserError(f"nothing to train on: {cause}; --targets chooses other classes")

    def __len__(self) -> int:
        """Returns the number of examples in one pass."""
        return int(self._counts.sum())

    def batch(self, step: int, rows: slice = slice(None)) -> Arrays:
        """Returns inputs, labels and noise for some rows of one step's batch."""
        config, size = self._config, self._config.train.batch_size
        with self._lock:
            picks = self._pick(step * size, size)
            numbers, table_of = np.unique(picks[:, 0], return_inverse=True)
            epoch = step * size // len(self) if self._varies else None
            shards = [self._shard(int(number), epoch) for number in numbers]
        requests = examples.make_requests(self._inputs, picks[:, 1], 0.0, table_of)
        for index, shard in enumerate(shards):
            mine = table_of == index
            requests["track"][mine] = shard.tracks[picks[mine, 1]]
            requests["now_s"][mine] = shard.now_s[picks[mine, 1]]

        random, data = np.random.default_rng([config.train.seed, _AUGMENT, step]), config.data
        requests["mirror"] = random.random(size) < data.mirror
        requests["road_map"] &= random.random(size) >= data.hide_map
        requests["others"] &= random.random(size) >= data.hide_others
        cut = random.random(size) < data.cut_history
        requests["history_s"] *= np.where(cut, random.uniform(0.2, 1, size), 1)
        noise = random.uniform(1e-6, 1 - 1e-6, (size, config.model.head.modes)).astype(np.float32)
        if self._inputs.form == "vectors":
            requests["first_sight"] = random.random(size) < data.first_sight

        drawn = examples.draw([s.table for s in shards], requests[rows].copy(), self._inputs)
        return {**drawn.pick(), **drawn.pick(examples.LABELS), "noise": noise[rows]}

    def _pick(self, position: int, count: int) -> IntArray:
        """Returns [count, (shard, example)] from a position in the endless order."""
        pieces, per_window = [], self._config.data.open_shards
        while count:
            epoch, within = divmod(position, len(self))
            order = self._shard_order(epoch)
            starts = offsets_of(self._counts[order])[:-1:per_window]
            window = int(np.searchsorted(starts, within, side="right")) - 1
            piece = self._window(epoch, window)[within - starts[window] :][:count]
            pieces.append(piece)
            position, count = position + len(piece), count - len(piece)
        return np.concatenate(pieces)

    def _shard_order(self, epoch: int) -> IntArray:
        random = np.random.default_rng([self._config.train.seed, _SHARDS, epoch])
        return random.permutation(len(self._shards))

    def _shuffle_window(self, epoch: int, window: int) -> IntArray:
        per_window = self._config.data.open_shards
        members = self._shard_order(epoch)[window * per_window :][:per_window]
        shards = np.repeat(self._shards[members], self._counts[members])
        within = np.concatenate([np.arange(count) for count in self._counts[members]])
        random = np.random.default_rng([self._config.train.seed, _WINDOW, epoch, window])
        return np.stack([shards, within], axis=1).astype(np.int32)[random.permutation(len(shards))]

    def _read_shard(self, shard: int, epoch: int | None) -> _Shard:
        """Returns a shard as it is varied for a pass; for None, as it was recorded."""
        scenes, config = self._subset.read(shard), self._config
        recorded = tabulate_tracks(scenes)
        wanted = self._subset.allowed(recorded)
        tracks, now_s = moments.training_moments(recorded, wanted, self._inputs, config.data)
        if epoch is not None:
            rng = np.random.default_rng([config.train.seed, _VARY, epoch, shard])
            scenes, paces = variation.vary(scenes, config.data, rng)
            now_s = now_s / paces[recorded.scene[tracks]]
        return _Shard(tabulate(scenes), tracks, now_s)
