"""Nested frozen dataclasses as configurations: checking, storing and overriding them."""

import dataclasses
import difflib
import os
import typing
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec

from drivecore.errors import UserError

Count = Annotated[int, msgspec.Meta(ge=1)]
Whole = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


def to_dict(config: Any) -> dict[str, Any]:
    """Returns a configuration as plain JSON values."""
    # Given the dataclass itself, msgspec leaves out the fields that a stored file did not have.
    return dict(msgspec.json.decode(msgspec.json.encode(dataclasses.asdict(config))))


def from_dict[Config](kind: type[Config], values: Mapping[str, Any]) -> Config:
    """Builds a configuration, checking each value against its field's annotation."""
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"bad configuration: {error}".replace("$.", "")) from error


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Returns the leaves of nested dictionaries under dotted keys."""
    leaves: dict[str, Any] = {}
    for name, value in values.items():
        nested = isinstance(value, Mapping)
        leaves |= flatten(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return leaves


def override[Config](config: Config, changes: Mapping[str, Any]) -> Config:
    """Returns a checked copy with some fields changed.

    Args:
        config: A dataclass.
        changes: Values or their text, by dotted key (`train.batch_size`). The last part of a key
            is enough where it is unique. Text for a tuple is separated by commas.
    """
    values = to_dict(config)
    keys = list(flatten(values))
    for given, value in changes.items():
        *sections, name = _full_key(given, keys).split(".")
        section = values
        for part in sections:
            section = section[part]
        if isinstance(section[name], list) and isinstance(value, str):
            value = _items(value)
        section[name] = _plain(value)
    return from_dict(type(config), values)


def parse_changes(settings: Mapping[str, Any] | Sequence[str] | None) -> dict[str, Any]:
    """Returns changes for `override`, from a mapping or from `key=value` texts."""
    if isinstance(settings, Mapping):
        return dict(settings)
    texts = [settings] if isinstance(settings, str) else settings or ()
    pairs = [text.partition("=") for text in texts]
    for key, equals, _ in pairs:
        if not equals:
            raise UserError(f"--set={key} needs the form --set=key=value")
    return {key: value for key, _, value in pairs}


def take[Config](kind: type[Config], options: dict[str, Any]) -> Config:
    """Builds a flat configuration from those of a call's options that it has, and removes them.

    An option that is None keeps its default. One value, or text with commas, may stand for a tuple.
    """
    defaults, values = dataclasses.asdict(kind()), {}  # type: ignore[call-overload]
    hints = typing.get_type_hints(kind)
    for name, default in defaults.items():
        value = _plain(options.pop(name, None))
        choices = (hints[name], *typing.get_args(hints[name]))
        is_tuple = any(typing.get_origin(choice) is tuple for choice in choices)
        if is_tuple and isinstance(value, str | int | float):
            value = _items(str(value))
        if isinstance(default, str) and isinstance(value, int):
            value = str(value)
        if value is not None:
            values[name] = value
    return from_dict(kind, values)


def require_no_more(options: Mapping[str, Any], *kinds: type) -> None:
    """Refuses options that `take` has left over, and suggests the nearest fields of `kinds`."""
    for name in options:
        known = [field.name for kind in kinds for field in dataclasses.fields(kind)]
        near = difflib.get_close_matches(name, known) or known
        raise UserError(f"unknown option {name!r}; try {', '.join(near)}")


def _plain(value: Any) -> Any:
    """Callers pass paths, ranges, and NumPy's arrays and numbers."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.strip("()[]").split(",") if item.strip()]


def _full_key(given: str, keys: list[str]) -> str:
    matches = [key for key in keys if key == given or key.endswith(f".{given}")]
    if len(matches) == 1:
        return matches[0]
    near = matches or difflib.get_close_matches(given, keys) or keys
    raise UserError(f"{given!r} does not name one configuration field; try {', '.join(near)}")
