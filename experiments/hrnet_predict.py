"""Traces the lane boundaries of LiDAR sweeps: writes <stem>.geojson and <stem>.png for each.

Without --data it traces and animates a simulated sweep.
"""

from absl import flags

import hrnet_maps
from drive_cli import shared_flags, sweep_flags
from drive_cli.command import Command

COMMAND = Command("hrnet predict", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string(
    "data",
    None,
    "A sweep (.bin, .pcd.bin, .feather, .ply, .pcd, .las, .laz), a ROS bag (.bag, .mcap, .db3), "
    "a survey strip (.las, .laz) or a folder.",
    FLAGS,
)
flags.DEFINE_string("out", None, "Folder for the results.", FLAGS, required=True)
shared_flags.define_model(FLAGS)
flags.DEFINE_bool("edges", False, "Also trace the kerbs and verges that end the road.", FLAGS)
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
    """Traces one sweep after another, so that memory does not grow with the data."""
    from drivecore import bad_files
    from hrnet_maps.drive_predictions import predict_files
    from hrnet_maps.predictions import Drawing, PredictConfig, predict_simulated

    tracer = hrnet_maps.load(FLAGS.model, FLAGS.runtime)
    if FLAGS.data is None:
        predict_simulated(tracer, FLAGS.out, FLAGS.seed, FLAGS.edges)
        return
    drawing = Drawing(FLAGS.pictures, FLAGS.animate)
    config = PredictConfig(SWEEP_OPTIONS(), DRIVE_OPTIONS(), drawing, FLAGS.edges)
    bad_files.require_none(predict_files(tracer, FLAGS.data, FLAGS.out, config))


if __name__ == "__main__":
    COMMAND.run(main)
