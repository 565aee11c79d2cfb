"""Scores a model beside constant velocity and the fan: prints tables, and saves them.

Without --now_s or --every_s it scores the dataset's own present, else every second.
"""

from absl import flags

from drive_cli import csv_flags, shared_flags
from drive_cli.command import Command, fail_on_bad_files, start_tensorflow

COMMAND = Command("rotr evaluate", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("data", None, "A file, a folder or a store. Default: bundled traffic.", FLAGS)
flags.DEFINE_string(
    "out", None, "Folder for the tables. Default: --model, else ./evaluation.", FLAGS
)
FORECAST = shared_flags.define_forecast(FLAGS)
flags.DEFINE_bool("blank_raster", False, "Show the network an empty raster.", FLAGS)
CSV_OPTIONS = csv_flags.define(FLAGS)


def main() -> None:
    """Checks the request and the data, loads the model and scores it."""
    from drivecore import configs
    from rotr_tf import bundled
    from rotr_tf.datasets.store import open_store
    from rotr_tf.predictions import PredictConfig

    config = configs.from_dict(PredictConfig, FORECAST.values())
    data = FLAGS.data or bundled.TRAFFIC
    open_store(data, CSV_OPTIONS())  # Fills the cache, and refuses bad data without delay.
    start_tensorflow()
    from rotr_tf.evaluation import evaluate, training_digests
    from rotr_tf.predictor import Predictor

    report = evaluate(
        Predictor.load(FLAGS.model),
        data,
        config,
        CSV_OPTIONS(),
        trained_on=training_digests(FLAGS.model or bundled.MODEL),
        blank_raster=FLAGS.blank_raster,
    )
    out = FLAGS.out or FLAGS.model or "evaluation"
    report.save(out)
    print(f"{report.markdown()}\nSaved as metrics.md and metrics.json in {out}")
    fail_on_bad_files(report.bad_files)


if __name__ == "__main__":
    COMMAND.run(main)
