"""What every experiment reports: metrics and curves over seeds, as files and as a table."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from upath import UPath

from drivecore import configs, images, storage
from drivecore.errors import InputError
from drivecore.tables import markdown_table
from drivecore.training.summaries import event_log, log_figure
from human_input.common.charts import Chart, spread

FORMAT_VERSION = 1
"""Of `results.json`, `curves.json` and `config.json`. The last of them records it."""

_ALWAYS_WRITTEN = ("config.json", "results.json", "curves.json", "tensorboard")
# What else each experiment may write, so that a taken name is refused before the work.
_OWN_FILES = {
    "cloning": "policy.json paths.png exploration.png held_out.png failures_by_labels.png "
    "cost_by_horizon.png *_by_experience.png",
    "irl": "reward.json episodes.scenes driving.gif reward.png weights.png error.png positions.png "
    "cosine.png cost.png",
    "interaction": "overview.png same_goal.png new_goal.png blind_spot.png merge.gif "
    "merge_blind_spot.gif",
    "fleet": "scorer.json simulated_scorer.json simulated_choices.csv scorer.png "
    "gain_by_fleet_size.png agreement_by_choices.png",
}


class Results:
    """Collects an experiment's measurements, one value or curve for each seed.

    Attributes:
        charts: Curves, by the stem of their picture's file.
        figures: Any other pictures, by the stem of their file.
        animations: Frames and their milliseconds, by the stem of their file.
        remarks: Sentences that go below the table.
        notes: What to say where a mean would mislead, by method and metric.
    """

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[float]]] = collections.defaultdict(dict)
        self.charts: dict[str, Chart] = {}
        self.figures: dict[str, Figure] = {}
        self.animations: dict[str, list[tuple[images.Picture, int]]] = {}
        self.remarks: list[str] = []
        self.notes: dict[tuple[str, str], str] = {}

    def add(self, method: str, **metrics: ArrayLike) -> None:
        """Appends to each metric one seed's value, or [seed] values."""
        for metric, values in metrics.items():
            listed = np.ravel(values).astype(float)
            if not np.isfinite(listed).all():
                raise ValueError(f"{metric} of {method} is not finite: {listed}")
            self._values[method].setdefault(metric, []).extend(listed.tolist())

    def chart(self, name: str, x_label: str, y_label: str, **style: Any) -> Chart:
        """Returns the chart of this name, which the first call makes. `style` is `Chart`'s."""
        return self.charts.setdefault(name, Chart(x_label, y_label, **style))

    def summary(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Returns `{method: {metric: {mean, std, seeds}}}`, with a `note` where there is one."""
        summary: dict[str, dict[str, dict[str, Any]]] = {
            method: {
                metric: {"mean": float(np.mean(seeds)), "std": float(spread(seeds)), "seeds": seeds}
                for metric, seeds in metrics.items()
            }
            for method, metrics in self._values.items()
        }
        for (method, metric), note in self.notes.items():
            summary[method][metric]["note"] = note
        return summary

    def table(self) -> str:
        """Returns means and standard deviations: a table for each set of metrics."""
        groups = collections.defaultdict(list)
        for method, metrics in self.summary().items():
            cells = [value.get("note") or _cell(**value) for value in metrics.values()]
            groups[tuple(metrics)].append([method, *cells])
        tables = [markdown_table(["method", *names], rows) for names, rows in groups.items()]
        return "\n\n".join(tables + self.remarks)

    def write(self, out: storage.PathLike, experiment: str, config: Any) -> None:
        """Writes the JSON files, the pictures and TensorBoard events."""
        folder = UPath(out)
        check_folder(folder, experiment)
        header = {"format_version": FORMAT_VERSION, "experiment": experiment}
        storage.write_json(folder / "config.json", header | {"config": configs.to_dict(config)})
        figures = {name: chart.figure() for name, chart in self.charts.items()} | self.figures
        for name, figure in figures.items():
            images.save_png(figure, folder / f"{name}.png")
        for name, frames in self.animations.items():
            images.save_gif(frames, folder / f"{name}.gif")
        self._write_events(folder / "tensorboard", figures)
        curves = {name: chart.to_dict() for name, chart in self.charts.items()}
        storage.write_json(folder / "curves.json", curves)
        storage.write_json(folder / "results.json", self.summary())

    def _write_events(self, folder: UPath, figures: Mapping[str, Figure]) -> None:
        """Writes a run for each method, so that TensorBoard lays their curves over each other."""
        for earlier in list(folder.glob("**/events.out.tfevents.*")):
            earlier.unlink()
        scalars: dict[str, list[tuple[str, Any, int]]] = collections.defaultdict(list)
        for method, metrics in self._values.items():
            scalars[method] += [(f"final/{name}", np.mean(v), 0) for name, v in metrics.items()]
        for name, chart in self.charts.items():
            for method, curve in chart.curves.items():
                points = zip(np.mean(curve.seeds, axis=0), _steps(curve.x), strict=True)
                scalars[method] += [(f"curves/{name}", value, step) for value, step in points]
        for method, rows in scalars.items():
            with event_log(folder / method):
                for row in rows:
                    tf.summary.scalar(*row)
        with event_log(folder):
            tf.summary.text("results", self.table(), 0)
            for name, figure in figures.items():
                log_figure(name, figure, 0)


def check_folder(out: storage.PathLike, experiment: str) -> None:
    """Makes sure, before the work, that results can go here and will replace only their own kind.

    Raises:
        InputError: If the folder holds results or a configuration of anything else.
    """
    folder = storage.resolve(out)
    if any((folder / name).exists() for name in _ALWAYS_WRITTEN):
        _require_same_experiment(folder, experiment)
    patterns = ("results.json", "curves.json", *_OWN_FILES.get(experiment.split()[0], "").split())
    storage.claim(folder, [path.name for pattern in patterns for path in folder.glob(pattern)])
    storage.make_folder(folder)


def _require_same_experiment(folder: UPath, experiment: str) -> None:
    taken = InputError(folder, f"holds files that `{experiment}` did not write; use another folder")
    try:
        stored = storage.read_versioned(folder / "config.json", FORMAT_VERSION)
    except InputError as error:
        raise taken from error
    if stored.get("experiment") != experiment:
        raise taken


def _cell(mean: float, std: float, seeds: Sequence[float]) -> str:
    """A spread is shown only where there is one. Large numbers are written out."""
    shown = [
        f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"
        for value, digits in ((mean, 4), (round(std, 12), 2))
    ]
    return " ± ".join(shown) if len(set(seeds)) > 1 else shown[0]


def _steps(x: Sequence[float]) -> list[int]:
    """TensorBoard's steps are whole numbers, so other values of x count in thousandths."""
    scale = 1 if all(value == round(value) for value in x) else 1000
    return [round(value * scale) for value in x]
