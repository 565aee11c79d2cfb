"""Learns which robot an operator would take over among a few, and chooses for them among many.

The operator is simulated, unless --data names a log of choices or --console makes you the operator.
"""

from absl import flags

from drive_cli import study_flags
from drive_cli.command import Command
from drivecore import windows
from drivecore.errors import UserError
from drivecore.training.startup import start_tensorflow

COMMAND = Command("human-input fleet", __doc__)

_STUDY = study_flags.define(COMMAND.flags, "fleet")
_DATA = flags.DEFINE_string(
    "data",
    None,
    "A CSV log, or a folder of them: the columns choice, robot and chosen, and any features.",
    flag_values=COMMAND.flags,
)
_FEATURES = flags.DEFINE_list(
    "features",
    [],
    "The log's columns that describe a robot. Without it: all others but time and the like.",
    flag_values=COMMAND.flags,
)
_CONSOLE = flags.DEFINE_bool(
    "console",
    False,
    "Supervise cars in a window. Your choices and controls go to new logs in --out.",
    flag_values=COMMAND.flags,
)


def _simulate() -> None:
    start_tensorflow()
    from upath import UPath

    from human_input.fleet import logs, study

    config = _STUDY.start(study.PRESETS)
    scorer, choices, results = study.run(config)
    scorer.save(UPath(_STUDY.out.value) / "simulated_scorer.json")
    logs.write_choices(UPath(_STUDY.out.value) / "simulated_choices.csv", choices)
    _STUDY.finish(results, config)


def _fit(path: str) -> None:
    from upath import UPath

    from human_input.fleet.choices import read_choices
    from human_input.fleet.logs import logs_at

    choices = read_choices(logs_at(path), _FEATURES.value)
    start_tensorflow()
    from human_input.fleet import log_study

    config = _STUDY.start(log_study.PRESETS)
    scorer, results = log_study.run(choices, config, path)
    scorer.save(saved := UPath(_STUDY.out.value) / "scorer.json")
    _STUDY.finish(results, config)
    print(f"The scorer, fitted to every choice, is {saved}")


def _supervise(out: str) -> None:
    if "://" in out:
        raise UserError("the console logs as you work, so --out must be a local folder")
    windows.require_screen("--data and the simulated experiment need none")
    start_tensorflow()
    import numpy as np

    from human_input.fleet import console
    from human_input.fleet.session import ConsoleConfig, Session

    config = _STUDY.start({_STUDY.preset.value: ConsoleConfig()})
    print("Teaching the cars to drive...")
    session = Session(config, out, np.random.default_rng())
    console.show(session)
    for log in (session.choice_log, session.intervention_log):
        if log.path:
            print(f"Wrote {log.path}")
    if session.choices_made:
        print(f"Fit a scorer with: human-input fleet --data={out} --out={out}")


def main() -> None:
    """Runs the experiment, fits a log, or opens the console."""
    if _DATA.value is not None and _CONSOLE.value:
        raise UserError("--console records a log and --data fits one; give one of them")
    if _DATA.value is not None:
        _fit(_DATA.value)
    elif _FEATURES.value:
        raise UserError("--features describes a log; name it with --data")
    elif _CONSOLE.value:
        _supervise(_STUDY.out.value)
    else:
        _simulate()


if __name__ == "__main__":
    COMMAND.run(main)
