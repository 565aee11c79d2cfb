"""From a network's outputs to a `Tracing`. One module for each design, with the same functions."""
