"""Prints how long a scorer takes to choose one robot of a fleet, as a Markdown table.

Usage: python benchmarks/fleet.py
The time covers checking and standardising the states, the network and the arg max. It does not
depend on the weights, so the scorers are fitted for one step only.
"""

import dataclasses
import functools

import numpy as np
from measure import best_seconds

from drivecore.tables import markdown_table
from human_input.fleet import luce
from human_input.fleet.choices import Choices
from human_input.fleet.scorer import choose
from human_input.world.simulator import Simulator

SIZES = (12, 100, 1000, 10_000, 100_000)
NETWORKS = {"default": luce.DEFAULT_NETWORK, "large (`--preset=full`)": luce.LARGE_NETWORK}


def main() -> None:
    """Times both networks on states of the driving world."""
    rng, world = np.random.default_rng(0), Simulator()
    states = world.observe(world.reset(rng, max(SIZES)))
    choices = Choices(states[:400].reshape(100, 4, -1), rng.integers(4, size=100))
    rows = []
    for name, config in NETWORKS.items():
        scorer = luce.fit_scorer(choices, rng, dataclasses.replace(config, steps=1))
        jobs = (functools.partial(choose, scorer, states[:size]) for size in SIZES)
        rows.append([name, *(f"{1000 * best_seconds(job, 20):.2f}" for job in jobs)])
    print(markdown_table(["ms to choose among", *(f"{size:,}" for size in SIZES)], rows))


if __name__ == "__main__":
    main()
