"""Forecasts the road users of recordings: writes predictions.parquet and pictures.

Without --now_s or --every_s the present is the dataset's own, else the last timestamp.
"""

from absl import flags

import rotr_tf
from drive_cli import csv_flags, shared_flags
from drive_cli.command import Command

COMMAND = Command("rotr predict", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("data", None, "A recording, or a folder of them.", FLAGS, required=True)
flags.DEFINE_string("out", None, "Folder for the results.", FLAGS, required=True)
shared_flags.define_model(FLAGS)
FORECAST = shared_flags.define_forecast(FLAGS)
flags.DEFINE_integer("pictures", 20, "How many pictures to draw at most.", flag_values=FLAGS)
flags.DEFINE_list("tracks", [], "Ids of the tracks that the pictures are about.", FLAGS)
flags.DEFINE_enum("picture_format", "png", ["png", "pdf", "svg"], "Of the pictures.", FLAGS)
flags.DEFINE_bool("animate", False, "Draw each scene as a GIF, by default every 0.2 s.", FLAGS)
CSV_OPTIONS = csv_flags.define(FLAGS)

_DRAWING = ("pictures", "tracks", "picture_format", "animate")


def main() -> None:
    """Forecasts one scene after another, so that memory does not grow with the data."""
    from drivecore import bad_files, configs
    from drivecore.formats.scene_reader import SceneReader
    from rotr_tf.predictions import PredictConfig, predict_files

    drawing = {name: FLAGS[name].value for name in _DRAWING}
    config = configs.take(PredictConfig, FORECAST() | drawing)
    scenes = SceneReader(FLAGS.data, CSV_OPTIONS())
    predictor = rotr_tf.load(FLAGS.model, FLAGS.runtime)
    bad_files.require_none(predict_files(predictor, scenes, FLAGS.out, config))


if __name__ == "__main__":
    COMMAND.run(main)
