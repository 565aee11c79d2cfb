"""One road in every format of map: 150 m east, a quarter turn to the left, and 150 m north."""

import importlib.util
import json

import numpy as np
import pyproj
import pytest

from tests.formats.samples import osm, table, write

NEEDS_SUMO = pytest.mark.skipif(not importlib.util.find_spec("sumolib"), reason="needs SUMO")

RADIUS_M = 40.0
LENGTH_M = 300 + RADIUS_M * np.pi / 2
CRS = "EPSG:32632"
CORNER = (400_000.0, 5_430_000.0)  # Where x and y are 0. Grid north is 1 degree off there.


def course(along_m, left_m=0.0):
    """Returns [point, xy] on the lane's centre line, or beside it."""
    along_m = np.asarray(along_m, float)
    turn = np.clip((along_m - 150) / RADIUS_M, 0, np.pi / 2)
    x = np.minimum(along_m, 150) + (RADIUS_M - left_m) * np.sin(turn)
    y = RADIUS_M - (RADIUS_M - left_m) * np.cos(turn) + np.maximum(along_m - LENGTH_M + 150, 0)
    return np.stack([x, y], axis=-1)


def line(left_m=0.0):
    return course([0, *np.linspace(150, LENGTH_M - 150, 17), LENGTH_M], left_m)


def degrees(xy):
    """Returns [..., (lon, lat)]."""
    x, y = np.moveaxis(np.add(xy, CORNER), -1, 0)
    return np.stack(pyproj.Proj(CRS)(x, y, inverse=True), axis=-1)


ORIGIN = tuple(degrees([0, 0]).tolist()[::-1])


def drive(end_m=LENGTH_M, start_m=0.0):
    """Returns [step, xy] a car's positions at 8 m/s and 10 Hz."""
    return course(np.arange(end_m, start_m, -0.8)[::-1])


def tracks(path, *drives, columns="x,y"):
    rows = [(n, 100 * step, *at) for n, xy in enumerate(drives) for step, at in enumerate(xy)]
    return write(path, table(f"track_id,timestamp_ms,{columns}", rows))


def in_degrees(x, y):
    return 'lon="{}" lat="{}"'.format(*degrees([x, y])), {}


def lanelet2(folder, place=in_degrees):
    return write(folder / "road.osm", osm([(line(1.75), line(-1.75), {})], place))


def autoware(folder, with_degrees=True):
    def place(x, y):
        return in_degrees(x, y)[0] if with_degrees else "", {"local_x": x, "local_y": y}

    return lanelet2(folder, place)


def opendrive(folder, header=None, rule="RHT"):
    """The lane lies beside the reference line, which the lane offset moves back under it."""
    if header is None:
        header = f'<geoReference>{CRS}</geoReference><offset x="{CORNER[0]}" y="{CORNER[1]}"/>'
    arc_m = LENGTH_M - 300
    parts = [
        (0, 0, 0, 0, 150, "<line/>"),
        (150, 150, 0, 0, arc_m, f'<arc curvature="{1 / RADIUS_M}"/>'),
        (150 + arc_m, 150 + RADIUS_M, RADIUS_M, np.pi / 2, 150, "<line/>"),
    ]
    geometry = '<geometry s="{}" x="{}" y="{}" hdg="{}" length="{}">{}</geometry>'.format
    side, sign = ("right", -1) if rule == "RHT" else ("left", 1)
    lanes = "".join(
        f'<lane id="{sign * number}" type="{kind}"><width sOffset="0" a="3.5" b="0" c="0" d="0"/>'
        "</lane>"
        for number, kind in [(1, "driving"), (2, "stop")]
    )
    return write(
        folder / "road.xodr",
        f'<OpenDRIVE><header revMajor="1" revMinor="6">{header}</header>'
        f'<road id="1" length="{LENGTH_M}" junction="-1" rule="{rule}">'
        f"<planView>{''.join(geometry(*part) for part in parts)}</planView>"
        f'<lanes><laneOffset s="0" a="{-sign * 1.75}" b="0" c="0" d="0"/><laneSection s="0">'
        f'<center><lane id="0" type="none"/></center><{side}>{lanes}</{side}>'
        "</laneSection></lanes></road></OpenDRIVE>",
    )


def streets(folder, ways):
    """An OpenStreetMap file of ([point, (lon, lat)], tags). Ways share the nodes that coincide."""
    ids, parts = {}, []
    for number, (points, tags) in enumerate(ways):
        refs = (ids.setdefault(tuple(point), len(ids) + 1) for point in np.asarray(points).tolist())
        children = [f'<nd ref="{ref}"/>' for ref in refs]
        children += [f'<tag k="{key}" v="{value}"/>' for key, value in tags.items()]
        parts.append(f'<way id="{number + 1}">{"".join(children)}</way>')
    parts += [f'<node id="{n}" lon="{lon}" lat="{lat}"/>' for (lon, lat), n in ids.items()]
    return write(folder / "road.osm", f'<osm version="0.6">{"".join(parts)}</osm>')


def openstreetmap(folder):
    path = (degrees([[150, 0], [250, 0]]), {"highway": "footway"})
    return streets(folder, [(degrees(line()), {"highway": "residential", "oneway": "yes"}), path])


def sumo(folder):
    shape = " ".join(f"{x},{y}" for x, y in line())
    ends = "".join(
        f'<junction id="{name}" type="dead_end" x="{x}" y="{y}" incLanes="" intLanes=""/>'
        for name, (x, y) in zip("ab", line()[[0, -1]], strict=True)
    )
    return write(
        folder / "road.net.xml",
        f'<net version="1.20"><location netOffset="{-CORNER[0]},{-CORNER[1]}" '
        'convBoundary="0,0,1,1" origBoundary="0,0,1,1" '
        'projParameter="+proj=utm +zone=32 +datum=WGS84"/><edge id="e" from="a" to="b">'
        f'<lane id="e_0" index="0" speed="9" length="{LENGTH_M}" shape="{shape}"/></edge>'
        f"{ends}</net>",
    )


def commonroad(folder):
    left, right = (
        "".join(f"<point><x>{x}</x><y>{y}</y></point>" for x, y in line(m)) for m in (1.75, -1.75)
    )
    return write(
        folder / "road.xml",
        f"<commonRoad><location><geoTransformation><geoReference>{CRS}</geoReference>"
        f"<additionalTransformation><xTranslation>{CORNER[0]}</xTranslation>"
        f"<yTranslation>{CORNER[1]}</yTranslation></additionalTransformation></geoTransformation>"
        f'</location><lanelet id="1"><leftBound>{left}</leftBound><rightBound>{right}</rightBound>'
        "</lanelet></commonRoad>",
    )


def argoverse2(folder):
    left, right = ([{"x": x, "y": y} for x, y in line(m).tolist()] for m in (1.75, -1.75))
    lane = {"lane_type": "VEHICLE", "is_intersection": False}
    for side, points in (("left", left), ("right", right)):
        lane |= {f"{side}_lane_boundary": points, f"{side}_lane_mark_type": "NONE"}
    area = {"area_boundary": left + right[::-1]}
    archive = {"drivable_areas": {1: area}, "lane_segments": {2: lane}}
    return write(folder / "log_map_archive_road.json", json.dumps(archive))


def formats(*writers):
    """Runs a test for each writer, or skips it if its format needs SUMO and that is missing."""
    by_sumo = (opendrive, openstreetmap, sumo)
    cases = [pytest.param(w, marks=[NEEDS_SUMO] * (w in by_sumo), id=w.__name__) for w in writers]
    return pytest.mark.parametrize("writer", cases)


IN_METRES = (autoware, opendrive, sumo, commonroad, argoverse2)
ON_THE_EARTH = (lanelet2, autoware, opendrive, openstreetmap, sumo, commonroad)
ALL = (*ON_THE_EARTH, argoverse2)
