"""Learning from people: cloning, DAgger, inverse RL, other drivers, and fleet supervision."""

import gymnasium

from drivecore.lazy import lazy_names

gymnasium.register(
    "DrivingWorld-v0",
    entry_point="human_input.world.env:DrivingEnv",
    vector_entry_point="human_input.world.env:DrivingVectorEnv",
)

__getattr__, __dir__ = lazy_names(globals(), {})
