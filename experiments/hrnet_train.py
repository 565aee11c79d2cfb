"""Trains a lane-boundary tracer. The same command again resumes exactly."""

from drive_cli import sweep_flags, train_flags
from drive_cli.command import Command, start_tensorflow

COMMAND = Command("hrnet train", __doc__)
FLAGS = COMMAND.flags

TRAINING = train_flags.define(
    COMMAND,
    "Sweeps, each with its <stem>.geojson, or Argoverse 2 sensor logs. Default: simulated sweeps.",
)
SWEEP_OPTIONS = sweep_flags.define(FLAGS)


def main() -> None:
    """Resolves the configuration, checks the data and trains."""
    from drivecore import configs
    from hrnet_maps import bundled
    from hrnet_maps.config import base_config
    from hrnet_maps.datasets.splits import open_splits

    init_from = bundled.MODEL if FLAGS.init_from == "bundled" else FLAGS.init_from
    config = configs.override(base_config(FLAGS.preset, init_from), TRAINING.changes())
    splits = open_splits(config, FLAGS.data, FLAGS.val_data, SWEEP_OPTIONS())
    start_tensorflow()
    from hrnet_maps.training import train

    with TRAINING.suggesting_a_way_on():
        progress = train(FLAGS.workdir, config, splits, init_from=init_from)
    print(f"The model in {FLAGS.workdir} is that of step {progress.best_step or progress.step}.")


if __name__ == "__main__":
    COMMAND.run(main)
