"""Seeded damage to every kind of file gives a sound result, or an error that names the file."""

import re
import zlib

import numpy as np
import pytest

from drivecore.errors import InputError
from tests.bad_input.parsers import PARSERS, given_map, tracks
from tests.formats import bend, samples

TOKENS = [b"", b"-", b"e308", b"e9", b"nan", b"inf", b'"', b",", b"\n", b"\xff", b"<", b"[", b"\0"]
NUMBERS = b"0 -1 1e308 -1e-320 99999999 99999999999999999999 NaN null true [] {} 0.5".split()
WORDS = [bytes(8), b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\0\0\xc0\x7f", b"\1\0\0\1"]


def damaged(content, random):
    def pick(choices):
        return choices[random.integers(len(choices))]

    start = random.integers(len(content) + 1)
    end = start + random.integers(1, 60)
    numbers = [found.span() for found in re.finditer(rb"-?\d+(\.\d+)?", content)]
    match random.integers(7):
        case 0:
            return content[:start]
        case 1:
            return content[:start] + content[end:]
        case 2:
            return content[:end] + content[start:]
        case 3:
            return content[:start] + pick(TOKENS) + content[start + random.integers(4) :]
        case 4 if numbers:
            start, end = pick(numbers)
            return content[:start] + pick(NUMBERS) + content[end:]
        case 5:
            start, word = start // 4 * 4, pick(WORDS)
        case _:
            word = random.bytes(1)
    return content[:start] + word + content[start + len(word) :]


def fuzz(root, files, read, rounds, whole=None, write=samples.write):
    read()
    for path in files:
        random, sound = np.random.default_rng(zlib.crc32(path.name.encode())), path.read_bytes()
        refused = 0
        for _ in range(rounds):
            content = whole or sound
            for _ in range(random.choice([1, 1, 1, 2, 5])):
                content = damaged(content, random)
            write(path, content)
            try:
                read()
            except InputError as error:
                refused += 1
                # A sound companion may be blamed for not fitting, such as tracks far off their map.
                assert error.path.startswith(str(root)), content
                named = error.path in (str(path), str(path.parent)) or str(path) in error.cause
                assert len(files) > 1 or named, content
                assert error.cause.isprintable() and len(error.cause) < 600, content
                assert not isinstance(error.__cause__, Warning), content
        assert refused
        path.write_bytes(sound)


sizes = pytest.mark.parametrize("rounds", [60, pytest.param(1500, marks=pytest.mark.long)])
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@sizes
@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_files(tmp_path, parser, rounds):
    fuzz(tmp_path, *PARSERS[parser](tmp_path), rounds)


@sizes
@bend.formats(*bend.ALL)
def test_damaged_maps(tmp_path, writer, rounds):
    is_converted = writer in (bend.opendrive, bend.openstreetmap)  # Each round starts a program.
    fuzz(tmp_path, *given_map(tmp_path, writer), rounds // 3 if is_converted else rounds)


@sizes
def test_damaged_waymo_records_with_sound_checksums(tmp_path, rounds):
    record = samples.waymo_scenario().SerializeToString()
    files, read = tracks(samples.tfrecord(tmp_path / "w.tfrecord", record))
    fuzz(tmp_path, files, read, 2 * rounds, record, samples.tfrecord)
