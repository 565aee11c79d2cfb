"""XML that is too large to hold, or of which only the beginning matters. It may be packed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from xml.parsers import expat

from drivecore.formats.common import gzip_file
from drivecore.formats.common.guards import require_at_most

MAX_BYTES = 1_000_000_000
MAX_TAG_BYTES = 1_000_000
MAX_DEPTH = 100

_BLOCK = 1 << 16


def root_tag(path: Path) -> str:
    """Returns the first tag, without its prefix; "" if the file does not begin like XML."""
    tags: list[str] = []
    parser = _parser(lambda tag, _: tags.append(tag))
    with gzip_file.open_binary(path) as file:
        head = file.read(_BLOCK)
    try:
        for start in range(0, len(head), 1024):
            if not tags:
                parser.Parse(head[start : start + 1024])
    except (expat.ExpatError, LookupError, ValueError):
        pass
    return tags[0].rpartition(":")[2] if tags else ""


def visit(path: Path, take: Callable[[str, Mapping[str, str]], None]) -> None:
    """Calls `take` with the tag and the attributes of each element, in order."""
    depth = size = 0

    def enter(tag: str, attributes: Mapping[str, str]) -> None:
        nonlocal depth
        depth += 1
        require_at_most(depth, MAX_DEPTH, "or more levels of elements")
        take(tag, attributes)

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    parser = _parser(enter)
    parser.EndElementHandler = leave
    try:
        with gzip_file.open_binary(path) as file:
            while block := file.read(_BLOCK):
                require_at_most(size := size + len(block), MAX_BYTES, "or more bytes")
                parser.Parse(block)
                require_at_most(size - parser.CurrentByteIndex, MAX_TAG_BYTES, "bytes in one tag")
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise ValueError(f"is not whole XML ({error})") from error


def _parser(enter: Callable[[str, Mapping[str, str]], None]) -> expat.XMLParserType:
    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    parser.StartDoctypeDeclHandler = _refuse_document_type
    return parser


def _refuse_document_type(*_: object) -> None:
    raise ValueError("has a <!DOCTYPE>, which can declare entities and is not allowed; delete it")
