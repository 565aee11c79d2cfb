"""XML from strangers: parsed without entities, and with messages that name what is wrong."""

from pathlib import Path
from xml.etree.ElementTree import Element as Node
from xml.etree.ElementTree import ParseError

import defusedxml
import defusedxml.ElementTree

__all__ = ["Node", "number", "parse"]


def parse(path: Path, root_tag: str) -> Node:
    """Returns a document's root, with namespaces taken off all tags.

    Raises:
        ValueError: If the file is not well formed, declares entities or has another root.
    """
    try:
        root = defusedxml.ElementTree.parse(path).getroot()
    except defusedxml.DefusedXmlException as error:
        raise ValueError("declares XML entities, which are not allowed") from error
    except (ParseError, LookupError) as error:
        raise ValueError(f"is not whole XML ({error})") from error
    if root.tag.startswith("{"):
        for node in root.iter():
            node.tag = node.tag.rpartition("}")[2]
    if root.tag != root_tag:
        raise ValueError(f"is XML with the root <{root.tag}>, where <{root_tag}> is expected")
    return root


def number(node: Node, path: str) -> float:
    """Returns the number in the element at `path` below `node`, which must be there."""
    text = node.findtext(path)
    if text is None:
        raise ValueError(f"a <{node.tag}> has no {path}")
    return float(text)
