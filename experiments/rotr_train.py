"""Trains a forecaster. The same command again resumes exactly."""

from absl import flags

from drive_cli import csv_flags, shared_flags
from drive_cli.command import Command, start_tensorflow

COMMAND = Command("rotr train", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("workdir", None, "Folder for the run.", FLAGS, required=True)
flags.DEFINE_string("data", None, "A file, a folder or a store. Default: bundled traffic.", FLAGS)
flags.DEFINE_string("val_data", None, "Validation data. Default: part of --data.", FLAGS)
flags.DEFINE_enum("preset", None, ["compact", "paper"], "Default: compact.", FLAGS)
flags.DEFINE_enum("head", None, ["gaussian", "gmm_cvae", "grid"], "Default: gaussian.", FLAGS)
flags.DEFINE_string(
    "init_from", None, "Workdir of a model to fine-tune, with its settings, or `bundled`.", FLAGS
)
flags.DEFINE_integer("steps", None, "When to stop. It may grow on resuming.", flag_values=FLAGS)
flags.DEFINE_integer("seed", None, "Seed of the weights and the data order.", flag_values=FLAGS)
flags.DEFINE_integer("checkpoint_every", None, "Steps between checkpoints.", flag_values=FLAGS)
flags.DEFINE_enum("strategy", None, ["auto", "mirrored"], "Default: auto.", FLAGS)
flags.DEFINE_float("history_s", None, "Seconds seen. Default: 2.5.", flag_values=FLAGS)
flags.DEFINE_float("horizon_s", None, "Seconds forecast. Default: 5.", flag_values=FLAGS)
flags.DEFINE_float("step_s", None, "Seconds between points. Default: 1.", flag_values=FLAGS)
flags.DEFINE_list("targets", None, "Classes to learn from. Default: vehicle.", FLAGS)
CHANGES = shared_flags.define_set(FLAGS)
CSV_OPTIONS = csv_flags.define(FLAGS)

_FIELDS = (
    *("steps", "seed", "checkpoint_every", "strategy"),
    *("history_s", "horizon_s", "step_s", "targets"),
)


def main() -> None:
    """Resolves the configuration and trains."""
    from drivecore import configs
    from rotr_tf import bundled
    from rotr_tf.config import base_config

    init_from = bundled.MODEL if FLAGS.init_from == "bundled" else FLAGS.init_from
    named = {"head.kind": FLAGS.head} | {name: FLAGS[name].value for name in _FIELDS}
    changes = {key: value for key, value in named.items() if value is not None} | CHANGES()
    config = configs.override(base_config(FLAGS.preset, init_from), changes)
    start_tensorflow()
    from rotr_tf.training import train

    data = FLAGS.data or bundled.TRAFFIC
    progress = train(
        FLAGS.workdir, config, data, FLAGS.val_data, CSV_OPTIONS(), init_from=init_from
    )
    print(f"The model in {FLAGS.workdir} is that of step {progress.best_step or progress.step}.")


if __name__ == "__main__":
    COMMAND.run(main)
