"""One run of SUMO, which decides routes, right of way, following and lane changes."""

import dataclasses
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from pyarrow import csv

from drivecore import sumo
from drivecore.arrays import FloatArray
from drivecore.roadmap import Light
from rotr_tf.simulation import demand, network
from rotr_tf.simulation.drivers import Body
from rotr_tf.simulation.plan import Control, Plan

STEP_S = 0.5

_LIGHTS = {"G": Light.PERMITTED, "r": Light.PROHIBITED, "u": Light.PROHIBITED}


@dataclasses.dataclass(frozen=True, eq=False)
class Journey:
    """One road user as SUMO moved it.

    Attributes:
        body: What it is.
        time_s: [step] `STEP_S` apart.
        front_xy: [step, xy] metres, the middle of the front bumper.
        heading_rad: [step] anticlockwise from +x.
    """

    body: Body
    time_s: FloatArray
    front_xy: FloatArray
    heading_rad: FloatArray


LightChanges = dict[tuple[str, int], list[tuple[float, Light]]]
"""For each `Lane.light`, its (time, state) pairs in order."""


def run_traffic(
    plan: Plan, warm_up_s: float, end_s: float, folder: Path, rng: np.random.Generator
) -> tuple[list[Journey], LightChanges]:
    """Runs random traffic on the network in `folder`. Times count from the end of the warm-up."""
    travel = demand.random_demand(plan, end_s, rng)
    signalised = [node.name for node in plan.nodes if node.control is Control.SIGNALS]
    extras = list(demand.bottleneck(plan, end_s, rng))
    for name in signalised:
        extras += [
            sumo.element("tlLogic", id=name, programID=0, offset=rng.integers(120)),
            sumo.element("timedEvent", type="SaveTLSSwitchStates", source=name, dest="lights.xml"),
        ]
    options = {
        "net-file": network.FILE,
        "route-files": sumo.write_xml(folder / "demand.rou.xml", "routes", travel.elements()),
        "additional-files": sumo.write_xml(folder / "extras.add.xml", "additional", extras),
        "end": end_s,
        "seed": rng.integers(2**31),
        "step-length": STEP_S,
        "step-method.ballistic": True,
        "lateral-resolution": plan.lane_width_m / 2 + 0.01,
        "max-depart-delay": 4,
        "time-to-teleport": -1,
        "collision.action": "none",
        "ignore-route-errors": True,  # one-way streets leave some exits out of reach
        "no-step-log": True,
        "fcd-output": "motion.csv",
        "fcd-output.attributes": "id,x,y,angle",
        "fcd-output.skip-empty": True,
        "output.column-header": "plain",
        "device.fcd.begin": warm_up_s - 5,  # smoothing needs a run-up
    }
    sumo.run("sumo", options, folder)
    lights = _read_lights(folder / "lights.xml", warm_up_s) if signalised else {}
    return _read_journeys(folder / "motion.csv", travel.bodies, warm_up_s), lights


def _read_journeys(path: Path, bodies: dict[str, Body], zero_s: float) -> list[Journey]:
    if len(path.read_bytes().splitlines()) < 2:
        return []
    table = csv.read_csv(path, csv.ReadOptions(use_threads=False), csv.ParseOptions(delimiter=";"))
    columns = [table[name].to_numpy() for name in ("id", "time", "x", "y", "angle")]
    rows = np.stack(columns, axis=-1)[np.argsort(columns[0], kind="stable")]
    return [
        # SUMO's angles are degrees clockwise from north.
        Journey(
            bodies[f"{own[0, 0]:.0f}"], own[:, 1] - zero_s, own[:, 2:4], np.radians(90 - own[:, 4])
        )
        for own in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
    ]


def _read_lights(path: Path, zero_s: float) -> LightChanges:
    changes: LightChanges = {}
    for switch in ElementTree.parse(path).getroot():
        time_s = float(switch.attrib["time"]) - zero_s
        for index, letter in enumerate(switch.attrib["state"]):
            change = (time_s, _LIGHTS.get(letter, Light.YIELD))
            changes.setdefault((switch.attrib["id"], index), []).append(change)
    return changes
