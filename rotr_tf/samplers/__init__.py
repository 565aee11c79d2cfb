"""Turns the grid head's heat maps into a few trajectories with probabilities."""

from rotr_tf.samplers import coverage, paper
from rotr_tf.samplers.interface import Sampler

SAMPLERS: dict[str, Sampler] = {"coverage": coverage.sample, "paper": paper.sample}
"""The samplers by name. The first is the default."""

__all__ = ["SAMPLERS", "Sampler"]
