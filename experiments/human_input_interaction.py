"""Predicts another driver, and plans a merge against the prediction.

It compares a predictor that ignores the robot's plan, a black-box network on three kinds of data,
and theory of mind, with planning against the true simulated human: by the number of samples,
after the robot's goal changes, and with a human whom theory of mind cannot describe.
"""

from drive_cli import study_flags
from drive_cli.command import Command
from drivecore.training.startup import start_tensorflow

COMMAND = Command("human-input interaction", __doc__)

STUDY = study_flags.define(COMMAND.flags, "interaction")


def main() -> None:
    """Runs the experiment, and writes its results."""
    start_tensorflow()
    from human_input.interaction import study
    from human_input.interaction.config import PRESETS

    config = STUDY.start(PRESETS)
    STUDY.finish(study.run(config), config)


if __name__ == "__main__":
    COMMAND.run(main)
