"""The paper's experiment with the paper's own network: the tracer against the baseline."""

from collections.abc import Mapping
from typing import Any

from upath import UPath

from drivecore import configs, reports, storage
from hrnet_maps import calls
from hrnet_maps.config import RUNS, RunConfig
from hrnet_maps.evaluation.reports import Report

TRACER, BASELINE = "hrnet", "hrnet-baseline"
"""The workdirs of a reproduction."""

# Simulating a sweep costs as much as learning from it, so each is shown again, mirrored and moved.
_DATA = {"setting": "motorway", "mirror": 0.5, "shift_m": 0.8}


def configure(
    preset: str,
    steps: int | None = None,
    init_from: storage.PathLike | None = None,
    changes: Mapping[str, Any] | None = None,
) -> RunConfig:
    """Returns the tracer's run. The baseline's differs only in `baseline_only`.

    Args:
        preset: The network's size.
        steps: Length of the run. The two stages and the decay keep their shares of it.
        init_from: An earlier reproduction. Its first stage is not repeated, nor are its sweeps.
        changes: As for `configs.override`.
    """
    config = RUNS.configure(preset, None, _DATA)
    steps = config.train.steps if steps is None else steps
    schedule = {
        "train.steps": steps,
        "decay_steps": steps,
        "draw_from_step": config.loss.draw_from_step * steps // config.train.steps,
    }
    if init_from is not None:
        earlier = RUNS.stored_config(UPath(init_from) / TRACER)
        schedule |= {"draw_from_step": 0, "seed": earlier.train.seed + 1}
    return configs.override(configs.override(config, schedule), changes or {})


def reproduce(
    workdir: storage.PathLike,
    config: RunConfig,
    *,
    init_from: storage.PathLike | None = None,
    sweeps: int = 1000,
) -> Report:
    """Trains whatever is not yet in `workdir`, and scores the tracer beside the baseline.

    Args:
        workdir: Gets `hrnet/`, `hrnet-baseline/`, `metrics.md` and `metrics.json`.
        config: See `configure`.
        init_from: A folder with those two workdirs, to go on from.
        sweeps: How many to score. They are of new roads, from sensors that training never draws.
    """
    storage.claim(root := storage.resolve(workdir), reports.FILES)
    RUNS.require_ours(root / BASELINE)
    for name in (TRACER, BASELINE):
        source = None if init_from is None else UPath(init_from) / name
        changes = {"baseline_only": name == BASELINE}
        calls.train(root / name, preset=config, init_from=source, set=changes)
    return calls.evaluate(model=root / TRACER, baseline=root / BASELINE, sweeps=sweeps, out=root)
