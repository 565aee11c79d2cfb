"""Inverse reinforcement learning: a reward from demonstrations, with no expert to query."""
