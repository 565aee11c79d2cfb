"""Cuts demonstrations of any lengths into pieces of one length."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from human_input.world import batches


def cut(episodes: Iterable[tuple[Any, FloatArray]], steps: int) -> tuple[Any, FloatArray]:
    """Returns the context and controls that `cioc.expand` takes.

    Nothing is padded, and every piece has as many steps as any other. So how long an episode
    lasted cannot leak into the reward, and a constant added to the reward changes nothing.

    Args:
        episodes: Pairs of a nest of [step, ...] states, and the [step, control] taken in them.
        steps: In a piece. What is left of an episode after its last whole piece is dropped.
    """
    pieces = []
    for states, controls in episodes:
        starts = np.arange(0, len(controls) - steps + 1, steps)
        if len(starts):
            rows = starts[:, None] + np.arange(steps)
            pieces.append((batches.take(states, starts), np.asarray(controls)[rows]))
    if not pieces:
        raise UserError(f"no demonstration has {steps} steps")
    return batches.concatenate(pieces)
