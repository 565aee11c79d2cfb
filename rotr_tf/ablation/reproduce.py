"""The paper's experiments with the paper's own network, from an empty folder."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from upath import UPath

from drivecore import configs, storage
from drivecore.configs import Count
from rotr_tf.ablation.study import AblationConfig, ablate
from rotr_tf.config import RUNS
from rotr_tf.simulation.config import SimulationConfig
from rotr_tf.simulation.generate import simulate
from rotr_tf.simulation.layouts import ROADS
from rotr_tf.training import train

_TOWN_SEEDS = {"train": 10, "val": 11, "test": 12}
_VARIANTS = ("target_only", "with_entities", "gaussian", "gmm_cvae", "grid")
_SETTINGS = {"parked_share": 0.05, "open_shards": 64, "validate_every": 500}


@dataclasses.dataclass(frozen=True)
class ReproduceConfig:
    """The size of the reproduction.

    Attributes:
        study: What is compared. Its `steps` are those of each variant.
        start_steps: Length of the Gaussian run that every variant starts from.
        train_scenes: Simulated scenes to learn from, each with a road network of its own.
        val_scenes: Scenes that choose each run's best model.
        test_scenes: Scenes that are scored.
    """

    study: AblationConfig
    start_steps: Count = 20_000
    train_scenes: Count = 600
    val_scenes: Count = 80
    test_scenes: Count = 60


def configure(preset: str, changes: Mapping[str, Any]) -> ReproduceConfig:
    """Returns the reproduction at a preset, with changes as for `configs.override`."""
    run = RUNS.configure(preset, None, {**_SETTINGS, "train.steps": 20_000})
    # Seed 0 is the shared start's, and would repeat its examples.
    study = AblationConfig(run, seeds=(1,), variants=_VARIANTS, score_every_s=10.0)
    return configs.override(ReproduceConfig(study), changes)


def reproduce(
    workdir: storage.PathLike,
    config: ReproduceConfig,
    *,
    init_from: storage.PathLike | None = None,
    workers: int = 1,
) -> str:
    """Simulates, trains and scores whatever is not yet in `workdir`, and returns the table.

    Most of what a network learns is the same in every variant, so they share a first run.

    Args:
        workdir: Gets `traffic/`, the shared run `start/`, and all that `ablate` writes.
        config: See `configure`.
        init_from: A model for the shared run to go on from.
        workers: Processes that simulate.
    """
    root, run = UPath(workdir), config.study.run
    towns = {split: str(root / "traffic" / split) for split in _TOWN_SEEDS}
    for split, seed in _TOWN_SEEDS.items():
        roads = SimulationConfig(getattr(config, f"{split}_scenes"), seed, kinds=tuple(ROADS))
        simulate(roads, towns[split], workers=workers)

    start = configs.override(run, {"train.steps": config.start_steps})
    train(root / "start", start, towns["train"], towns["val"], init_from=init_from)
    study = configs.override(config.study, {"decay_steps": run.train.steps})
    return ablate(
        root, study, towns["train"], towns["val"], test_data=towns["test"], init_from=root / "start"
    )
