"""Scores a model beside the segmentation baseline: prints a table, and saves it.

Without --data it scores simulated sweeps of new roads, from sensors that training never draws.
"""

from absl import flags

from drive_cli import sweep_flags
from drive_cli.command import Command, fail_on_bad_files, start_tensorflow

COMMAND = Command("hrnet evaluate", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string(
    "data", None, "Sweeps, each with its <stem>.geojson, or Argoverse 2 sensor logs.", FLAGS
)
flags.DEFINE_string("model", None, "Workdir of a training run. Default: bundled weights.", FLAGS)
flags.DEFINE_string(
    "baseline", None, "Workdir of the baseline. Default: the model's own segmentation.", FLAGS
)
flags.DEFINE_string(
    "out", None, "Folder for metrics.json and metrics.md. Default: the model's, else here.", FLAGS
)
flags.DEFINE_integer("sweeps", 200, "How many to simulate.", lower_bound=1, flag_values=FLAGS)
flags.DEFINE_integer("seed", 0, "Of the simulated sweeps.", lower_bound=0, flag_values=FLAGS)
SWEEP_OPTIONS = sweep_flags.define(FLAGS)


def main() -> None:
    """Loads the model and scores it."""
    from tqdm import tqdm

    from hrnet_maps import bundled
    from hrnet_maps.config import stored_config
    from hrnet_maps.datasets import labelled
    from hrnet_maps.datasets.splits import trained_on

    workdir = FLAGS.model or bundled.MODEL
    if FLAGS.data:
        view = stored_config(workdir).model.image
        sweeps, errors = labelled.recorded_sweeps(FLAGS.data, view, SWEEP_OPTIONS())
    else:
        sweeps, errors = labelled.unseen_sweeps(FLAGS.sweeps, FLAGS.seed), []
    start_tensorflow()
    from hrnet_maps.evaluation import evaluate
    from hrnet_maps.evaluation.baselines import Baseline, has_baseline
    from hrnet_maps.tracer import Tracer

    tracer = Tracer.load(workdir)
    baseline = Baseline.load(FLAGS.baseline) if FLAGS.baseline else None
    if baseline is None and has_baseline(workdir):
        baseline = Baseline(tracer.model)
    frames = (sweeps[index] for index in tqdm(range(len(sweeps)), unit="sweep", disable=None))
    report = evaluate(tracer, frames, baseline, trained_on(workdir))
    out = FLAGS.out or FLAGS.model or "."
    report.save(out)
    print(f"{report.markdown()}\nSaved as metrics.md and metrics.json in {out}")
    fail_on_bad_files(errors)


if __name__ == "__main__":
    COMMAND.run(main)
