"""Learns a reward from demonstrations by maximum-entropy inverse RL, and plans with it.

Without --data it recovers the weights of a simulated expert, and shows a planner exploiting a
hand-written reward. With --data it learns from recorded drivers, and predicts unseen ones.
"""

import dataclasses

from absl import flags

from drive_cli import study_flags
from drive_cli.command import Command
from drivecore.training.startup import start_tensorflow

COMMAND = Command("human-input irl", __doc__)
FLAGS = COMMAND.flags

STUDY = study_flags.define(FLAGS, "irl")
flags.DEFINE_string("data", None, "A file or folder of recordings with a lane map.", FLAGS)


def main() -> None:
    """Runs the experiment, and writes its results."""
    start_tensorflow()
    from human_input.irl import recorded_study, study
    from human_input.irl.config import PRESETS, RECORDED_PRESETS

    if FLAGS.data is None:
        config = STUDY.start(PRESETS)
        STUDY.finish(study.run(config, FLAGS.out), config)
    else:
        # Under a name of its own, so that the two kinds of result never mix in one folder.
        on_data = dataclasses.replace(STUDY, experiment="irl --data")
        recorded = on_data.start(RECORDED_PRESETS)
        on_data.finish(recorded_study.run(FLAGS.data, recorded, FLAGS.out), recorded)


if __name__ == "__main__":
    COMMAND.run(main)
