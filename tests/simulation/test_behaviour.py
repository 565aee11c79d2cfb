"""A few road users at a time, on a straight two-way street along x or on open ground."""

import numpy as np
import pytest

from drivecore.scene import AgentClass
from rotr_tf.simulation.demand import Trips
from rotr_tf.simulation.drivers import random_drivers
from rotr_tf.simulation.engine import run_traffic
from rotr_tf.simulation.movers import STEP_S, random_movers
from rotr_tf.simulation.network import build_network
from rotr_tf.simulation.plan import Control, Plan, Street
from rotr_tf.simulation.routes import MARGIN_M, Routes
from rotr_tf.simulation.rules import draw_rules
from rotr_tf.simulation.walkers import UNMARKED, ZEBRA, Party, Waypoint, gather

TIME_S = STEP_S * np.arange(250)
LANE_Y, BAY_Y = -1.75, -4.65
CAR, CYCLIST = AgentClass.VEHICLE, AgentClass.CYCLIST

seeds = pytest.mark.parametrize("seed", range(4))


def run(seed, trips=(), parties=(), walk=None):
    """Returns [agent, step] positions. A trip is (class, fields of `DRIVER`), eastbound."""
    rng, plan = np.random.default_rng(seed), Plan()
    plan.extend(plan.node(0j, Control.END), np.array([0j, 700]), Street(1, 1, 12.0, parking=True))
    network = build_network(plan, rng)
    routes = Routes(network)
    routes.along(network.arms[0].leaving, [], wide=False)
    movers = random_movers(np.array([kind for kind, _ in trips], int), rng)
    movers["on_road"], movers["passable"] = True, movers["agent_class"] == CYCLIST
    drivers = random_drivers(movers, rng)
    drivers["start_m"], drivers["along_m"], drivers["end_m"] = MARGIN_M, MARGIN_M, 690
    for driver, (_, fields) in zip(drivers, trips, strict=True):
        for name, value in fields.items():
            driver[name] = value
    rules = draw_rules(network, TIME_S, rng)
    rules.walk[0] = walk
    free = np.full((1, len(TIME_S)), np.inf)
    people, crowd = gather(parties, rng)
    journeys = Trips(drivers, *routes.tables(rng), plan.lane_width_m, free)
    return run_traffic(np.concatenate([movers, people]), journeys, crowd, rules, TIME_S, rng).xy


def speeds(xy):
    return np.abs(np.diff(xy)) / STEP_S


def crossing(kind, x=150, enter_s=0.0):
    itinerary = [Waypoint(x - 9j), Waypoint(x - 6j, crossing=kind), Waypoint(x + 30j)]
    return Party(enter_s, itinerary)


@seeds
def test_a_follower_keeps_its_distance_behind_a_slow_car(seed):
    leader, follower = run(seed, [(CAR, {"top_mps": 6}), (CAR, {"enter_s": 8})])[:, -80:]
    gap_m = (leader - follower).real
    assert 6 < gap_m.min() < gap_m.max() < 30
    assert speeds(follower).mean() == pytest.approx(speeds(leader).mean(), abs=0.5)


@seeds
def test_a_car_passes_a_cyclist_with_room_and_returns_to_its_lane(seed):
    cyclist, car = run(seed, [(CYCLIST, {"top_mps": 4}), (CAR, {"enter_s": 15})])
    beside = np.abs((car - cyclist).real) < 3
    assert beside.any()
    assert (car - cyclist).imag[beside].min() > 1.2
    assert np.nanmedian(cyclist.imag) < LANE_Y
    assert car[-30:].imag.mean() == pytest.approx(LANE_Y, abs=0.8)


@seeds
def test_a_car_reverses_into_a_bay(seed):
    trip = {"halt_m": 100, "halt_left_m": BAY_Y - LANE_Y, "halt_s": np.inf, "back_m": 8}
    (car,) = run(seed, [(CAR, trip)])
    assert np.nanmax(car.real) - car[-1].real == pytest.approx(8, abs=0.5)
    assert car[-1].imag == pytest.approx(BAY_Y, abs=0.6)


@seeds
def test_a_parked_car_pulls_out_behind_passing_traffic(seed):
    bay = dict.fromkeys(("left_m", "aim_m", "halt_left_m"), BAY_Y - LANE_Y)
    parked = {"along_m": 90, "halt_m": 90, "halt_s": 5, **bay}
    late, passing = run(seed, [(CAR, parked), (CAR, {"pace": 1, "mood_share": 0})])
    leaves = np.argmax(speeds(late) > 0.5)
    assert passing[leaves].real > late[leaves].real
    assert late[-1].imag == pytest.approx(LANE_Y, abs=1)


@seeds
def test_a_cyclist_stops_and_starts_again_gently(seed):
    trip = {"halt_m": 50, "halt_s": 4, "top_mps": 5, "accel_mps2": 1, "halt_left_m": -1.2}
    speed_mps = speeds(run(seed, [(CYCLIST, trip)])[0, 1:])
    assert 4 <= (speed_mps < 0.05).sum() * STEP_S < 9
    assert speed_mps[-1] > 3
    assert np.diff(speed_mps).max() / STEP_S < 1.5


@seeds
def test_a_stream_of_cars_stops_at_a_zebra_crossing_but_not_elsewhere(seed):
    cars = [(CAR, {"enter_s": 2.5 * place, "pace": 1, "margin_s": 1}) for place in range(12)]
    unmarked = run(seed, cars, [crossing(UNMARKED, enter_s=14)])
    zebra = run(seed, cars, [crossing(ZEBRA, enter_s=14)])
    for xy in (zebra, unmarked):
        assert np.nanmin(np.abs(xy[:12] - xy[12])) > 1.5
    across = [np.argmax(np.append(xy[12].imag, 1) > 0) for xy in (zebra, unmarked)]
    assert across[0] <= across[1]
    assert np.nanmin(speeds(zebra[:12])) < 5


@seeds
def test_people_wait_at_the_kerb_for_their_light_unless_they_ignore_it(seed):
    parties = [crossing(0, x) for x in range(50, 450, 20)]
    xy = run(seed, parties=parties, walk=TIME_S > 25)
    at_kerb = np.abs(xy[:, int(24 / STEP_S)].imag + 6) < 1.5
    assert at_kerb.mean() > 0.35
    assert (xy[at_kerb, int(38 / STEP_S)].imag > -2).all()


@seeds
def test_groups_stay_together_and_oncoming_people_do_not_collide(seed):
    ends = [(complex(x, 20), complex(x, 50)) for x in range(0, 400, 40)]
    parties = [Party(0, [Waypoint(a), Waypoint(b)]) for pair in ends for a, b in (pair, pair[::-1])]
    xy = run(seed, parties=parties)
    apart_m = np.abs(xy[:, None] - xy)
    together = apart_m[..., 1] < 4
    assert np.nanpercentile(apart_m[together & ~np.eye(len(xy), dtype=bool)], 95) < 4
    assert (np.nanmin(apart_m[~together], axis=-1) < 0.2).sum() <= 4
    assert np.nanmedian(speeds(xy)) == pytest.approx(1.34, abs=0.4)


@pytest.mark.parametrize("rides", [False, True])
def test_a_steady_party_holds_its_velocity(rides):
    party = Party(0, [Waypoint(20j), Waypoint(900 + 400j)], rides=rides, steady=True)
    assert np.abs(np.diff(run(0, parties=[party])[0, 1:], 2)).max() < 1e-9
