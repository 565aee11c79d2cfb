"""Trains a forecaster. The same command again resumes exactly."""

from absl import flags

from drive_cli import csv_flags, train_flags
from drive_cli.command import Command, start_tensorflow

COMMAND = Command("rotr train", __doc__)
FLAGS = COMMAND.flags

TRAINING = train_flags.define(COMMAND, "A file, a folder or a store. Default: bundled traffic.")
flags.DEFINE_enum("head", None, ["gaussian", "gmm_cvae", "grid"], "Default: gaussian.", FLAGS)
flags.DEFINE_float("history_s", None, "Seconds seen. Default: 2.5.", flag_values=FLAGS)
flags.DEFINE_float("horizon_s", None, "Seconds forecast. Default: 5.", flag_values=FLAGS)
flags.DEFINE_float("step_s", None, "Seconds between points. Default: 1.", flag_values=FLAGS)
flags.DEFINE_list("targets", None, "Classes to learn from. Default: vehicle.", FLAGS)
CSV_OPTIONS = csv_flags.define(FLAGS)

_FIELDS = ("history_s", "horizon_s", "step_s", "targets")


def main() -> None:
    """Resolves the configuration and trains."""
    from drivecore import configs
    from rotr_tf import bundled
    from rotr_tf.config import base_config
    from rotr_tf.datasets.store import open_store

    init_from = bundled.MODEL if FLAGS.init_from == "bundled" else FLAGS.init_from
    changes = TRAINING.changes(kind=FLAGS.head, **{name: FLAGS[name].value for name in _FIELDS})
    config = configs.override(base_config(FLAGS.preset, init_from), changes)
    data = FLAGS.data or bundled.TRAFFIC
    open_store(data, CSV_OPTIONS())  # Bad data is refused before TensorFlow's slow start.
    start_tensorflow()
    from rotr_tf.training import train

    with TRAINING.suggesting_a_way_on():
        progress = train(
            FLAGS.workdir, config, data, FLAGS.val_data, CSV_OPTIONS(), init_from=init_from
        )
    print(f"The model in {FLAGS.workdir} is that of step {progress.best_step or progress.step}.")


if __name__ == "__main__":
    COMMAND.run(main)
