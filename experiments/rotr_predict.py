"""Forecasts the road users of recordings: writes predictions.parquet and pictures.

Without --now_s or --every_s the present is the dataset's own, else the last timestamp.
"""

from absl import flags

from drive_cli import csv_flags, shared_flags
from drive_cli.command import Command, fail_on_bad_files, start_tensorflow

COMMAND = Command("rotr predict", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("data", None, "A recording, or a folder of them.", FLAGS, required=True)
flags.DEFINE_string("out", None, "Folder for the results.", FLAGS, required=True)
FORECAST = shared_flags.define_forecast(FLAGS)
flags.DEFINE_integer("pictures", 20, "How many pictures to draw at most.", flag_values=FLAGS)
CSV_OPTIONS = csv_flags.define(FLAGS)


def main() -> None:
    """Checks the request and the data, loads the model and forecasts."""
    from drivecore import configs
    from drivecore.formats.scene_reader import SceneReader
    from rotr_tf.predictions import PredictConfig, predict_files

    config = configs.from_dict(PredictConfig, {**FORECAST.values(), "pictures": FLAGS.pictures})
    scenes = SceneReader(FLAGS.data, CSV_OPTIONS())
    start_tensorflow()
    from rotr_tf.predictor import Predictor

    fail_on_bad_files(predict_files(Predictor.load(FLAGS.model), scenes, FLAGS.out, config))


if __name__ == "__main__":
    COMMAND.run(main)
