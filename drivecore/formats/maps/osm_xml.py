"""OpenStreetMap's XML, in which Lanelet2 maps are written too."""

from drivecore.formats.common.xml_file import Node


def elements(root: Node, tag: str) -> list[Node]:
    """Returns the nodes, ways or relations, less the deleted ones that the JOSM editor keeps."""
    return [node for node in root.findall(tag) if node.get("action") != "delete"]


def tags(element: Node) -> dict[str, str]:
    """Returns an element's tags."""
    return {tag.attrib["k"]: tag.attrib["v"] for tag in element.findall("tag")}


def node_ids(way: Node) -> list[str]:
    """Returns the ids of a way's nodes, in order."""
    return [node.attrib["ref"] for node in way.findall("nd")]
