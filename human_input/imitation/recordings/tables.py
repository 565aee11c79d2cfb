"""Recordings as CSV tables, with a row for each step."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drivecore.formats.tracks.csv_table import CsvFile
from drivecore.formats.tracks.table import MissingColumnsError, column_key
from human_input.imitation import columns
from human_input.imitation.recordings.recording import Recording, assemble

_ACTION_HEADERS = ("action", "action_0", "action_1", "action0", "action1", "action_steering")


def read(path: Path, actions: Sequence[str], states: Sequence[str], discrete: bool) -> Recording:
    """Reads the named columns, or finds them. Raises `ValueError` if the table is unusable."""
    actions, states = [*map(column_key, actions)], [*map(column_key, states)]
    try:
        file = CsvFile.open(path, *([actions] if actions else [[n] for n in _ACTION_HEADERS]))
    except MissingColumnsError as error:
        raise ValueError(f"{error}; name the action columns with --actions") from error
    actions = actions or [name for name in file.columns if re.match(r"action(_|\d|$)", name)]
    states = states or columns.state_columns(file, actions)
    if both := set(states) & set(actions):
        raise ValueError(f"column {min(both)} cannot be both a state and an action")
    if discrete and len(actions) > 1:
        raise ValueError(f"discrete actions take one column, not {', '.join(actions)}")
    episode = ["episode"] if file.has(["episode"]) and "episode" not in states + actions else []
    labels, numbers = (actions + episode, states) if discrete else (episode, states + actions)
    advice = "--states picks the state's columns, and --discrete allows text as the action"
    text, values = columns.read_columns(file, labels, numbers, advice)
    telling = len(values) > 3 and values.size > 6  # In 0, 1, 2, 3 the sum is chance.
    if telling and values[-1].all() and np.allclose(values[-1], values[:-1].sum(axis=0)):
        raise ValueError("its last row is the total of the others; delete it")
    taken = text[actions[0]] if discrete else values[:, len(states) :]
    if discrete and (taken == "").any():
        raise ValueError(f"{actions[0]} is blank in data row {np.argmax(taken == '') + 1}")
    return assemble(
        values[:, : len(states)],
        taken,
        text.get("episode"),
        discrete=discrete,
        state_names=states,
        action_names=actions,
    )
