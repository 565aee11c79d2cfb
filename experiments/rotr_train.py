"""Trains a forecaster. The same command again resumes exactly."""

from absl import flags

import rotr_tf
from drive_cli import csv_flags, train_flags
from drive_cli.command import Command

COMMAND = Command("rotr train", __doc__)
FLAGS = COMMAND.flags

TRAINING = train_flags.define(COMMAND, "A file, a folder or a store. Default: bundled traffic.")
flags.DEFINE_enum("head", None, ["gaussian", "gmm_cvae", "grid"], "Default: gaussian.", FLAGS)
flags.DEFINE_float("history_s", None, "Seconds seen. Default: 2.5.", flag_values=FLAGS)
flags.DEFINE_float(
    "horizon_s", None, "Seconds forecast. Default: 5, or what the data offers.", flag_values=FLAGS
)
flags.DEFINE_float("step_s", None, "Seconds between points. Default: 1.", flag_values=FLAGS)
flags.DEFINE_list("targets", None, "Classes to learn from. Default: vehicle.", FLAGS)
CSV_OPTIONS = csv_flags.define(FLAGS)

_FIELDS = ("head", "history_s", "horizon_s", "step_s", "targets")


def main() -> None:
    """Trains."""
    own = {name: FLAGS[name].value for name in _FIELDS}
    TRAINING.run(rotr_tf.train, **own, **vars(CSV_OPTIONS()))


if __name__ == "__main__":
    COMMAND.run(main)
