"""One module per file format, to and from the types of `drivecore.scene`."""
