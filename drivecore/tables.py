"""Tables of results as text."""

from collections.abc import Iterable, Sequence


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Lines up a table whose first column holds names, so that it also reads on a terminal."""
    table = [list(header), *map(list, rows)]
    first, *others = (max(3, *map(len, column)) for column in zip(*table, strict=True))
    table.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    return "\n".join(
        "| " + " | ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) + " |"
        for row in table
    )
