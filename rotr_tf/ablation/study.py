"""Trains and scores every variant for every seed, resumably."""

import dataclasses
import itertools
import logging
from pathlib import Path
from typing import Any

from upath import UPath

from drivecore import configs, storage
from drivecore.errors import UserError
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.reports import FORMAT_VERSION
from rotr_tf import bundled
from rotr_tf.ablation import table
from rotr_tf.ablation.wrong_way import wrong_way_share
from rotr_tf.config import PRESETS, RUNS, RunConfig
from rotr_tf.datasets import splits
from rotr_tf.datasets.store import open_store
from rotr_tf.evaluation import score_subset
from rotr_tf.predictor import Predictor
from rotr_tf.training import train

VARIANTS: dict[str, dict[str, Any]] = {
    "target_only": {"inputs.others": False, "inputs.road_map": False},
    "with_entities": {"inputs.road_map": False},
    "gaussian": {},
    "gaussian_gru": {"decoder": "gru"},
    "gmm_cvae": {"kind": "gmm_cvae"},
    "grid": {"kind": "grid"},
    "grid_gru": {"kind": "grid", "decoder": "gru"},
}

_FIGURES = {
    "context": {"target only": "target_only", "+ entities": "with_entities", "+ map": "gaussian"},
    "heads": {"Gaussian": "gaussian", "GMM-CVAE": "gmm_cvae", "Grid Map": "grid"},
}

log = logging.getLogger(__name__)


def paper_heads(config: RunConfig) -> RunConfig:
    """Gives a configuration the paper's forms of the heads, at its own sizes."""
    paper = PRESETS["paper"].model.head
    forms = ("decoder", "residual", "distance_weight", "latent", "sampler")
    return configs.override(config, {f"head.{name}": getattr(paper, name) for name in forms})


@dataclasses.dataclass(frozen=True)
class AblationConfig:
    """The study.

    Attributes:
        run: What all variants share.
        seeds: Each variant is trained once for each.
        variants: Keys of `VARIANTS`. The figures need the ones that they compare.
        score_every_s: Time between the scored moments of a scene; by default as in `evaluate`.
    """

    run: RunConfig = dataclasses.field(default_factory=lambda: paper_heads(PRESETS["compact"]))
    seeds: tuple[int, ...] = (0, 1, 2)
    variants: tuple[str, ...] = tuple(VARIANTS)
    score_every_s: configs.Positive | None = None

    def __post_init__(self) -> None:
        if not (self.seeds and self.variants and set(self.variants) <= set(VARIANTS)):
            raise UserError(f"give at least one seed, and variants out of {', '.join(VARIANTS)}")


def ablate(
    workdir: storage.PathLike,
    config: AblationConfig,
    data: str | Path = bundled.TRAFFIC,
    val_data: str | Path | None = None,
    options: CsvOptions | None = None,
    *,
    test_data: str | Path | None = None,
    init_from: storage.PathLike | None = None,
) -> str:
    """Writes runs, figures, `ablation.json` and `ablation.md`, and returns that table.

    The scored scenes play no part in choosing a model.

    Args:
        workdir: Gets a folder for each run.
        config: The study.
        data: What is trained on.
        val_data: What is validated on; by default part of `data`.
        options: How to read tables, and the map.
        test_data: What is scored. Without it the validation scenes are, at each run's last step.
        init_from: A model that every run starts from.
    """
    root = UPath(workdir)
    drawn = [f"figures/{title}.png" for title in (*_FIGURES, "heat_maps")]
    storage.claim(root, ["ablation.json", "ablation.md", *drawn])
    for name, seed in itertools.product(config.variants, config.seeds):
        RUNS.require_ours(root / f"{name}-seed{seed}")
    val_store = None if val_data is None else open_store(val_data, options)
    store = open_store(data, options)
    if test_data is None:
        _, unseen = splits.split(store, val_store, config.run.data.val_share)
        shared = {"validate_every": 10**9}
    else:
        unseen, shared = splits.whole(open_store(test_data, options), "val"), {}
    results: dict[str, list[dict[str, float]]] = {name: [] for name in config.variants}
    for seed in config.seeds:
        for name in config.variants:
            log.info("\n%s, seed %d", name, seed)
            run = configs.override(config.run, {**VARIANTS[name], **shared, "seed": seed})
            folder = root / f"{name}-seed{seed}"
            step = train(folder, run, store, val_store, init_from=init_from).step
            results[name].append(_scores(folder, step, unseen, config))

    summary = table.summarise(results)
    storage.write_json(root / "ablation.json", {"format_version": FORMAT_VERSION, **summary})
    storage.write_text(root / "ablation.md", table.markdown(summary))
    models = {
        name: Predictor.load(root / f"{name}-seed{config.seeds[0]}", "tensorflow")
        for name in results
    }
    comparisons = {
        title: {label: models[name] for label, name in columns.items()}
        for title, columns in _FIGURES.items()
        if set(columns.values()) <= set(models)
    }
    from rotr_tf.ablation import figures  # It imports TensorFlow, which bad data must not wait for.

    for name in drawn:
        storage.discard(root / name)
    figures.write_figures(root, unseen, comparisons, models.get("grid"))
    return table.markdown(summary)


def _scores(
    folder: UPath, step: int, unseen: splits.Subset, config: AblationConfig
) -> dict[str, float]:
    """Returns a run's scores by `group/forecaster/metric`, computing them once for each step."""
    path = folder / f"scores-{step}.json"
    if not path.exists():
        predictor = Predictor.load(folder, "tensorflow")
        report = score_subset(predictor, unseen, config.run.data.targets, (), config.score_every_s)
        scores = {
            f"{group}/{forecaster}/{metric}": value
            for group, scored in report.groups.items()
            for forecaster, values in scored.scores.items()
            for metric, value in values.items()
        }
        scores |= {f"{group}/cases": scored.cases for group, scored in report.groups.items()}
        if (share := wrong_way_share(predictor, unseen)) is not None:
            scores["moving/model/wrong_way"] = share
        storage.write_json(path, {"format_version": FORMAT_VERSION, "scores": scores})
    return dict(storage.read_versioned(path, FORMAT_VERSION)["scores"])
