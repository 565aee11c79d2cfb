import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore.errors import InputError, UserError
from human_input.fleet import choices as choice_log
from human_input.fleet.choices import Choices, read_choices
from human_input.fleet.logs import Journal, logs_at, write_choices
from human_input.fleet.scorer import NetworkScorer, choose

STORED = Path(__file__).parents[1] / "stored/v1/human_input"
HEADER = "choice,robot,chosen,battery\n"
ROWS = ["9,a,0,0.5\n", "9,b,1,0.25\n", "10,a,1,1.5\n", "10,b,0,2\n", "10,c,0,3\n"]
CLEAN = HEADER + "".join(ROWS)


def read(tmp_path, text, **options):
    (path := tmp_path / "log.csv").write_bytes(text.encode())
    return read_choices([path], **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        HEADER + "".join(ROWS[index] for index in (4, 1, 2, 0, 3)),
        "\ufeffNight shift\r\n\r\n" + CLEAN.upper().replace("\n", "\r\n") + ",,,\r\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",,"),
        CLEAN + "11,a,0,7\n11,b,0,8\n",
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(text, tmp_path):
    choices = read(tmp_path, text)
    np.testing.assert_array_equal(choices.states[..., 0], [[0.5, 0.25, np.nan], [1.5, 2, 3]])
    assert (choices.chosen.tolist(), choices.feature_names) == ([1, 0], ("battery",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("choice,robot,battery\n1,a,2\n", "no column chosen"),
        ("choice,robot,chosen\n1,a,1\n", "no column that describes the state"),
        (HEADER + "1,a,0,1\n", "no chosen robot"),
        (CLEAN + "9,c,1,1\n", "choice 9 has several chosen robots"),
        (CLEAN + "9,a,0,1\n", "robot a appears twice in choice 9"),
        (CLEAN + "9,c,maybe,1\n", "not 'maybe'"),
        (CLEAN + "9,c,0,\n", "battery is blank or not finite in data row 6"),
        (CLEAN + ",c,0,1\n", "choice is blank in data row 6"),
        (CLEAN + "9,c,0,low\n", "battery.*low.*--features"),
    ],
)
def test_a_bad_log_is_named_with_its_cause(text, cause, tmp_path):
    with pytest.raises(InputError, match=f"log.csv: .*{cause}"):
        read(tmp_path, text)


def test_features_can_be_picked_and_size_has_a_limit(tmp_path, monkeypatch):
    text = "choice,robot,chosen,Site,Load\n1,a,1,north,2\n"
    assert read(tmp_path, text, features=["LOAD"]).states.tolist() == [[[2]]]
    monkeypatch.setattr(choice_log, "MAX_NUMBERS", 5)
    with pytest.raises(InputError, match="2 choices among up to 3 robots are over the limit"):
        read(tmp_path, CLEAN)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=12))
def test_written_choices_read_back_exactly(tmp_path_factory, sizes):
    rng = np.random.default_rng(0)
    states = rng.normal(size=(len(sizes), max(sizes), 2)).astype(np.float32)
    states[np.arange(max(sizes)) >= np.array(sizes)[:, None]] = np.nan
    written = Choices(states, rng.integers(sizes))
    write_choices(path := tmp_path_factory.mktemp("log") / "log.csv", written)
    np.testing.assert_array_equal(read_choices([path]).states, states)
    np.testing.assert_array_equal(read_choices([path]).chosen, written.chosen)


def test_a_column_name_never_becomes_a_formula(tmp_path):
    with pytest.raises(UserError, match="formula"):
        write_choices(tmp_path / "a.csv", Choices(np.ones((1, 1, 1)), np.zeros(1, int), ("=1+1",)))


def test_journals_never_touch_an_earlier_log_and_are_read_together(tmp_path):
    (tmp_path / "choices-1.csv").write_text(CLEAN)
    journals = [Journal(tmp_path, "choices", HEADER.strip().split(",")) for _ in range(3)]
    for journal in journals[:2]:
        journal.append(choice_log.rows_of(9, np.ones((2, 1)), 1))
    assert [path.name for path in logs_at(tmp_path)] == [f"choices-{n}.csv" for n in (1, 2, 3)]
    assert (tmp_path / "choices-1.csv").read_text() == CLEAN
    assert read_choices(logs_at(tmp_path)).chosen.tolist() == [1, 0, 1, 1]


def test_a_killed_process_loses_no_choice(tmp_path):
    script = """
import sys, numpy
from human_input.fleet import choices, logs
journal = logs.Journal(sys.argv[1], "choices", [*choices.COLUMNS, "x"])
for number in range(3):
    journal.append(choices.rows_of(number, numpy.ones((4, 1)), number))
print(flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": STORED.parents[3]}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as process:
        process.stdout.readline()
        process.kill()
    assert read_choices(logs_at(tmp_path)).chosen.tolist() == [0, 1, 2]


def test_the_stored_log_and_scorer_of_version_1_open():
    choices = read_choices([STORED / "choices.csv"])
    scorer = NetworkScorer.load(STORED / "scorer.json")
    assert scorer.feature_names == choices.feature_names == ("offset", "speed")
    assert choices.states.shape == (12, 4, 2)
    np.testing.assert_array_equal(choices.chosen, choices.states[..., 0].argmax(axis=1))
    np.testing.assert_array_equal(choose(scorer, choices.states), choices.chosen)
    with pytest.raises(InputError, match="is not a saved scorer"):
        NetworkScorer.load(STORED / "policy.json")
