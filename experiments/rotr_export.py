"""Writes a forecaster as a SavedModel, which needs only TensorFlow."""

from drive_cli import shared_flags
from drive_cli.command import Command, start_tensorflow

COMMAND = Command("rotr export", __doc__)
FLAGS = COMMAND.flags

shared_flags.define_export(FLAGS)


def main() -> None:
    """Exports, and prints the signature."""
    start_tensorflow()
    from drivecore.training.export import signature_table
    from rotr_tf.export import export
    from rotr_tf.predictor import Predictor

    print(signature_table(export(Predictor.load(FLAGS.model).model, FLAGS.out)))
    print(f"The SavedModel is in {FLAGS.out}")


if __name__ == "__main__":
    COMMAND.run(main)
