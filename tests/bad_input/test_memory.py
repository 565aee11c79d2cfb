"""No file takes a command past 4 GB, whether it is refused or lies just within the limits."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pytest

from drivecore.formats.common import guards
from drivecore.formats.lidar import fields
from drivecore.formats.tracks import csv_table
from tests.bad_input import bombs, parsers
from tests.formats import bend
from tests.formats.samples import RECORDING_HEADER

pytestmark = pytest.mark.long

REFUSAL_CPU_S = 30


def watched(command, *arguments, cpu_s, cap_bytes=4e9):
    """Runs a command, and returns its exit status and messages. It must keep to the caps."""
    program, peak, used_s = Path(sys.executable).with_name(command), 0, 0
    with psutil.Popen([program, *arguments], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and peak < cap_bytes and used_s < cpu_s:
            peak, used_s = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.01)
        if process.poll() is None:
            process.kill()
        messages = process.stderr.read()
    print(f"peak {peak / 1e6:,.0f} MB, {used_s:.1f} s of CPU: {messages.strip()[-200:]}")
    assert peak < cap_bytes and used_s < cpu_s
    assert "Traceback" not in messages
    return process.returncode, messages


@pytest.mark.parametrize("bomb", bombs.TRACKS + bombs.SWEEPS)
def test_a_file_that_expands_is_refused_within_the_cap(tmp_path, bomb):
    path = bomb(tmp_path)
    if bomb in bombs.SWEEPS and not path.with_suffix(".geojson").exists():
        parsers.labels(tmp_path)
    command = ("rotr", "predict") if bomb in bombs.TRACKS else ("hrnet", "evaluate")
    flags = f"--data={path}", f"--out={tmp_path}/out"
    status, messages = watched(*command, *flags, cpu_s=REFUSAL_CPU_S)
    assert status == 1
    assert f": {tmp_path}{os.sep}" in messages
    assert "does not fit in memory" not in messages


@pytest.mark.parametrize("bomb", bombs.MAPS)
def test_a_map_that_expands_is_refused_within_the_cap(tmp_path, bomb):
    data, road_map = bend.tracks(tmp_path / "t.csv", bend.drive()), bomb(tmp_path)
    flags = f"--data={data}", f"--map={road_map}", f"--out={tmp_path}/out"
    status, messages = watched("rotr", "predict", *flags, cpu_s=REFUSAL_CPU_S)
    assert status == 1
    assert f"{road_map}: " in messages and "over the limit" in messages


@pytest.mark.parametrize("layout", ["plain", "interaction"])
def test_the_largest_table_is_forecast_within_the_cap(tmp_path, layout):
    names = (RECORDING_HEADER if layout == "interaction" else bombs.HEADER.strip()).split(",")
    rows = min(guards.MAX_ROWS, csv_table.MAX_CELLS // (len(names) - 1)) - 1000
    track, step = np.divmod(np.arange(rows, dtype=np.int32), 1000)
    columns = dict.fromkeys(names, pa.repeat(1, rows))
    columns |= {"track_id": track, "timestamp_ms": 100 * (step + 20 * track), "x": step}
    if layout == "interaction":
        columns["agent_type"] = pa.repeat("car", rows)
    pyarrow.csv.write_csv(pa.table(columns), path := tmp_path / "vehicle_tracks_000.csv")
    flags = f"--data={path}", f"--out={tmp_path}/out", "--now_s=500", "--pictures=1"
    assert watched("rotr", "predict", *flags, cpu_s=300)[0] == 0


def test_no_damage_to_a_small_compressed_file_takes_a_gigabyte():
    compressed = "laz or feather or compressed or argoverse2 or scenes"
    fuzzing = "-m", "long", "-k", compressed, str(Path(__file__).with_name("test_fuzz.py"))
    assert watched("pytest", *fuzzing, cpu_s=600, cap_bytes=1e9)[0] == 0


def test_the_largest_crowd_is_forecast_within_the_cap(tmp_path):
    rows = (
        f"{n},{ms},{n % 100 * 9 + ms / 100},{n // 100 * 4}\n"
        for n in range(10_000)
        for ms in (0, 100)
    )
    (path := tmp_path / "a.csv").write_text(bombs.HEADER + "".join(rows))
    flags = f"--data={path}", f"--out={tmp_path}/out", "--pictures=1"
    assert watched("rotr", "predict", *flags, cpu_s=300)[0] == 0


def test_the_largest_sweep_is_traced_within_the_cap(tmp_path):
    points = np.random.default_rng(0).random((fields.MAX_POINTS, 4), np.float32)
    (points * np.float32([48, 24, 0.02, 1])).tofile(path := tmp_path / "a.bin")
    assert watched("hrnet", "predict", f"--data={path}", f"--out={tmp_path}/out", cpu_s=300)[0] == 0
