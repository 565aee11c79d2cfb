"""What the results of evaluations share: they print as tables, and are stored as JSON."""

from typing import Self

from upath import UPath

from drivecore import configs, storage

FORMAT_VERSION = 1
FILES = ("metrics.json", "metrics.md")


class StoredReport:
    """The base of a dataclass of scores. Declare that with `repr=False`."""

    def markdown(self) -> str:
        """Returns the scores as Markdown tables."""
        raise NotImplementedError

    def save(self, folder: storage.PathLike) -> None:
        """Writes `metrics.json` and `metrics.md`."""
        storage.claim(folder, FILES)
        content = {"format_version": FORMAT_VERSION, **configs.to_dict(self)}
        storage.write_json(UPath(folder) / "metrics.json", content)
        storage.write_text(UPath(folder) / "metrics.md", self.markdown())

    @classmethod
    def read(cls, path: storage.PathLike) -> Self:
        """Reads a `metrics.json`."""
        return configs.from_dict(cls, storage.read_versioned(path, FORMAT_VERSION))

    def __repr__(self) -> str:
        return self.markdown()

    def _repr_markdown_(self) -> str:
        return self.markdown()


def seen_in_training(count: int, what: str) -> list[str]:
    """Returns a report's warning about scenes or sweeps that the model learned from, if any."""
    seen = f"{count:,} of these {what} were in the training set"
    return [f"**{seen}, so the model's scores flatter it.**"] if count else []
