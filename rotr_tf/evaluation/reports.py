"""The result of an evaluation, as JSON and as Markdown tables."""

import dataclasses

from drivecore.accounts import Account
from drivecore.reports import StoredReport, seen_in_training
from drivecore.tables import markdown_table

_MOST_NAMED = 5


@dataclasses.dataclass(frozen=True)
class GroupScores:
    """Scores on one group of cases, as `scores[forecaster][metric]`."""

    cases: int
    scores: dict[str, dict[str, float]]


@dataclasses.dataclass(frozen=True, repr=False)
class Report(StoredReport):
    """What `evaluate` found.

    Attributes:
        t_s: The steps that were scored.
        scenes: How many scenes were read.
        scenes_in_training: How many of them the model learned from.
        groups: `marked`, `moving`, `turning` (part of `moving`) and `stationary`, if they occur.
        bad_files: What could not be read, each with the cause.
        files: The recordings that gave a case.
        account: What was read, repaired, dropped and passed over.
    """

    t_s: tuple[float, ...]
    scenes: int
    scenes_in_training: int
    groups: dict[str, GroupScores]
    bad_files: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    account: Account = dataclasses.field(default_factory=Account)

    def markdown(self) -> str:
        """Returns a table for each group, with the metrics of whole seconds."""
        lines = [f"{self.scenes:,} scenes, scored to {self.t_s[-1]:g} s. Errors are in metres."]
        lines += seen_in_training(self.scenes_in_training, "scenes")
        for name, group in self.groups.items():
            columns = group.scores.values()
            rows = [
                [label, *(f"{column[key]:.2f}" if key in column else "" for column in columns)]
                for key, label in self._labels().items()
                if key in group.scores["model"]
            ]
            lines += ["", markdown_table([f"{name}: {group.cases:,} cases", *group.scores], rows)]
        return "\n".join([*lines, "", *self._inputs()]).rstrip() + "\n"

    def _inputs(self) -> list[str]:
        """Says which files were scored, and what became of the rest."""
        more = len(self.files) - _MOST_NAMED
        named = ", ".join(self.files[:_MOST_NAMED])
        named += f" and {more:,} more, as metrics.json lists" if more > 0 else ""
        lines = [f"- Scored: {named}." if named else "", self.account.summary()]
        if self.bad_files:
            lines.append(f"- {len(self.bad_files):,} of the files could not be read.")
        return [line for line in lines if line]

    def _labels(self) -> dict[str, str]:
        times = [t_s for t_s in self.t_s if t_s in (1, 2, 5, self.t_s[-1])]
        labels = {}
        for key, name in {"top1": "top-1", "best5": "best of 5"}.items():
            labels[f"{key}/rmse"] = f"{name} RMSE"
            labels |= {f"{key}/l2_{t_s:g}s": f"{name} error at {t_s:g} s" for t_s in times}
            labels |= {f"{key}/hit_{t_s:g}s": f"{name} within 1 m at {t_s:g} s" for t_s in times}
        return labels | {
            "k6/min_ade": "Argoverse minADE, best of 6",
            "k6/min_fde": "Argoverse minFDE, best of 6",
            "k6/miss_rate": "Argoverse miss rate, best of 6",
            "k6/brier_min_fde": "Argoverse brier-minFDE",
            "final/nll": "NLL at the horizon",
            "final/in_top_ellipse": "in the likeliest 90% ellipse",
            "final/in_any_ellipse": "in any 90% ellipse",
            "final/outside_grid": "outside the grid at the horizon",
        }
