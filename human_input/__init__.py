"""Learning from people: cloning, DAgger, inverse RL, other drivers, and fleet supervision."""
