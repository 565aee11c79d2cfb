"""Writers of small files in each format, and shorthands for reading them back."""

import gzip
import json
import struct

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from drivecore.errors import InputError
from drivecore.formats.common.tfrecord import masked_crc
from drivecore.formats.sources import find_sources
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.formats.tracks.waymo_schema import Scenario


def read(path, **options):
    given = CsvOptions(**options)
    return [scene for source in find_sources(path, given) for scene in source.read(given)]


def read_one(path, **options):
    (scene,) = read(path, **options)
    return scene


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        read(path, **options)
    return caught.value


def shapes(road_map, kind):
    return [road_map.points(i).tolist() for i in np.flatnonzero(road_map.kinds == kind)]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def table(header, rows):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


PLAIN = table(
    "track_id,timestamp_ms,agent_type,x,y",
    [
        (track, 500 + 100 * step, kind, 1.25 * step, y)
        for step in range(4)
        for track, kind, y in [("007", "car", -3.5), ("b", "Pedestrian", 2.5)]
    ],
)


def argoverse1(path, frames=25):
    rows = [
        (315_000_000 + 0.1 * step + 0.05 * (step > 3), track, kind, step, y, "MIA")
        for step in range(frames)
        for y, (track, kind) in enumerate([("a", "AV"), ("b", "AGENT"), ("c", "OTHERS")])
    ]
    return write(path, table("TIMESTAMP,TRACK_ID,OBJECT_TYPE,X,Y,CITY_NAME", rows))


def argoverse2(folder, name="abc"):
    """Two lanes side by side along +x, a bike lane, and a crossing."""
    agents = [("AV", "vehicle", 1), ("1", "bus", 3), ("2", "motorcyclist", 2), ("3", "static", 0)]
    rows = [
        {
            "track_id": track,
            "object_type": kind,
            "object_category": category,
            "timestep": step,
            "position_x": step / 2,
            "position_y": 1.0,
            "heading": 0.25,
            "scenario_id": f"id-{name}",
            "city": "austin",
        }
        for track, kind, category in agents
        for step in range(50)
        if (track, step) != ("2", 7)
    ]

    def line(y):
        return [{"x": x, "y": y, "z": 9} for x in range(0, 21, 2)]

    def lane(y, left, right, **fields):
        return {
            "left_lane_boundary": line(y + 2),
            "right_lane_boundary": line(y - 2),
            "left_lane_mark_type": left,
            "right_lane_mark_type": right,
            "lane_type": "VEHICLE",
            "is_intersection": False,
        } | fields

    archive = {
        "drivable_areas": {"1": {"area_boundary": line(-2) + line(6)[::-1]}},
        "pedestrian_crossings": {"2": {"edge1": line(8), "edge2": line(10)}},
        "lane_segments": {
            "3": lane(0, "DASHED_WHITE", "NONE", centerline=line(0.5)),
            "4": lane(4, "DOUBLE_SOLID_YELLOW", "DASHED_WHITE", is_intersection=True),
            "5": lane(-4, "NONE", "SOLID_WHITE", lane_type="BIKE"),
        },
    }
    write(folder / f"log_map_archive_{name}.json", json.dumps(archive))
    pq.write_table(pa.Table.from_pylist(rows), folder / f"scenario_{name}.parquet")
    return folder / f"scenario_{name}.parquet"


def osm(lanelets, place=lambda x, y: (f'lat="{y / 110_682.8}" lon="{x / 111_428.7}"', {})):
    """A Lanelet2 map of (left points, right points, tags), with dashed left bounds."""

    def tags(pairs):
        return "".join(f'<tag k="{k}" v="{v}"/>' for k, v in pairs.items())

    parts = []
    for n, (left, right, extra) in enumerate(lanelets):
        for role, points in (("left", left), ("right", right)):
            for i, point in enumerate(points):
                attributes, local = place(*point)
                parts.append(f'<node id="{n}{role}{i}" {attributes}>{tags(local)}</node>')
            refs = "".join(f'<nd ref="{n}{role}{i}"/>' for i in range(len(points)))
            paint = {"type": "line_thin", "subtype": "dashed"} if role == "left" else {}
            parts.append(f'<way id="{n}{role}">{refs}{tags(paint)}</way>')
        members = "".join(f'<member ref="{n}{r}" role="{r}"/>' for r in ("left", "right"))
        parts.append(f'<relation id="{n}">{members}{tags({"type": "lanelet"} | extra)}</relation>')
    return f"<osm>{''.join(parts)}</osm>"


EASTWARDS = ([(0, 2), (20, 2)], [(0, -2), (20, -2)], {})
RECORDING_HEADER = "track_id,frame_id,timestamp_ms,agent_type,x,y,vx,vy,psi_rad,length,width"


def interaction(root, site="Site"):
    write(root / f"maps/{site}.osm", osm([EASTWARDS]))
    rows = [(1, n, 100 * n, "car", n, 0, 0, 0, 0.5, 4.5, 1.75) for n in range(3, 9)]
    path = root / f"recorded_trackfiles/{site}/vehicle_tracks_000.csv"
    return write(path, table(RECORDING_HEADER, rows))


def taf_bw(root):
    """An eastward lane, with one signal group along it and one for pedestrians across it."""

    def degrees(x, y):
        return 8 + x / 55_660, 60 + y / 111_320

    def lane(name, x, y, sink="", group=""):
        data = {"Source": name, "Sink": sink, "SignalGroup": group}
        values = "".join(f'<Data name="{k}"><value>{v}</value></Data>' for k, v in data.items())
        line = "<LineString><coordinates>{},{},6</coordinates></LineString>".format(*degrees(x, y))
        return f"<Placemark>{line}<ExtendedData>{values}</ExtendedData></Placemark>"

    path = interaction(root)
    road_map = osm([EASTWARDS], lambda *xy: ('lon="{}" lat="{}"'.format(*degrees(*xy)), {}))
    write(root / "maps/Site.osm", road_map)
    write(path.with_name("meta_data.csv"), "id,originLat,originLon\n001,50,9\n000,60,8\n")
    lanes = lane(1, 0, 1, "9, 2", "8, 5") + lane(2, 20, 4) + lane(3, 2, 1, 4, 7) + lane(4, 2, -1)
    write(path.with_name("site.kml"), f'<kml xmlns="urn:kml">{lanes}</kml>')
    phases = [(5, 0, "STOP_AND_REMAIN"), (7, 0, "DARK"), (5, 500, "PERMISSIVE_MOVEMENT_ALLOWED")]
    header = "signal_group_id,timestamp_ms,movement_state"
    write(path.with_name("signal_phases_000.csv"), table(header, phases))
    return path


def _points(*points):
    return "".join(f"<point><x>{x}</x><y>{y}</y></point>" for x, y in points)


def _state(tag, step, x):
    return (
        f"<{tag}><position>{_points((x, 0))}</position><time><exact>{step}</exact></time>"
        f"<orientation><exact>7.77</exact></orientation></{tag}>"
    )


def commonroad(path, version="2020a", direction="all"):
    """An approach whose light governs a way ahead and a left turn. Steps 4 to 14, of 0.2 s."""

    def lanelet(name, start, end, extra=""):
        left, right = (_points(*((x, y + side) for x, y in (start, end))) for side in (2, -2))
        return (
            f'<lanelet id="{name}"><leftBound>{left}<lineMarking>dashed</lineMarking></leftBound>'
            f"<rightBound>{right}</rightBound>{extra}</lanelet>"
        )

    def obstacle(name, role, kind, steps):
        tag = f"{role}Obstacle" if version == "2020a" else "obstacle"
        return (
            f'<{tag} id="{name}">{"" if version == "2020a" else f"<role>{role}</role>"}'
            f"<type>{kind}</type><shape><rectangle><length>4.5</length><width>2</width></rectangle>"
            f"</shape>{_state('initialState', steps[0], steps[0])}"
            f"<trajectory>{''.join(_state('state', n, n) for n in steps[1:])}</trajectory></{tag}>"
        )

    phases = "".join(
        f"<cycleElement><duration>{duration}</duration><color>{colour}</color></cycleElement>"
        for duration, colour in [(4, "green"), (1, "yellow"), (3, "red")]
    )
    approach = '<successor ref="2"/><successor ref="3"/><stopLine/><trafficLightRef ref="9"/>'
    return write(
        path,
        f'<commonRoad benchmarkID="USA_Town-4_1_T-1" timeStepSize="0.2">'
        f"{lanelet(1, (0, 0), (20, 0), approach)}{lanelet(2, (20, 0), (40, 0))}"
        f"{lanelet(3, (20, 0), (30, 10))}"
        f"{lanelet(4, (0, 9), (9, 9), '<laneletType>sidewalk</laneletType>')}"
        f'<trafficLight id="9"><cycle>{phases}<timeOffset>10</timeOffset></cycle>'
        f"<direction>{direction}</direction></trafficLight>"
        '<intersection><incoming><successorsStraight ref="2"/><successorsLeft ref="3"/>'
        "</incoming></intersection>"
        f"{obstacle(20, 'dynamic', 'truck', range(4, 15))}"
        f"{obstacle(21, 'static', 'parkedVehicle', [0])}"
        f"<planningProblem>{_state('initialState', 0, 0)}</planningProblem></commonRoad>",
    )


def waymo_scenario(name="w1", junk=-1.0):
    """Ten steps, of which the first, 3 to 5 and the last are not valid."""
    scenario = Scenario(
        scenario_id=name.encode(), timestamps_seconds=np.arange(10) / 10, current_time_index=2
    )
    for track_id, kind in [(30, 1), (4, 3)]:
        states = scenario.tracks.add(id=track_id, object_type=kind).states
        for step in range(10):
            valid = step not in (0, 3, 4, 5, 9)
            values = {"center_x": step, "center_y": 0, "heading": 7.77, "length": 4, "width": 2}
            states.add(valid=valid, **(values if valid else dict.fromkeys(values, junk)))
    scenario.tracks_to_predict.add(track_index=1)

    def line(y):
        return [{"x": x / 2, "y": y} for x in range(41)]

    scenario.map_features.add(id=1, lane={"type": 3, "polyline": line(-3)})
    scenario.map_features.add(id=2, lane={"type": 2, "interpolating": True, "polyline": line(0)})
    scenario.map_features.add(id=3, road_line={"type": 7, "polyline": line(2)})
    scenario.map_features.add(id=4, stop_sign={"lane": [2, 99], "position": {"x": 1, "y": -3}})
    for state in [4, 4, 4, 6, 6, None]:
        lights = [{"lane": 2, "state": state}, {"lane": 99, "state": 4}] if state else []
        scenario.dynamic_map_states.add(lane_states=lights)
    return scenario


def tfrecord(path, *payloads):
    def framed(data):
        return data + struct.pack("<I", masked_crc(data))

    return write(path, b"".join(framed(struct.pack("<Q", len(p))) + framed(p) for p in payloads))


def packed(path, text):
    return write(path, gzip.compress(text.encode(), mtime=0))


def plain_parquet(path):
    rows = [{"track_id": 7, "timestamp_ms": 100 * n, "x": 1.25 * n, "y": 3.5} for n in range(9)]
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def gps(path, start=(8.4, 49.0)):
    """Eastwards at 10 m/s, once a second."""
    east = 10 / (111_320 * np.cos(np.radians(start[1])))
    rows = [
        (f"2024-05-01T12:00:{n:02d}Z", start[1], round(start[0] + n * east, 7)) for n in range(9)
    ]
    return write(path, table("time,lat,lon", rows))


def highd(root):
    """A car towards +x on the lower carriageway, and a truck towards -x on the upper."""
    boxes = [(1, 100, 1, 21.9, 4.6, 2.0), (2, 300, -1, 9.0, 16.0, 2.5)]
    rows = [(n, k, x + v * n, y, w, h, 20 * v, 2) for k, x, v, y, w, h in boxes for n in range(9)]
    write(root / "01_tracksMeta.csv", table("id,class", [(1, "Car"), (2, "Truck")]))
    header = "id,frameRate,locationId,upperLaneMarkings,lowerLaneMarkings"
    write(root / "01_recordingMeta.csv", table(header, [(1, 20, 2, "8.5;12.5;16.5", "21;25;29")]))
    return write(root / "01_tracks.csv", table("frame,id,x,y,width,height,xVelocity,laneId", rows))


def ind(root):
    agents = [(0, 0.4, 90, 1.8, 4.5), (1, 0.04, 270, 0, 0)]
    rows = [(7, k, n, 5 + k, v * n, a, w, h) for k, v, a, w, h in agents for n in range(9)]
    write(root / "07_tracksMeta.csv", table("trackId,class", [(0, "truck_bus"), (1, "pedestrian")]))
    header = "recordingId,locationId,frameRate,latLocation,lonLocation,xUtmOrigin,yUtmOrigin"
    write(root / "07_recordingMeta.csv", table(header, [(7, 1, 25, 50.8, 6.1, 293_500, 5_629_700)]))
    header = "recordingId,trackId,frame,xCenter,yCenter,heading,width,length"
    return write(root / "07_tracks.csv", table(header, rows))


def ngsim(path, locations=("us-101",)):
    """Vehicle 1 is a motorcycle, and half an hour later a truck."""
    rows = [
        (1, n, 9, 1_118_846_980_000 + late_ms + 100 * n, 10, 5 * n, 0, 0, 15, 6, kind, 50, 0, 1, at)
        for at in locations
        for late_ms, kind in [(0, 1), (1_800_000, 3)]
        for n in range(9)
    ]
    header = "Vehicle_ID,Frame_ID,Total_Frames,Global_Time,Local_X,Local_Y,Global_X,Global_Y,"
    return write(
        path, table(header + "v_length,v_Width,v_Class,v_Vel,v_Acc,Lane_ID,Location", rows)
    )


def dlr(path):
    """A pedestrian by its first two rows, and a bicycle by the sums from the fourth on."""
    kinds = ("pedestrian", "bicycle", "motorbike", "car", "van", "truck")
    header = "timestamp,id,center_easting,center_northing,yaw,dimension_length,dimension_width,"
    rows = [
        (f"2023-09-24 00:00:00.{50 * n:03d}+00:00", 9, 604_700 + n / 4, 5_792_800, 180, 1.7, 0.6)
        + ((0.6, 0.4) if n < 2 else (0.35, 0.65))
        + (0,) * 4
        for n in range(9)
    ]
    return write(path, table(header + ",".join(f"classifications_{k}" for k in kinds), rows))


def eth(path, frame_step=6):
    rows = [(780 + frame_step * n, 1, 0.5 * n, 0, 3.5, 1.25, 0, 0) for n in range(9)]
    return write(path, "".join("".join(f"   {v:e}" for v in row) + "\r\n" for row in rows))


def sind(folder):
    header = "track_id,frame_id,timestamp_ms,agent_type,x,y"
    walker = [("P1", n, 100 * n, "pedestrian", 15, n / 8) for n in range(9)]
    write(folder / "Ped_smoothed_tracks.csv", table(header, walker))
    write(folder / "Traffic_Lights.csv", "RawFrameID,timestamp(ms),Traffic light 1\n0,0,1\n")
    car = [(1, n, 100 * n, "car", n, 0, 0.25, 4.5, 1.75) for n in range(2, 9)]
    return write(folder / "Veh_smoothed_tracks.csv", table(f"{header},yaw_rad,length,width", car))


def fcd_xml(path):
    """A car and a bicycle eastwards, a passenger in the car, and a pedestrian with the car's id."""
    step = (
        '<timestep time="{n}"><vehicle id="0" x="{x}" y="1.6" angle="90" type="DEFAULT_VEHTYPE"/>'
        '<person id="q" x="{x}" y="1.6" angle="90"/><person id="0" x="40" y="{n}" angle="0"/>'
        '<vehicle id="b" x="{x}" y="-3" angle="90" type="DEFAULT_BIKETYPE"/></timestep>'
    )
    return write(
        path, f"<fcd-export>{''.join(step.format(n=n, x=8 * n) for n in range(5))}</fcd-export>"
    )


def fcd_csv(path):
    """The same, as SUMO itself writes it: persons have an edge in place of a lane."""
    rows = [
        row
        for n in range(5)
        for row in [
            (n, 0, 8 * n, 1.6, 90, "e_0", "", "DEFAULT_VEHTYPE"),
            (n, "q", 8 * n, 1.6, 90, "", "e", "DEFAULT_PEDTYPE"),
            (n, 0, 40, n, 0, "", "e", "walker"),
            (n, "b", 8 * n, -3, 90, "e_1", "", "DEFAULT_BIKETYPE"),
        ]
    ]
    header = ",".join(f"vehicle_{k}" for k in ("id", "x", "y", "angle", "lane", "edge", "type"))
    return write(
        path,
        (table(f"timestep_time,{header}", rows) + "5.00,,,,,,,\n6.00,,,,,,,\n").replace(",", ";"),
    )


def sensor_log(root):
    """A car drives north, past a parked truck that faces west and behind a rider."""
    times = 315_000_000_000_000_000 + 100_000_000 * np.arange(20)
    half, y = np.sqrt(0.5), 0.5 * np.arange(20)

    def save(name, *parts):
        filled = ({k: np.broadcast_to(v, 20) for k, v in part.items()} for part in parts)
        (root / "log").mkdir(parents=True, exist_ok=True)
        pa.feather.write_feather(pa.concat_tables(map(pa.table, filled)), root / "log" / name)

    turned = {"timestamp_ns": times, "qw": half, "qx": 0.0, "qy": 0.0, "qz": half, "tz_m": 0.0}
    save("city_SE3_egovehicle.feather", turned | {"tx_m": 100.0, "ty_m": y})
    box = turned | {"length_m": 7.0, "width_m": 2.5, "ty_m": 4.0}
    truck = box | {"track_uuid": "a", "category": "BOX_TRUCK", "tx_m": 30 - y}
    rider = truck | {"track_uuid": "b", "category": "BICYCLIST", "tx_m": 9.0, "qw": 1.0, "qz": 0.0}
    save("annotations.feather", truck, rider)
    return root / "log/annotations.feather"


WRITERS = {
    "packed": lambda root: packed(root / "tracks.csv.gz", PLAIN),
    "parquet": lambda root: plain_parquet(root / "tracks.parquet"),
    "gps": lambda root: gps(root / "ride.csv"),
    "highd": highd,
    "ind": ind,
    "ngsim": lambda root: ngsim(root / "ngsim.csv"),
    "dlr": lambda root: dlr(root / "trajectories.csv"),
    "eth": lambda root: eth(root / "obsmat.txt"),
    "sind": sind,
    "fcd_xml": lambda root: fcd_xml(root / "fcd.xml"),
    "fcd_csv": lambda root: fcd_csv(root / "fcd.csv"),
    "plain": lambda root: write(root / "tracks.csv", PLAIN),
    "argoverse1": lambda root: argoverse1(root / "1.csv"),
    "argoverse2": argoverse2,
    "sensor_log": sensor_log,
    "interaction": interaction,
    "taf_bw": taf_bw,
    "commonroad": lambda root: commonroad(root / "town.xml"),
    "waymo": lambda root: tfrecord(root / "w.tfrecord", waymo_scenario().SerializeToString()),
}
