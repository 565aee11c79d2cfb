"""XML from strangers: parsed without a document type, and with messages that name the fault."""

from pathlib import Path
from xml.etree.ElementTree import Element as Node
from xml.etree.ElementTree import TreeBuilder
from xml.parsers import expat

from drivecore.formats.common import gzip_file
from drivecore.formats.common.guards import MAX_DOCUMENT_BYTES, require_at_most

__all__ = ["Node", "number", "parse"]

MAX_MARKUP = 6_000_000


def parse(path: Path, root_tag: str | None = None) -> Node:
    """Returns a document's root, with namespace prefixes taken off all tags.

    Entities, default attributes and namespace names can each blow a small file up. So a document
    type, which declares the first two, is refused, and namespaces are not resolved.

    Raises:
        ValueError: If the file is not well formed, declares a document type or has another root.
    """
    with gzip_file.open_binary(path) as file:
        content = file.read(MAX_DOCUMENT_BYTES + 1)
    require_at_most(len(content), MAX_DOCUMENT_BYTES, "or more bytes")
    require_at_most(content.count(b"<") + content.count(b"="), MAX_MARKUP, "tags and attributes")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_document_type
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"is not whole XML ({error})") from error
    root = builder.close()
    if ":" in root.tag:
        for node in root.iter():
            node.tag = node.tag.rpartition(":")[2]
    if root_tag and root.tag != root_tag:
        raise ValueError(f"is XML with the root <{root.tag}>, where <{root_tag}> is expected")
    return root


def number(node: Node, path: str) -> float:
    """Returns the number in the element at `path` below `node`, which must be there."""
    text = node.findtext(path)
    if text is None:
        raise ValueError(f"a <{node.tag}> has no {path}")
    return float(text)


def _refuse_document_type(*_: object) -> None:
    raise ValueError("has a <!DOCTYPE>, which can declare entities and is not allowed; delete it")
