import dataclasses
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from absl import flags
from hypothesis import given
from hypothesis import strategies as st

from drive_cli import csv_flags
from drivecore.errors import UserError
from drivecore.formats.tracks import csv_table
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import AgentClass
from tests.formats.samples import PLAIN, read_one, refusal, table, write

HEADER, *ROWS = PLAIN.splitlines()
SHORT_HEADER = "track_id,timestamp_ms,x,y"


def assert_is_the_sample(scene):
    assert scene.tracks.ids.tolist() == ["007", "b"]
    assert scene.tracks.classes.tolist() == [AgentClass.VEHICLE, AgentClass.PEDESTRIAN]
    assert scene.tracks.time_s.tolist() == [0, 0.1, 0.2, 0.3] * 2
    assert scene.tracks.xy.tolist() == [[1.25 * n, y] for y in (-3.5, 2.5) for n in range(4)]


SAVED_AS = {
    "clean": PLAIN,
    "byte-order mark": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "semicolons with points": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", ", "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in [HEADER, *ROWS]),
    "header in words": PLAIN.replace(HEADER, HEADER.upper().replace("_", " ")),
    "title": "\ufeffSurvey, day 2\r\n\r\n,,,,\r\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\n,,,,\n \n"),
    "unnamed columns": PLAIN.replace("\n", ",,\n"),
    "repeated rows": PLAIN + "\n".join(ROWS),
    "missed observations": PLAIN + "b,900,,NaN,1\nb,1000,,,\n007,950,car,inf,0\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_forms_give_the_clean_result(tmp_path, form):
    assert_is_the_sample(read_one(write(tmp_path / "t.csv", SAVED_AS[form])))


@given(rows=st.permutations(ROWS), columns=st.permutations(range(5)))
def test_order_of_rows_and_columns_is_immaterial(tmp_path_factory, rows, columns):
    lines = [",".join(line.split(",")[i] for i in columns) for line in [HEADER, *rows]]
    assert_is_the_sample(read_one(write(tmp_path_factory.mktemp("t") / "t.csv", "\n".join(lines))))


def test_options_name_columns_units_and_classes(tmp_path):
    rows = [(k, 1_700_000_000 + n / 4, k, 10 * n, 0, 7.77, 15, -1) for k in (1, 2) for n in (0, 1)]
    scene = read_one(
        write(tmp_path / "t.csv", table("Who,T,Kind,E,N,Yaw,L,W", rows)),
        id_column="who",
        time_column="T",
        x_column="E",
        y_column="N",
        class_column="Kind",
        classes=(("1", "cyclist"),),
        heading_column="yaw",
        length_column="L",
        width_column="W",
        time_unit="s",
        length_unit="ft",
    )
    assert scene.tracks.classes.tolist() == [AgentClass.CYCLIST, AgentClass.OTHER]
    assert scene.tracks.time_s.tolist() == [0, 0.25] * 2
    np.testing.assert_allclose(scene.tracks.xy[1], [3.048, 0])
    np.testing.assert_allclose(scene.tracks.size_m[0], [4.572, np.nan])
    np.testing.assert_allclose(scene.tracks.heading_rad, 7.77 - 2 * np.pi, rtol=1e-6)


def test_a_parked_car_without_a_class_is_an_ordinary_vehicle(tmp_path):
    jitter = np.random.default_rng(0).normal(8, 0.01, (30, 2))
    rows = [(1, 100 * n, *xy) for n, xy in enumerate(jitter)]
    scene = read_one(write(tmp_path / "lone.csv", table(SHORT_HEADER, rows)))
    assert (scene.scene_id, scene.present_s, len(scene.road_map)) == ("lone", None, 0)
    assert scene.tracks.classes.tolist() == [AgentClass.VEHICLE]
    assert np.isnan(scene.tracks.heading_rad).all()


def drive(tick=100, start=(0, 0), step=1):
    return table(SHORT_HEADER, [(1, n * tick, start[0] + n * step, start[1]) for n in range(9)])


REFUSED = {
    "has no column y": PLAIN.replace(",y", ",north"),
    "two columns named x": PLAIN.replace("agent_type", "X"),
    "no rows": HEADER + "\n",
    "column x: Row #2: not a number": PLAIN.replace("0.0", "#REF!"),
    "column x.*not a number": SAVED_AS["decimal commas"].replace("1,25;", "1.250,5;"),
    "Expected 5 columns": PLAIN[:-12],
    "two different positions": PLAIN + "b,500,car,9,9\n",
    "no track id": PLAIN + ",900,car,9,9\n",
    "totals": PLAIN + "Total,900,,9,9\n",
    "UTF-8": PLAIN.encode("utf-16"),
    "not UTF-8": (PLAIN + "Fußgänger").encode("cp1252"),
    "0.0001 s apart.*--time_unit=ms": drive(tick=0.1),
    "100 s apart": drive(tick=100_000),
    "move at 1000 m/s.*--length_unit=m": drive(step=100),
    "degrees": drive(start=(8.43, 49.01), step=1e-5),
    "from the origin": drive(start=(0, 1e30)),
    "over a year": drive() + "2,1700000000000,0,0\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_tables_get_their_cause(tmp_path, cause):
    assert re.search(cause, refusal(write(tmp_path / "t.csv", REFUSED[cause])).cause)


def test_a_class_column_asked_for_must_be_there(tmp_path):
    assert "no column kind" in refusal(write(tmp_path / "t.csv", PLAIN), class_column="Kind").cause


def test_too_many_rows_are_refused_before_parsing(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_table, "MAX_ROWS", 5)
    assert "over the limit of 5" in refusal(write(tmp_path / "t.csv", PLAIN + "junk")).cause


def options_from(*arguments):
    values = flags.FlagValues()
    options = csv_flags.define(values)
    values(["rotr", *arguments])
    return options()


def test_flags_give_options_that_survive_json():
    assert options_from() == CsvOptions()
    options = options_from("--x_column=E", "--time_unit=s", "--classes=1=Cyclist,lkw=vehicle")
    stored = json.loads(json.dumps(dataclasses.asdict(options)))
    assert (stored["x_column"], stored["time_unit"]) == ("E", "s")
    assert stored["classes"] == [["1", "cyclist"], ["lkw", "vehicle"]]


@pytest.mark.parametrize("argument", ["--classes=car", "--classes=1=boat", "--x_column=y"])
def test_senseless_flags_are_user_errors(argument):
    with pytest.raises(UserError):
        options_from(argument)


def test_flags_import_nothing_heavy():
    code = "import sys, drive_cli.csv_flags; sys.exit(bool({'numpy', 'pyarrow'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
