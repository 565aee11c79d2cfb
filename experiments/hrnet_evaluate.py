"""Scores a model beside the segmentation baseline: prints a table, and saves it.

Without --data it scores simulated sweeps of new roads, from sensors that training never draws.
"""

from typing import Any

from absl import flags

import hrnet_maps
from drive_cli import shared_flags, sweep_flags
from drive_cli.command import Command

COMMAND = Command("hrnet evaluate", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string(
    "data", None, "Sweeps, each with its <stem>.geojson, or Argoverse 2 sensor logs.", FLAGS
)
shared_flags.define_model(FLAGS)
flags.DEFINE_string(
    "baseline", None, "Workdir of the baseline. Default: the model's own segmentation.", FLAGS
)
flags.DEFINE_string(
    "out", None, "Folder for metrics.json and metrics.md. Default: the model's, else here.", FLAGS
)
flags.DEFINE_integer("sweeps", 200, "How many to simulate.", lower_bound=1, flag_values=FLAGS)
flags.DEFINE_integer("seed", 0, "Of the simulated sweeps.", lower_bound=0, flag_values=FLAGS)
flags.DEFINE_bool("edges", False, "Score the road's edges too, where they have labels.", FLAGS)
SWEEP_OPTIONS = sweep_flags.define(FLAGS)


def main() -> None:
    """Scores the model."""
    out = shared_flags.report_folder(FLAGS, ".")
    names = ("data", "model", "runtime", "baseline", "sweeps", "seed", "edges")
    options: dict[str, Any] = {name: FLAGS[name].value for name in names} | vars(SWEEP_OPTIONS())
    shared_flags.print_report(lambda: hrnet_maps.evaluate(out=out, **options), out)


if __name__ == "__main__":
    COMMAND.run(main)
