"""The top-level calls of `hrnet_maps`. Their options have the names of the commands' flags.

Each imports what it needs when it is called, so that tracing does not pay for training.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from drivecore import bad_files, configs, reports, storage
from drivecore.accounts import Account
from drivecore.errors import InputError, UserError
from drivecore.formats.lidar.options import BAG_OPTIONS, DriveOptions, SweepOptions
from drivecore.formats.lidar.sweeps import sweep_from_array
from drivecore.storage import PathLike
from drivecore.sweep import Sweep
from drivecore.training.runs import training_changes
from drivecore.training.runtime import Runtime
from drivecore.training.workdir import Progress
from hrnet_maps import predictions
from hrnet_maps.config import RUNS, RunConfig, preset_to_resume
from hrnet_maps.drive_predictions import predict_files
from hrnet_maps.mapping.drives import find_drives, is_one_sweep
from hrnet_maps.predictions import PredictConfig
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

if TYPE_CHECKING:
    from PIL.Image import Image

    from hrnet_maps.evaluation.reports import Report

Model = PathLike | Tracer | None
LocalPath = str | os.PathLike[str]


def load(model: Model = None, runtime: Runtime = "auto") -> Tracer:
    """Returns a tracer, ready for many calls.

    Args:
        model: The workdir of a training run. None or `bundled` gives the bundled weights.
        runtime: `litert`, `tensorflow`, or `auto`, which runs `compact` models on LiteRT.
    """
    return Tracer.load(model, runtime)


def read_sweeps(path: LocalPath, **options: Any) -> list[Sweep]:
    """Returns the sweep of a file, or those of a bag or below a folder in order of time.

    Args:
        path: A file or a folder.
        **options: `forward`, `up`, `length_unit`, `intensity_field` and `bin_columns`; for a bag,
            `topic`, `pose_topic` and `mount`. A bag's sweeps come with its poses.

    Raises:
        PartlyDone: If some files are bad. Its `result` holds the other sweeps.
    """
    about_bags = {name: options.pop(name, None) for name in BAG_OPTIONS}
    reading, drive = configs.take(SweepOptions, options), configs.take(DriveOptions, about_bags)
    configs.require_no_more(options, SweepOptions)
    sweeps, errors, account = [], [], Account()
    for found in find_drives(path, reading, drive, account=account):
        for item in [found] if isinstance(found, InputError) else found.readings(account):
            if isinstance(item, InputError):
                errors.append(item)
            else:
                sweeps.append(item.sweep)
                item.sweep.count_into(account)
    if not sweeps:
        raise bad_files.nothing_usable(path, errors)
    account.log()
    bad_files.require_none(errors, sweeps)
    return sweeps


def predict(
    data: LocalPath | Sweep | ArrayLike,
    model: Model = None,
    *,
    out: LocalPath | None = None,
    runtime: Runtime = "auto",
    edges: bool = False,
    **options: Any,
) -> Any:
    """Traces lane boundaries, as `hrnet predict` does.

    Args:
        data: The path of a sweep, a bag, a survey strip or a folder; a `Sweep`; or
            [point, (x, y, z, intensity)] in metres around the sensor.
        model: A workdir, or what `load` returned. By default the bundled weights.
        out: A folder for GeoJSON files and pictures. Without it, nothing is written.
        runtime: As for `load`.
        edges: Whether to trace the road's edges too.
        **options: How to read the sweeps, such as `forward`; what to do with their poses, such as
            `accumulate`; and `pictures` and `animate`.

    Returns:
        A `Tracing`; for a folder, a bag or a survey, a list of them in order of time.

    Raises:
        PartlyDone: If some files are bad. Its `result` holds the tracings of the others.
    """
    reading, drive = configs.take(SweepOptions, options), configs.take(DriveOptions, options)
    drawing = configs.take(predictions.Drawing, options)
    configs.require_no_more(options, SweepOptions, DriveOptions, predictions.Drawing)
    config, tracer = PredictConfig(reading, drive, drawing, edges), load(model, runtime)
    if isinstance(data, str | os.PathLike):
        tracings: list[Tracing] = []
        errors = predict_files(tracer, data, out, config, tracings.append)
        result = tracings[0] if is_one_sweep(data, drive) else tracings
        bad_files.require_none(errors, result)
        return result
    if drive != DriveOptions():
        raise UserError("accumulating and joining need the path of a drive: a folder or a bag")
    if isinstance(data, Sweep) and reading != SweepOptions():
        raise UserError("a Sweep has been read already; give these options to `read_sweeps`")
    if isinstance(data, Sweep):
        return predictions.predict_sweep(tracer, data, out, drawing, edges=edges)
    sweep = sweep_from_array(data, reading)
    return predictions.predict_sweep(tracer, sweep, out, drawing, reading, edges)


def evaluate(
    data: LocalPath | None = None,
    model: Model = None,
    *,
    out: PathLike | None = None,
    runtime: Runtime = "auto",
    baseline: PathLike | None = None,
    sweeps: int = 200,
    seed: int = 0,
    edges: bool = False,
    **options: Any,
) -> "Report":
    """Scores a model beside the segmentation baseline, as `hrnet evaluate` does.

    Args:
        data: Sweeps, each with its `<stem>.geojson`, or Argoverse 2 sensor logs. By default,
            simulated sweeps of new roads in the model's setting, from sensors that it never saw.
        model: As for `predict`.
        out: A folder for `metrics.md` and `metrics.json`. Without it, nothing is written.
        runtime: As for `load`.
        baseline: The workdir of the baseline. By default the model's own segmentation.
        sweeps: How many to simulate.
        seed: Of the simulated sweeps.
        edges: Whether to score the road's edges too, where they have labels.
        **options: How to read the sweeps.

    Returns:
        The scores. They print as a table.

    Raises:
        PartlyDone: If some files are bad. Its `result` holds the scores of the others.
    """
    if out is not None:
        storage.claim(out, reports.FILES)
    from tqdm import tqdm

    from hrnet_maps import evaluation
    from hrnet_maps.datasets import labelled
    from hrnet_maps.evaluation.baselines import Baseline

    reading = configs.take(SweepOptions, options)
    configs.require_no_more(options, SweepOptions)
    tracer, account, unchecked = load(model, runtime), Account(), {}
    examples: labelled.LabelledSweeps
    if data is not None:
        view, steepest_rad = tracer.image, labelled.steepest_in(tracer.setting)
        examples, errors = labelled.recorded_sweeps(data, view, reading, account, steepest_rad)
        unchecked = examples.unchecked_labels()
    elif sweeps < 1 or seed < 0:
        raise UserError("sweeps must be 1 or more, and seed 0 or more")
    else:
        examples, errors = labelled.unseen_sweeps(sweeps, seed, tracer.image, tracer.setting), []
    beside = Baseline.of(tracer) if baseline is None else Baseline.load(baseline)
    shown = (examples[index] for index in tqdm(range(len(examples)), unit="sweep", disable=None))
    report = evaluation.evaluate(tracer, shown, beside, account, unchecked, edges=edges)
    if out is not None:
        report.save(out)
    bad_files.require_none(errors, report)
    return report


def train(
    workdir: PathLike,
    data: LocalPath | None = None,
    *,
    val_data: LocalPath | None = None,
    preset: str | RunConfig | None = None,
    init_from: PathLike | None = None,
    set: Mapping[str, Any] | Sequence[str] | None = None,
    **options: Any,
) -> Progress:
    """Trains a tracer, as `hrnet train` does. The same call again resumes exactly.

    Args:
        workdir: Gets the configuration, checkpoints, TensorBoard events and the best model.
        data: Labelled sweeps, as for `evaluate`. By default they are simulated.
        val_data: Likewise. By default `data` is split.
        preset: A name from `hrnet_maps.config.PRESETS`, or a configuration. By default the settings
            of `init_from`, else `compact`.
        init_from: The workdir of a model to fine-tune, or `bundled`.
        set: Any fields of the configuration, as in `{"batch_size": 8}`.
        **options: `steps`, `seed` and the other flags, and how to read the sweeps.

    Returns:
        How far the run has come, and which step gave the best model.
    """
    RUNS.require_ours(workdir)
    from hrnet_maps import training
    from hrnet_maps.datasets.splits import open_splits

    reading = configs.take(SweepOptions, options)
    changes = RUNS.defaults_kept_by(workdir) | training_changes(set, options)
    config = RUNS.configure(preset_to_resume(workdir, preset, init_from), init_from, changes)
    splits = open_splits(config, data, val_data, reading)
    return training.train(workdir, config, splits, init_from=init_from)


def plot(sweep: Sweep | ArrayLike, tracing: Tracing) -> "Image":
    """Draws a sweep twice: bare, so that its paint shows, and with its boundaries.

    Returns:
        A picture, which a notebook shows and whose `save` writes a file.
    """
    from drivecore import images
    from hrnet_maps.plots.sweeps import sweep_picture

    shown = sweep if isinstance(sweep, Sweep) else sweep_from_array(sweep)
    return images.to_image(sweep_picture(shown, tracing))
