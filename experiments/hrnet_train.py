"""Trains a lane-boundary tracer. The same command again resumes exactly."""

import hrnet_maps
from drive_cli import sweep_flags, train_flags
from drive_cli.command import Command

COMMAND = Command("hrnet train", __doc__)
FLAGS = COMMAND.flags

TRAINING = train_flags.define(
    COMMAND,
    "Sweeps, each with its <stem>.geojson, or Argoverse 2 sensor logs. Default: simulated sweeps.",
)
SWEEP_OPTIONS = sweep_flags.define(FLAGS)


def main() -> None:
    """Trains."""
    TRAINING.run(hrnet_maps.train, **vars(SWEEP_OPTIONS()))


if __name__ == "__main__":
    COMMAND.run(main)
