"""A package's public names, imported when they are first used, so that importing it is free."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def lazy_names(
    package: Mapping[str, Any], homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Returns a package's `__getattr__` and `__dir__`, which also know `__version__`.

    Args:
        package: Its globals.
        homes: The module that defines each public name.
    """

    def find(name: str) -> Any:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("rotr-tf")
        if name not in homes:
            raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    return find, lambda: sorted({*package, *homes, "__version__"})
