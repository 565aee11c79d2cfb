"""From scenes to network inputs, drawn on the fly by compiled kernels."""
