"""Writes a tracer as a SavedModel, which needs only TensorFlow."""

from drive_cli import shared_flags
from drive_cli.command import Command, start_tensorflow

COMMAND = Command("hrnet export", __doc__)
FLAGS = COMMAND.flags

shared_flags.define_export(FLAGS)


def main() -> None:
    """Exports, and prints the signature."""
    start_tensorflow()
    from drivecore.training.export import signature_table
    from hrnet_maps.export import export
    from hrnet_maps.tracer import load_network

    print(signature_table(export(load_network(FLAGS.model), FLAGS.out)))
    print(f"The SavedModel is in {FLAGS.out}")


if __name__ == "__main__":
    COMMAND.run(main)
