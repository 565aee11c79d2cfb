"""Compares behavioural cloning with DAgger in the driving world, at equal numbers of labels.

A reinforcement learner that has only the reward shows what the expert saves.
With --data it clones your recorded actions instead, and writes policy.json.
"""

from absl import flags

from drive_cli import study_flags
from drive_cli.command import Command
from drivecore.errors import UserError
from drivecore.training.startup import start_tensorflow

COMMAND = Command("human-input cloning", __doc__)

_STUDY = study_flags.define(COMMAND.flags, "cloning")
_DATA = flags.DEFINE_string(
    "data",
    None,
    "A CSV with a row for each step, an .npz with the arrays observations and actions, a folder "
    "with an .npz for each episode, or a Minari dataset's folder or id.",
    flag_values=COMMAND.flags,
)
_ACTIONS = flags.DEFINE_list(
    "actions",
    [],
    "The CSV's action columns. Without it: action, or action_0, action_1 and so on.",
    flag_values=COMMAND.flags,
)
_STATES = flags.DEFINE_list(
    "states",
    [],
    "The CSV's state columns. Without it: all others but episode, step, time and the like.",
    flag_values=COMMAND.flags,
)
_DISCRETE = flags.DEFINE_bool(
    "discrete",
    False,
    "The action is one of a few choices, in text or numbers.",
    flag_values=COMMAND.flags,
)
_ENV = flags.DEFINE_string(
    "env",
    None,
    "A Gymnasium environment for the cloned policy to drive, as ID or MODULE:ID. Without it: the "
    "one that a Minari dataset names.",
    flag_values=COMMAND.flags,
)


def _compare() -> None:
    if _ACTIONS.value or _STATES.value or _DISCRETE.value or _ENV.value:
        raise UserError("--actions, --states, --discrete and --env go with a recording; add --data")
    start_tensorflow()
    from human_input.imitation import study

    config = _STUDY.start(study.PRESETS)
    _STUDY.finish(study.run(config), config)


def _clone(path: str) -> None:
    from upath import UPath

    from human_input.imitation.recordings import read_recording
    from human_input.imitation.rollouts import NO_EXPERT

    recording = read_recording(path, _ACTIONS.value, _STATES.value, discrete=_DISCRETE.value)
    start_tensorflow()
    from human_input.imitation import environments, recording_study

    config = _STUDY.start(recording_study.PRESETS)
    name = _ENV.value
    env = environments.by_name(name) if name else environments.of_dataset(recording.env_spec)
    policy, results = recording_study.run(recording, config, path, env)
    policy.save(saved := UPath(_STUDY.out.value) / "policy.json")
    _STUDY.finish(results, config)
    print(f"The policy, trained on every row, is {saved}\n\nDAgger was not run. {NO_EXPERT}.")


def main() -> None:
    """Runs the comparison, or clones a file."""
    if _DATA.value is None:
        _compare()
    else:
        _clone(_DATA.value)


if __name__ == "__main__":
    COMMAND.run(main)
