"""Writes a forecaster as a SavedModel or for LiteRT. Either runs without this package."""

from drive_cli import shared_flags
from drive_cli.command import Command

COMMAND = Command("rotr export", __doc__)
FLAGS = COMMAND.flags

shared_flags.define_export(FLAGS)


def main() -> None:
    """Exports, and prints the signature."""
    from rotr_tf.predictor import Predictor

    network = Predictor.load_network(Predictor.runs.locate(FLAGS.model))
    from rotr_tf.export import export  # After TensorFlow's quiet start.

    shared_flags.print_export(export(network, FLAGS.out, FLAGS.format), FLAGS)


if __name__ == "__main__":
    COMMAND.run(main)
