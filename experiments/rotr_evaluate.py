"""Scores a model beside constant velocity and acceleration: prints tables, and saves them.

Without --now_s or --every_s it scores the dataset's own present, else every second.
"""

from typing import Any

from absl import flags

import rotr_tf
from drive_cli import csv_flags, shared_flags
from drive_cli.command import Command

COMMAND = Command("rotr evaluate", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("data", None, "A file, a folder or a store. Default: bundled traffic.", FLAGS)
flags.DEFINE_string(
    "out", None, "Folder for the tables. Default: --model, else ./evaluation.", FLAGS
)
shared_flags.define_model(FLAGS)
FORECAST = shared_flags.define_forecast(FLAGS)
flags.DEFINE_bool("blank_raster", False, "Show the network an empty raster.", FLAGS)
CSV_OPTIONS = csv_flags.define(FLAGS)


def main() -> None:
    """Scores the model."""
    out = shared_flags.report_folder(FLAGS, "evaluation")
    options: dict[str, Any] = {
        name: FLAGS[name].value for name in ("data", "model", "runtime", "blank_raster")
    }
    options |= FORECAST() | vars(CSV_OPTIONS())
    shared_flags.print_report(lambda: rotr_tf.evaluate(out=out, **options), out)


if __name__ == "__main__":
    COMMAND.run(main)
