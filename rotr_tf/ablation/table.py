"""The ablation's one table: a row for each variant, with the spread over seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from drivecore.tables import markdown_table
from rotr_tf.evaluation.baselines import BASELINES

_COLUMNS = {
    "top-1, 1 s": "moving/{}/top1/l2_1s",
    "top-1": "moving/{}/k1/min_fde",
    "top-1 RMSE": "moving/{}/top1/rmse",
    "best of 5 RMSE": "moving/{}/best5/rmse",
    "turning: top-1": "turning/{}/k1/min_fde",
    "turning: best of 6": "turning/{}/k6/min_fde",
    "wrong way": "moving/{}/wrong_way",
}


def summarise(results: Mapping[str, Sequence[Mapping[str, float]]]) -> dict[str, Any]:
    """Takes each variant's scores by seed to `{"variants": {name: {key: {mean, std, seeds}}}}`."""

    def spread(values: list[float]) -> dict[str, Any]:
        std = float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
        return {"mean": float(np.mean(values)), "std": std, "seeds": values}

    return {
        "variants": {
            name: {key: spread([run[key] for run in runs]) for key in runs[0]}
            for name, runs in results.items()
        }
    }


def markdown(summary: Mapping[str, Any]) -> str:
    """Returns the table, with the baselines on the same cases."""
    variants = summary["variants"]
    first = next(iter(variants.values()))
    rows = [_row(name, first, name) for name in BASELINES]
    rows += [_row(name, scores, "model") for name, scores in variants.items()]
    moving, turning = (first.get(f"{g}/cases", {"mean": 0})["mean"] for g in ("moving", "turning"))
    return (
        f"Errors in metres on {moving:,.0f} moving vehicles, {turning:,.0f} of them turning, at "
        "the horizon unless stated; mean ± standard deviation over seeds.\n\n"
        f"{markdown_table(['variant', *_COLUMNS], rows)}\n"
    )


def _row(label: str, scores: Mapping[str, Any], forecaster: str) -> list[str]:
    def cell(key: str) -> str:
        if key not in scores:
            return ""
        form = ".1%" if key.endswith("wrong_way") else ".2f"
        spread = f" ± {scores[key]['std']:{form}}" if forecaster == "model" else ""
        return f"{scores[key]['mean']:{form}}{spread}"

    return [label, *(cell(key.format(forecaster)) for key in _COLUMNS.values())]
