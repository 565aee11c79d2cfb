"""Writes docs/api.md from the docstrings. `make generated` runs it."""

import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
_HEAD = """# Python reference

Made from the docstrings by `make generated`. The [forecasting](tutorials/rotr.ipynb) and
[tracing](tutorials/hrnet.ipynb) tutorials show these calls at work.
Both packages also have `__version__`."""
_SHARED = (
    "drivecore.errors.UserError",
    "drivecore.errors.PartlyDone",
    "drivecore.training.workdir.Progress",
    "drivecore.scene.Tracks",
    "drivecore.roadmap.RoadMap",
)
_MORE = {
    "rotr_tf": ("evaluation.reports.Report", "losses.binormal_log_likelihood_loss"),
    "hrnet_maps": ("evaluation.reports.Report", "losses.polyline_loss"),
}
# What a model tells the runtime about itself is of no use to callers.
_INTERNAL = {"network_class", "forward", "blank_inputs", "is_light", "check_config"}
_INTERNAL |= {"conversion_name", "convert", "load_network", "run", "for_checkpoint"}


def render() -> str:
    """Returns the page."""
    parts = [_HEAD]
    for name, more in _MORE.items():
        package = importlib.import_module(name)
        parts.append(f"## `{name}`\n\n{package.__doc__}")
        own = [item for item in package.__all__ if item != "UserError"]
        for item in sorted(own, key=lambda item: item[0].isupper()):
            parts += _entry(f"{name}.{item}", getattr(package, item))
        for item in more:
            parts += _entry(f"{name}.{item}", _find(f"{name}.{item}"))
    parts.append("## `drivecore`")
    for path in _SHARED:
        parts += _entry(path, _find(path))
    return "\n\n".join(parts) + "\n"


def _find(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def _entry(title: str, thing: Any) -> Iterator[str]:
    if not inspect.isclass(thing):
        yield f"### `{title}{_signature(thing)}`\n\n{_markdown(thing)}"
        return
    yield f"### `{title}`\n\n{_markdown(thing)}"
    for name, member in inspect.getmembers(thing):
        is_attribute = isinstance(member, property | functools.cached_property)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        if (is_attribute or is_method) and name[0] != "_" and name not in _INTERNAL:
            signature = _signature(member) if is_method else ""
            yield f"#### `.{name}{signature}`\n\n{_markdown(member)}"


def _signature(function: Any) -> str:
    """Returns the parameters and their defaults. The docstrings say what each may be."""
    given = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in given if one.name != "self"]
    text = str(inspect.Signature(bare))
    return re.sub(r"<(\w+\.\w+): \d+>", r"\1", text)  # The members of an enum.


def _markdown(thing: Any) -> str:
    """Turns the sections of a Google-style docstring into lists."""
    text = re.sub(r"\n {8,}", " ", inspect.getdoc(thing) or "")
    text = re.sub(r"^(Args|Attributes|Returns|Raises):$", r"*\1*\n", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}(\*{0,2}\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^ {4}", "", text, flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
