import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore.accounts import Account
from drivecore.errors import UserError
from drivecore.roadmap import Light, Signals
from drivecore.scene import AgentClass, Scene, Tracks

TIME_S = np.arange(40) / 10
DRIVE = np.column_stack([100 + 10 * TIME_S, np.full(40, 50.0)])


def cleaned(xy, time_s=TIME_S, **per_row):
    with (account := Account()).recording():
        return Tracks.from_rows(
            ["a"], np.zeros(len(xy), int), time_s, xy, **per_row
        ), account.counts


def changed(rows, xy):
    path = DRIVE.copy()
    path[rows] = xy
    return path


@pytest.mark.parametrize("rows", [[1], [20], [39], [20, 22], list(range(10, 30))])
@pytest.mark.parametrize("placeholder", [(0, 0), (-1, -1), (9999, 9999), (1e30, 0), (np.inf, 3)])
def test_placeholders_are_dropped_wherever_they_stand(rows, placeholder):
    tracks, counts = cleaned(changed(rows, placeholder))
    np.testing.assert_array_equal(tracks.xy, np.delete(DRIVE, rows, axis=0))
    assert counts == {"impossible_rows": len(rows)}
    assert Scene("s", tracks).now_s == 3.9


@pytest.mark.parametrize("stray_s", [0, 1.8e9])
def test_a_stray_timestamp_sets_neither_the_clock_nor_the_present(stray_s):
    tracks, counts = cleaned(DRIVE, np.where(TIME_S == 2, stray_s, 1.7e9 + TIME_S))
    assert (counts, tracks.origin_s) == ({"stray_times": 1}, 1.7e9)
    assert Scene("s", tracks).now_s == pytest.approx(3.9)


def test_a_placeholder_in_the_first_row_is_no_part_of_the_track():
    tracks, _ = cleaned(changed([0], (9999, 9999)))
    assert (tracks.start_s.tolist(), len(tracks.xy)) == ([0.1], 39)
    tracks, _ = cleaned(changed([0], (0, 0)))
    np.testing.assert_array_equal(tracks.xy[tracks.rows(1)], DRIVE[1:])
    far = np.vstack([DRIVE + 5e5, changed([0], (-5e5, -5e5)) + 5e5])
    assert len(Tracks.from_rows(["a", "b"], np.arange(80) // 40, np.tile(TIME_S, 2), far).xy) == 79


@pytest.mark.parametrize("shift", [(0, 3.5), (-110, 30)])
def test_a_track_is_split_where_another_road_user_takes_its_id(shift):
    tracks, counts = cleaned(changed(slice(30, None), DRIVE[30:] + shift))
    assert (tracks.ids.tolist(), tracks.start_s.tolist()) == (["a", "a"], [0, 3.1])
    assert tracks.first_speed_mps[1] == pytest.approx(10)
    assert counts == {"jumps": 1, "impossible_rows": 1}


def test_after_a_gap_a_track_goes_on_only_where_its_velocity_leads():
    time_s = TIME_S + 2 * (TIME_S > 3)
    assert not cleaned(np.column_stack([100 + 10 * time_s, DRIVE[:, 1]]), time_s)[1]
    tracks, counts = cleaned(changed(slice(31, None), DRIVE[31:] - (110, 30)), time_s)
    assert (counts, len(tracks.xy)) == ({"jumps": 1}, 40)


def test_an_id_that_is_used_again_has_a_class_of_its_own():
    later = TIME_S > 2
    tracks, counts = cleaned(DRIVE, TIME_S + 900 * later, classes=np.where(later, "truck", "bike"))
    assert (tracks.classes.tolist(), counts) == ([1, 0], {"reused_ids": 1})


def test_rows_of_one_moment_are_merged_if_near_and_else_the_fitting_one_stays():
    extra = np.vstack([DRIVE, DRIVE[20] + (0.1, 0.1), DRIVE[30] - (9, 9)])
    tracks, counts = cleaned(extra, [*TIME_S, 2.0, 3.0])
    np.testing.assert_allclose(tracks.xy, changed([20], DRIVE[20] + 0.05))
    assert counts == {"merged_rows": 1, "impossible_rows": 1}


def test_the_class_is_the_commonest_so_far():
    labels = ["unknown", "unknown", "car", "bicycle", "bicycle", "car", *["car"] * 34]
    tracks, counts = cleaned(DRIVE, classes=labels)
    names = [tracks.class_at(0, now_s).name for now_s in (0.1, 0.2, 0.4, 3.9)]
    assert (names, counts) == (["OTHER", "VEHICLE", "CYCLIST", "VEHICLE"], {"settled_classes": 1})
    with pytest.raises(UserError, match="unknown class 'boat'"):
        cleaned(DRIVE, classes="boat")


@given(
    rate_hz=st.sampled_from([1, 2.5, 10, 25, 100]),
    speed_mps=st.floats(0, 45),
    noise_m=st.sampled_from([0, 0.05, 0.3]),
    hold=st.booleans(),
    seed=st.integers(0, 99),
)
def test_sound_tracks_are_untouched(rate_hz, speed_mps, noise_m, hold, seed):
    """Emergency stops, tight turns, noise, late timestamps, and a 1 Hz sensor in a faster log."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(20 * rate_hz) / rate_hz
    speed = np.clip(speed_mps - 8 * (time_s - 12).clip(0), 0, None)
    heading = np.cumsum(4 * np.sin(time_s / 2) / speed.clip(4)) / rate_hz
    path = np.cumsum(speed * np.exp(1j * heading)) / rate_hz
    xy = np.column_stack([path.real + 500, path.imag]) + rng.normal(0, noise_m, (len(path), 2))
    if hold and rate_hz >= 10:
        xy = xy[np.arange(len(xy)) // rate_hz * rate_hz]
    tracks, counts = cleaned(xy, time_s + rng.uniform(0, 0.04 / rate_hz, len(xy)))
    assert (counts, len(tracks.xy)) == ({}, len(xy))


def rows_of(tracks, until_s):
    owner = np.repeat(np.arange(len(tracks)), np.diff(tracks.offsets))
    first = tracks.offsets[owner]
    kept = [
        (tracks.ids[k], tracks.time_s[first[n]], t, *tracks.xy[n], tracks.class_at(k, t))
        for n, (k, t) in enumerate(zip(owner, tracks.time_s, strict=True))
    ]
    dropped = zip(tracks.ids[tracks.dropped_tracks], tracks.dropped_s, strict=True)
    return [r for r in kept if r[2] <= until_s], [r for r in dropped if r[1] <= until_s]


@given(seed=st.integers(0, 9999), now_s=st.floats(1, 3.9))
def test_nothing_depends_on_later_rows_or_on_the_order_of_rows(seed, now_s):
    rng = np.random.default_rng(seed)
    track, time_s = np.arange(160) // 40, np.tile(TIME_S, 4)
    xy = np.tile(DRIVE, (4, 1)) + track[:, None] * [7, 4] + rng.normal(0, 0.2, (160, 2))
    xy[rng.integers(160, size=5)] = rng.choice([0, -1, 9999])
    swapped = (time_s > rng.uniform(0, 4)) & (time_s < rng.uniform(0, 6))
    track = np.where(swapped & (track < 2), 1 - track, track)
    classes = rng.choice(3, 160, p=[0.6, 0.2, 0.2])
    results = []
    for rows in (np.arange(160), rng.permutation(np.flatnonzero(time_s <= now_s))):
        with Account().recording():
            tracks = Tracks.from_rows(
                ["a", "b", "c", "d"], track[rows], time_s[rows], xy[rows], classes=classes[rows]
            )
        results.append(rows_of(tracks, now_s))
    assert results[0] == results[1]


def test_milliseconds_get_the_message_that_a_file_gets():
    with pytest.raises(UserError, match="100 s apart"):
        cleaned(DRIVE, 1000 * TIME_S)


def test_repairs_are_logged_if_no_account_takes_them(caplog):
    Tracks.from_rows(["a"], [0] * 40, TIME_S, changed([9], (0, 0)), classes=AgentClass.CYCLIST)
    assert "1 impossible position" in caplog.text


@pytest.mark.parametrize(("origin_s", "given_s"), [(2, 2), (1.7e9, 1.7e9), (1.7e9, 0)])
def test_lights_and_the_present_are_on_the_clock_of_the_rows(origin_s, given_s):
    lights = Signals.from_rows([(0, given_s - 1, Light.PROHIBITED), (0, given_s + 2, Light.YIELD)])
    tracks, _ = cleaned(DRIVE, origin_s + TIME_S)
    scene = Scene("s", tracks, signals=lights, present_s=given_s + 3)
    for same in (scene, dataclasses.replace(scene, place="elsewhere")):
        assert (same.signals.time_s.tolist(), same.now_s) == ([-1, 2], 3)
