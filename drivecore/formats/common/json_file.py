"""JSON from strangers."""

import json
from pathlib import Path
from typing import Any

from drivecore.formats.common.guards import require_at_most

MAX_CONTAINERS = 5_000_000


def load(path: Path) -> Any:
    """Returns a document, or raises `ValueError` if it is not whole or would fill the memory."""
    content = path.read_bytes()
    require_at_most(content.count(b"[") + content.count(b"{"), MAX_CONTAINERS, "lists and objects")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not whole JSON ({error})") from error
