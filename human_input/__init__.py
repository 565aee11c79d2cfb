"""Learning from people: cloning, DAgger, inverse RL, other drivers, and fleet supervision."""

from drivecore.lazy import lazy_names

__getattr__, __dir__ = lazy_names(globals(), {})
