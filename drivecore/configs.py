"""Nested frozen dataclasses as configurations: checking, storing and overriding them."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import msgspec

from drivecore.errors import UserError

Config = TypeVar("Config")

Count = Annotated[int, msgspec.Meta(ge=1)]
Whole = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


def to_dict(config: Any) -> dict[str, Any]:
    """Returns a configuration as plain JSON values."""
    return dict(msgspec.json.decode(msgspec.json.encode(config)))


def from_dict(kind: type[Config], values: Mapping[str, Any]) -> Config:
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


def override(config: Config, changes: Mapping[str, Any]) -> Config:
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
            value = [item.strip() for item in value.strip("()[]").split(",") if item.strip()]
        section[name] = value
    return from_dict(type(config), values)


def _full_key(given: str, keys: list[str]) -> str:
    matches = [key for key in keys if key == given or key.endswith(f".{given}")]
    if len(matches) == 1:
        return matches[0]
    near = matches or difflib.get_close_matches(given, keys) or keys
    raise UserError(f"{given!r} does not name one configuration field; try {', '.join(near)}")
