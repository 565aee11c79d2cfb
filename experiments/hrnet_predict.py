"""Traces the lane boundaries of LiDAR sweeps: writes <stem>.geojson and <stem>.png for each.

Without --data it traces and animates a simulated sweep.
"""

from absl import flags

from drive_cli import sweep_flags
from drive_cli.command import Command, fail_on_bad_files, start_tensorflow

COMMAND = Command("hrnet predict", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string(
    "data", None, "A sweep (.bin, .pcd.bin, .feather, .ply, .pcd, .las, .laz) or a folder.", FLAGS
)
flags.DEFINE_string("out", None, "Folder for the results.", FLAGS, required=True)
flags.DEFINE_string("model", None, "Workdir of a training run. Default: bundled weights.", FLAGS)
flags.DEFINE_integer(
    "pictures", None, "Draw at most this many. Default: all.", lower_bound=0, flag_values=FLAGS
)
flags.DEFINE_bool(
    "animate", False, "Write tracing.gif of the first sweep, and sequence.gif of its drive.", FLAGS
)
flags.DEFINE_integer("seed", 0, "Of the simulated sweep.", lower_bound=0, flag_values=FLAGS)
SWEEP_OPTIONS = sweep_flags.define(FLAGS)
DRIVE_OPTIONS = sweep_flags.define_drive(FLAGS)


def main() -> None:
    """Checks the data, loads the model and traces."""
    from drivecore.formats.lidar.sweeps import require_readable

    if FLAGS.data is not None:
        require_readable(FLAGS.data, SWEEP_OPTIONS())
    start_tensorflow()
    from hrnet_maps.predictions import PredictConfig, predict_files, predict_simulated
    from hrnet_maps.tracer import Tracer

    tracer = Tracer.load(FLAGS.model)
    if FLAGS.data is None:
        predict_simulated(tracer, FLAGS.out, FLAGS.seed)
        return
    config = PredictConfig(SWEEP_OPTIONS(), DRIVE_OPTIONS(), FLAGS.pictures, FLAGS.animate)
    fail_on_bad_files(predict_files(tracer, FLAGS.data, FLAGS.out, config))


if __name__ == "__main__":
    COMMAND.run(main)
