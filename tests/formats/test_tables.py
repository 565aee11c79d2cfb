"""Tables as people have them: other clocks, degrees, no header, packed, typed or in memory."""

import dataclasses
import gzip
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from drivecore.errors import InputError, UserError
from drivecore.formats.common import xml_stream
from drivecore.formats.scene_reader import SceneReader
from drivecore.formats.tracks import arrow_table, csv_table, geographic, sumo_fcd
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import AgentClass
from tests.formats import samples
from tests.formats.samples import PLAIN, read, read_one, refusal, table, write

POSITIONS = {"time_column": 0, "id_column": 1, "x_column": 2, "y_column": 3, "time_unit": "s"}


def drive(header, row, count=9):
    return table(header, [row(n) for n in range(count)])


def assert_same(scene, other):
    for name, column in vars(scene.tracks).items():
        if name != "ids" or len(column) > 1:  # A lone track may be named after its file.
            np.testing.assert_array_equal(column, getattr(other.tracks, name), name)


SPACED = drive("track_id,timestamp_ms,x,y", lambda n: (7, 100 * n, 1.5 * n, 3))
BARE = drive("", lambda n: (n / 10, 7.0, 1.5 * n, 3))[1:]
FORMS = {
    "frames": (
        drive("track_id,frame,x,y", lambda n: (7, 3 * n, 1.5 * n, 3)),
        {"frame_rate_hz": 30},
    ),
    "dates": (drive("id,timestamp,x,y", lambda n: (7, f"2021-03-04 08:00:00.{n}", 1.5 * n, 3)), {}),
    "dates in two zones": (
        drive("id,t,x,y", lambda n: (7, f"2021-03-04T0{n % 2}:00:00.{n}+0{n % 2}:00", 1.5 * n, 3)),
        {"time_column": "t"},
    ),
    "unit in the name": (drive("id,time_s,x,y", lambda n: (7, n / 10, 1.5 * n, 3)), {}),
    "dates after a space": (
        drive("id,time,x,y", lambda n: (7, f" 2021-03-04 08:00:00.{n}", 1.5 * n, 3)) + "7, , , \n",
        {},
    ),
    "no header, by pandas": ("0,1,2,3\n" + BARE, POSITIONS),
    "spaces": (SPACED.replace(",", "  \t "), {}),
    "header as a comment": ("# " + SPACED.replace(",", " "), {}),
    "no header": (BARE, POSITIONS),
    "no header, decimal commas": (BARE.replace(",", ";").replace(".", ","), POSITIONS),
    "no header, a title": ("Day 2\n\n" + BARE.replace(",", "   "), POSITIONS),
    "positions under a header": ("when,who,e,n\n" + BARE.replace("7.0", "7"), POSITIONS),
    "positions and names": (
        "when,who,e,n\n" + BARE.replace("7.0", "7"),
        POSITIONS | {"x_column": "E"},
    ),
    "one track": (drive(",timestamp,x,y", lambda n: (n, n / 10, 1.5 * n, 3)), {"time_unit": "s"}),
    "a case_id, in feet": (
        drive(
            "track_id,timestamp_ms,agent_type,x,y,case_id",
            lambda n: (7, 100 * n, "car", 1.5 * n / 0.3048, 3 / 0.3048, 1),
        ),
        {"length_unit": "ft"},
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["7.txt", "7.csv.gz"])
def test_every_form_gives_the_same_drive(tmp_path, form, name):
    text, options = FORMS[form]
    (samples.packed if name.endswith("gz") else write)(tmp_path / name, text)
    scene = read_one(tmp_path, **options)
    assert (scene.scene_id, scene.tracks.ids.tolist(), scene.present_s) == ("7", ["7"], None)
    np.testing.assert_allclose(scene.tracks.time_s, np.arange(9) / 10)
    np.testing.assert_allclose(scene.tracks.xy, [[1.5 * n, 3] for n in range(9)])


CITIES = [(k, 1000 * n, 8.4 + k / 2 + n * 2e-4, 49 + k) for k in range(3) for n in range(9)]
REFUSED = [
    ("--frame_rate_hz", FORMS["frames"][0], {"time_column": "frame"}),
    ("--frame_rate_hz", FORMS["frames"][0], {"time_column": "frame", "time_unit": "s"}),
    ("--frame_rate_hz", drive("id,k,x,y", lambda n: (7, n, n, 3)), {"time_column": "k"}),
    ("--time_unit", FORMS["one track"][0], {}),
    ("leave out --time_unit", FORMS["dates"][0], {"time_unit": "ms"}),
    ("not a date", FORMS["dates"][0] + "7,4 March,20,3\n", {}),
    ("ISO 8601", FORMS["dates"][0].replace("2021-03-04", "04/03/2021"), {}),
    ("not a number", BARE.replace("0.0", "#REF!", 1), POSITIONS),
    ("--lat_column", table("track_id,timestamp_ms,x,y", CITIES), {}),
    ("positions from 0", BARE, {}),
    ("no column 9", BARE, POSITIONS | {"id_column": 9}),
    ("--id_column", PLAIN.replace("track_id", "who"), {}),
    ("--heading_column", PLAIN, {"heading_unit": "deg"}),
    ("--class_column", SPACED, {"classes": "1=vehicle"}),
    ("not a plane in metres", PLAIN, {"crs": "EPSG:4326"}),
    ("not degrees", SPACED.replace(",3\n", ",300\n"), {"lat_column": "y", "lon_column": "x"}),
]


@pytest.mark.parametrize(("cause", "text", "options"), REFUSED)
def test_what_is_ambiguous_names_the_flag(tmp_path, cause, text, options):
    assert cause in refusal(write(tmp_path / "t.csv", text), **options).cause


@pytest.mark.parametrize(
    "options",
    [{"lat_column": "y"}, {"time_unit": "s", "frame_rate_hz": 9}, {"frame_rate_hz": 0}],
)
def test_options_that_contradict_themselves_are_refused(options):
    with pytest.raises(UserError):
        CsvOptions(**options)


def test_a_class_column_is_found_by_its_name_if_it_holds_classes(tmp_path):
    renamed = PLAIN.replace("agent_type", "class")
    assert read_one(write(tmp_path / "t.csv", renamed)).tracks.classes.tolist() == [0, 2]
    other = write(tmp_path / "t.csv", renamed.replace("car", "A").replace("Pedestrian", "B"))
    assert read_one(other, default_class="cyclist").tracks.classes.tolist() == [1, 1]


@pytest.mark.parametrize(("unit", "value"), [("deg", 90), ("compass", 0), ("rad", np.pi / 2)])
def test_headings_in_any_unit(tmp_path, unit, value):
    path = write(tmp_path / "t.csv", drive("time_s,x,y,h", lambda n: (n, 0, n, value)))
    tracks = read_one(path, heading_column="h", heading_unit=unit).tracks
    np.testing.assert_allclose(tracks.heading_rad, np.pi / 2)


@pytest.mark.parametrize(
    ("start", "crs"), [((8.4, 49.0), "EPSG:32632"), ((-70.6, -33.4), "EPSG:32719")]
)
def test_degrees_become_metres_in_their_utm_zone(tmp_path, start, crs):
    path = samples.gps(tmp_path / "ride.csv", start)
    write(path, path.read_text() + "2024-05-01T12:00:09Z,0,0\n")
    scene = read_one(path)
    assert (scene.crs, scene.geographic, scene.tracks.dropped_s.tolist()) == (crs, True, [9])
    np.testing.assert_allclose(np.hypot(*np.diff(scene.tracks.xy, axis=0).T), 10, rtol=0.005)
    np.testing.assert_allclose(geographic.to_lon_lat(scene.tracks.xy[0], crs), start, atol=1e-9)


def test_a_given_crs_is_used_unless_it_distorts(tmp_path):
    path = samples.gps(tmp_path / "ride.csv")
    assert 3.4e6 < read_one(path, crs="EPSG:31467").tracks.xy[0, 0] < 3.5e6
    assert "distorts" in refusal(path, crs="EPSG:3857").cause


@pytest.mark.parametrize("kind", ["plain", "gps", "ngsim", "dlr", "argoverse1"])
def test_typed_tables_give_what_their_csv_gives(tmp_path, kind):
    path = samples.WRITERS[kind](tmp_path)
    types = pyarrow.csv.ConvertOptions(column_types={"track_id": pa.string()})
    rows = pyarrow.csv.read_csv(path, convert_options=types)
    pq.write_table(rows, tmp_path / "t.parquet")
    text = rows.cast(pa.schema(dict.fromkeys(rows.column_names, pa.string())))
    for data in (tmp_path / "t.parquet", rows, text, rows.to_pydict()):
        ((_, scene),) = SceneReader(data)
        assert_same(scene, read_one(path))


def test_a_pandas_table_gives_what_it_gives_once_saved(tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {
            "track_id": [1.0] * 5,
            "time": pandas.date_range("2024-05-01", periods=5, freq="100ms", tz="Europe/Berlin"),
            "class": pandas.Categorical([None, "bicycle", "bicycle", "car", "bicycle"]),
            "x": np.float32([0.1, 0.7, np.nan, 1.9, 2.5]),
            "y": 2,
            "notes": [1, "a", None, [], {}],
        }
    ).set_index("time")
    frame.to_csv(tmp_path / "t.csv")
    ((_, scene),) = SceneReader(frame)
    assert_same(scene, read_one(tmp_path / "t.csv"))
    assert (len(scene.tracks.xy), scene.tracks.classes[0]) == (4, AgentClass.CYCLIST)


def test_the_reader_takes_lists_and_names_what_it_cannot_take(tmp_path):
    scene = read_one(path := write(tmp_path / "t.csv", PLAIN))
    data = [dataclasses.replace(scene, scene_id="mine"), path, pyarrow.csv.read_csv(path)]
    assert [scene.scene_id for _, scene in SceneReader(data)] == ["mine", "t", "table_2"]
    for bad, cause in [(np.zeros(3), "ndarray"), ({"x": [1]}, "no column"), ([], "empty")]:
        with pytest.raises(InputError, match=cause):
            SceneReader(bad)


@pytest.mark.parametrize(
    ("kind", "module", "limit"),
    [
        ("packed", csv_table, "MAX_CSV_BYTES"),
        ("eth", csv_table, "MAX_SPACED_BYTES"),
        ("parquet", arrow_table, "MAX_ROWS"),
        ("parquet", arrow_table, "MAX_CELLS"),
        ("fcd_xml", sumo_fcd, "MAX_XML_ROWS"),
        ("fcd_xml", xml_stream, "MAX_BYTES"),
    ],
)
def test_each_format_has_its_limits(tmp_path, monkeypatch, kind, module, limit):
    monkeypatch.setattr(module, limit, 5)
    assert "over the limit of 5" in refusal(samples.WRITERS[kind](tmp_path)).cause


@pytest.mark.parametrize(
    ("content", "cause"),
    [("<a>" * 200, "levels"), ('<a b="' + "c" * 2_000_000, "in one tag")],
    ids=["deep", "long"],
)
def test_packed_xml_cannot_fill_the_memory(tmp_path, content, cause):
    path = write(tmp_path / "fcd.xml.gz", gzip.compress(f"<fcd-export>{content}".encode()))
    assert cause in refusal(path).cause


def test_cases_of_a_plain_table_are_scenes(tmp_path):
    rows = [(case, 1, 100 * n, n, case) for case in (10, 2) for n in range(20)]
    scenes = read(write(tmp_path / "t.csv", table("case_id,track_id,timestamp_ms,x,y", rows)))
    assert [(scene.scene_id, scene.now_s) for scene in scenes] == [("t/2", 1.9), ("t/10", 1.9)]


def test_a_small_csv_imports_no_heavy_library(tmp_path):
    code = (
        "import sys; from drivecore.formats.scene_reader import SceneReader;"
        "list(SceneReader(sys.argv[1]));"
        "heavy = {'pandas', 'scipy', 'pyproj', 'shapely', 'pyarrow.dataset', 'pyarrow.compute'};"
        "sys.exit(', '.join(heavy & {*sys.modules}) or None)"
    )
    subprocess.run([sys.executable, "-c", code, write(tmp_path / "t.csv", PLAIN)], check=True)


def test_times_about_a_table_count_from_its_first_observation(tmp_path):
    scene = read_one(write(tmp_path / "t.csv", SPACED + "7,-500,,\n"))
    assert (scene.origin_s, scene.tracks.time_s[0], scene.elapsed_s(0.7)) == (0, 0, 0.7)
