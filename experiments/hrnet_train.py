"""Trains a lane-boundary tracer. The same command again resumes exactly."""

from absl import flags

from drive_cli import shared_flags, sweep_flags
from drive_cli.command import Command, start_tensorflow

COMMAND = Command("hrnet train", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("workdir", None, "Folder for the run.", FLAGS, required=True)
flags.DEFINE_string(
    "data",
    None,
    "Sweeps, each with its <stem>.geojson, or Argoverse 2 sensor logs. Default: simulated sweeps.",
    FLAGS,
)
flags.DEFINE_string("val_data", None, "Validation data. Default: part of --data.", FLAGS)
flags.DEFINE_enum("preset", None, ["compact", "paper"], "Default: compact.", FLAGS)
flags.DEFINE_string(
    "init_from", None, "Workdir of a model to fine-tune, with its settings, or `bundled`.", FLAGS
)
flags.DEFINE_integer("steps", None, "When to stop. It may grow on resuming.", flag_values=FLAGS)
flags.DEFINE_integer("seed", None, "Seed of the weights and the data order.", flag_values=FLAGS)
flags.DEFINE_integer("checkpoint_every", None, "Steps between checkpoints.", flag_values=FLAGS)
flags.DEFINE_enum("strategy", None, ["auto", "mirrored"], "Default: auto.", FLAGS)
CHANGES = shared_flags.define_set(FLAGS)
SWEEP_OPTIONS = sweep_flags.define(FLAGS)

_FIELDS = ("steps", "seed", "checkpoint_every", "strategy")


def main() -> None:
    """Resolves the configuration, checks the data and trains."""
    from drivecore import configs
    from hrnet_maps import bundled
    from hrnet_maps.config import base_config
    from hrnet_maps.splits import open_splits

    init_from = bundled.MODEL if FLAGS.init_from == "bundled" else FLAGS.init_from
    named = {f"train.{name}": FLAGS[name].value for name in _FIELDS}
    changes = {key: value for key, value in named.items() if value is not None} | CHANGES()
    config = configs.override(base_config(FLAGS.preset, init_from), changes)
    splits = open_splits(config, FLAGS.data, FLAGS.val_data, SWEEP_OPTIONS())
    start_tensorflow()
    from hrnet_maps.training import train

    progress = train(FLAGS.workdir, config, splits, init_from=init_from)
    print(f"The model in {FLAGS.workdir} is that of step {progress.best_step or progress.step}.")


if __name__ == "__main__":
    COMMAND.run(main)
