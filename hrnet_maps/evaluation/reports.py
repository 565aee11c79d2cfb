"""The result of an evaluation, as JSON and as a Markdown table."""

import dataclasses

from drivecore.accounts import Account
from drivecore.reports import StoredReport, seen_in_training
from drivecore.tables import markdown_table
from hrnet_maps.metrics import DISTANCES_CM, Scores

EDGES = "road edges"


@dataclasses.dataclass(frozen=True, repr=False)
class Report(StoredReport):
    """What `evaluate` found.

    Attributes:
        scores: Of `model`, of the baseline at each threshold, and perhaps of its `road edges`.
        sweeps_in_training: How many of the sweeps the model learned from.
        account: What was read, dropped and passed over.
    """

    scores: dict[str, Scores]
    sweeps_in_training: int = 0
    account: Account = dataclasses.field(default_factory=Account)

    def markdown(self) -> str:
        """Returns a table with a column for each method."""
        first = next(iter(self.scores.values()))
        lines = [f"{first.frames:,} sweeps with {first.true:,} boundaries."]
        if edges := self.scores.get(EDGES):
            lines[0] += f" {edges.frames:,} have labels of {edges.true:,} road edges."
        lines += seen_in_training(self.sweeps_in_training, "sweeps")
        columns = [_figures(scores) for scores in self.scores.values()]
        rows = [
            [label, *("" if one[label] is None else f"{one[label]:.3f}" for one in columns)]
            for label in columns[0]
        ]
        lines += ["", markdown_table(["", *self.scores], rows), "", self.account.summary()]
        return "\n".join(lines).rstrip() + "\n"


def _figures(scores: Scores) -> dict[str, float | None]:
    return {
        "every line matched, none extra": scores.all_matched,
        "F1 over lines": scores.f1,
        "right type, of matched lines": scores.type_accuracy,
        "right number of boundaries": scores.right_count,
        **{f"off by at most {n}": scores.count_error_at_most[n] for n in (1, 2)},
        **{f"precision at {cm} cm": scores.precision[cm] for cm in DISTANCES_CM},
        **{f"recall at {cm} cm": scores.recall[cm] for cm in DISTANCES_CM},
        **{f"Chamfer AP at {m:g} m": area for m, area in scores.average_precision.items()},
        "Chamfer AP, mean": scores.mean_average_precision,
    }
