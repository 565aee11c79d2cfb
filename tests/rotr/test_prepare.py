"""Preparing a store in parallel and after a kill, and the cache of stores."""

import gc
import os
import subprocess
import sys
import time

import psutil
import pytest

from drivecore import parallel
from drivecore.errors import InputError, UserError
from drivecore.formats.sources import Source, find_sources
from drivecore.formats.tracks.csv_options import CsvOptions
from rotr_tf.datasets import splits, store
from tests.made_up import csv_text, street


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Nine files that make three jobs of two shards. The fifth is bad."""
    monkeypatch.setattr(store, "JOB_BYTES", 45_000)
    monkeypatch.setattr(store, "SHARD_SCENES", 2)
    monkeypatch.setenv("ROTR_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "data").mkdir()
    for seed in range(9):
        text = csv_text(street(seed, cars=2))
        (folder / f"{seed}.csv").write_text(text.replace(",y", ",z") if seed == 4 else text)
    return folder


def content(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def test_workers_need_no_main_guard_and_change_nothing(data, tmp_path):
    (data / "7.csv").write_text((data / "7.csv").read_text().replace(",car,", ",cart,"))
    alone = store.prepare(data, tmp_path / "alone", workers=1)
    assert [entry.shard for entry in alone.entries] == [0, 0, 1, 2, 2, 3, 3, 4]
    assert [message.partition(": ")[0] for message in alone.bad_files] == [str(data / "4.csv")]

    (tmp_path / "script.py").write_text(
        "import os\nfrom rotr_tf.datasets import store\n"
        "del os.fork\nprint('started')\n"
        f"store.JOB_BYTES, store.SHARD_SCENES = {store.JOB_BYTES}, {store.SHARD_SCENES}\n"
        "store.prepare('data', 'together', workers=2)\n".replace("'data'", repr(str(data)))
    )
    run = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert run.stdout == "started\n"
    assert run.stderr.count("7.csv: the classes 'cart' are unknown") == 1
    assert content(tmp_path / "together") == content(alone.path)


def test_an_interrupted_store_is_no_data_and_resumes_where_it_stopped(data, tmp_path, monkeypatch):
    whole, read, opened = store.prepare(data, tmp_path / "whole", workers=1), Source.read, []

    def read_until_interrupted(source, *arguments):
        opened.append(source.name)
        if opened == list("01234567"):
            raise KeyboardInterrupt
        return read(source, *arguments)

    monkeypatch.setattr(Source, "read", read_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        store.prepare(data, tmp_path / "parts", workers=1)
    with pytest.raises(InputError, match="holds no recordings"):
        find_sources(tmp_path / "parts")
    store.prepare(data, tmp_path / "parts", workers=1)
    assert opened[8:] == list("678")
    assert content(tmp_path / "parts") == content(whole.path)


def test_workers_end_with_a_caller_that_is_killed(tmp_path):
    code = """
import pathlib, time
from drivecore import parallel
def job(name):
    pathlib.Path(name).touch()
    time.sleep(600)
list(parallel.process_map(job, "ab", 2))
"""
    caller = psutil.Popen([sys.executable, "-c", code], cwd=tmp_path, stderr=subprocess.DEVNULL)
    while len(list(tmp_path.iterdir())) < 2:
        assert caller.poll() is None
        time.sleep(0.05)
    workers = caller.children(recursive=True)
    caller.kill()
    caller.wait()
    assert len(workers) >= 2
    deadline = time.monotonic() + 30
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_workers_error_or_death_reaches_the_caller():
    def refuse(name):
        raise InputError(name, "is bad")

    with pytest.raises(InputError, match="a: is bad"):
        list(parallel.process_map(refuse, "ab", 2))
    with pytest.raises(UserError, match="a worker process died"):
        list(parallel.process_map(os._exit, [1, 1], 2))


def test_a_broken_link_is_one_bad_file(data, tmp_path):
    (data / "4.csv").unlink()
    (data / "4.csv").symlink_to(tmp_path / "gone")
    prepared = store.prepare(data, tmp_path / "store", workers=1)
    assert (len(prepared.entries), len(prepared.bad_files)) == (8, 1)


def test_a_shard_from_elsewhere_is_noticed(data, tmp_path):
    prepared = store.prepare(data, tmp_path / "store", workers=1)
    first, second, *_ = sorted(prepared.path.glob("shard-*"))
    first.write_bytes(second.read_bytes())
    with pytest.raises(InputError, match="shard 0 is from another store"):
        splits.whole(prepared, "train").read(0)


def test_a_stale_store_goes_once_nobody_uses_it(data, tmp_path):
    def change_and_open():
        with (data / "0.csv").open("a") as file:
            file.write("\n")
        return store.open_store(data / "0.csv")

    in_use = change_and_open()
    other_options = store.open_store(data / "0.csv", CsvOptions(class_column="")).path
    unused = change_and_open().path
    change_and_open()
    assert len(in_use.read_shard(0)) == 1
    assert other_options.exists() and not unused.exists()

    was_in_use = in_use.path
    del in_use
    gc.collect()
    (was_in_use.parent / f"{was_in_use.name}.of-a-killed-run.lease").touch()
    newest = change_and_open().path
    assert [path for path in newest.parent.iterdir() if path.is_dir()] == [newest]

    (data / "0.csv").unlink()
    kept = store.open_store(data / "1.csv").path
    assert list((tmp_path / "cache").iterdir()) == [kept.parent]
