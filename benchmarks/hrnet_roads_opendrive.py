"""Just enough OpenDRIVE to get lanes and painted lines out of the two surveyed maps.

SUMO's netconvert drops the road marks and gives a lane one width for its whole length, which
moves boundaries by more than the distances that are scored. So the polynomials are evaluated here.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from hrnet_roads_pieces import Pieces

from drivecore.arrays import FloatArray
from drivecore.formats.common import xml_file
from drivecore.formats.common.xml_file import Node
from hrnet_maps.simulation.road import Mark

_STEP_M = 1.0
_MARKS = {"solid": Mark.SOLID, "broken": Mark.DASHED, "solid solid": Mark.DOUBLE}
_DRIVING = {"driving", "entry", "exit"}
_PAVED = {*_DRIVING, "stop", "biking", "parking", "restricted"}


def read_opendrive(path: Path) -> Pieces:
    """Returns a map's lanes and lines, one piece for each lane section."""
    pieces = Pieces()
    for road in xml_file.parse(path, "OpenDRIVE").findall("road"):
        sections = road.findall("lanes/laneSection")
        starts_m = [*(_number(section, "s") for section in sections), _number(road, "length")]
        for section, start_m, end_m in zip(sections, starts_m, starts_m[1:], strict=False):
            along_m = np.linspace(start_m, end_m, int((end_m - start_m) / _STEP_M) + 2)
            for lane, inner, outer in lanes_of(road, section, along_m):
                number, kind = int(lane.attrib["id"]), lane.attrib["type"]
                if number and kind in _PAVED:
                    way = -np.sign(number)
                    open_road = kind == "driving" and road.get("junction") == "-1"
                    sides = inner[::way], outer[::way]
                    pieces.add_lane(*sides, can_start=open_road, for_driving=kind in _DRIVING)
                marks = lane.findall("roadMark")
                which = _governing(marks, "sOffset", along_m - start_m)
                for index, mark in enumerate(marks):
                    if mark.attrib["type"] in _MARKS and len(own := np.flatnonzero(which == index)):
                        pieces.add_line(outer[own[0] : own[-1] + 2], _MARKS[mark.attrib["type"]])
    return pieces


def lanes_of(
    road: Node, section: Node, along_m: FloatArray
) -> Iterator[tuple[Node, FloatArray, FloatArray]]:
    """Yields each lane with its [point, xy] inner and outer sides. The centre lane has no width."""
    spine, forward = _reference_line(road, along_m)
    centre_m = _cubics(road.findall("lanes/laneOffset"), "s", along_m)
    for side, sign in (("center", 0), ("left", 1), ("right", -1)):
        inner_m = centre_m
        for lane in sorted(section.findall(f"{side}/lane"), key=lambda n: abs(_number(n, "id"))):
            width_m = _cubics(lane.findall("width"), "sOffset", along_m - along_m[0])
            outer_m = inner_m + sign * width_m
            inner, outer = (spine + 1j * forward * offset_m for offset_m in (inner_m, outer_m))
            yield lane, np.c_[inner.real, inner.imag], np.c_[outer.real, outer.imag]
            inner_m = outer_m


def _reference_line(road: Node, along_m: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Returns [point] positions and unit directions, as complex numbers."""
    parts = road.findall("planView/geometry")
    which = _governing(parts, "s", along_m)
    spine, forward = np.empty((2, len(along_m)), complex)
    for index, part in enumerate(parts):
        s, shape = along_m[which == index] - _number(part, "s"), part[0]
        if shape.tag == "line":
            place, direction = s, np.ones_like(s)
        elif shape.tag == "arc":
            turn = 1j * _number(shape, "curvature")
            place, direction = np.expm1(turn * s) / turn, np.exp(turn * s)
        elif shape.tag == "paramPoly3" and shape.get("pRange") == "arcLength":
            terms = [complex(_number(shape, f"{c}U"), _number(shape, f"{c}V")) for c in "dcba"]
            place, direction = np.polyval(terms, s), np.polyval(np.polyder(terms), s)
        else:
            raise ValueError(f"road {road.get('id')} has a <{shape.tag}>, which is not read here")
        heading = np.exp(1j * _number(part, "hdg"))
        spine[which == index] = complex(_number(part, "x"), _number(part, "y")) + heading * place
        forward[which == index] = heading * direction / np.abs(direction)
    return spine, forward


def _cubics(records: list[Node], start: str, along_m: FloatArray) -> FloatArray:
    if not records:
        return np.zeros_like(along_m)
    table = np.array([[_number(record, name) for name in (start, *"abcd")] for record in records])
    first_m, a, b, c, d = table[_governing(records, start, along_m)].T
    s = along_m - first_m
    return a + s * (b + s * (c + s * d))


def _governing(records: list[Node], start: str, along_m: FloatArray) -> FloatArray:
    """Returns [point] the index of the last record that starts at or before each distance."""
    starts_m = [_number(record, start) for record in records]
    return np.maximum(np.searchsorted(starts_m, along_m + 1e-6) - 1, 0)


def _number(node: Node, name: str) -> float:
    return float(node.attrib[name])
