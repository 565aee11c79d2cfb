"""Simulated drivers: each has a vehicle and habits of their own."""

import dataclasses
from xml.etree import ElementTree

import numpy as np

from drivecore import sumo
from drivecore.scene import AgentClass

_MODELS = {"IDM": 0.35, "EIDM": 0.3, "Krauss": 0.35}


@dataclasses.dataclass(frozen=True)
class Body:
    """What a road user is. `sumo_class` is SUMO's `vClass`."""

    agent_class: AgentClass
    sumo_class: str
    length_m: float
    width_m: float


PEDESTRIAN = Body(AgentClass.PEDESTRIAN, "pedestrian", 0.6, 0.6)
BICYCLE = Body(AgentClass.CYCLIST, "bicycle", 1.8, 0.65)


def random_car(rng: np.random.Generator) -> Body:
    """Returns a car or van."""
    return Body(AgentClass.VEHICLE, "passenger", rng.uniform(3.8, 5.5), rng.uniform(1.65, 2.1))


def random_vehicle(rng: np.random.Generator) -> Body:
    """Returns a car or van, and now and then a truck or bus."""
    if rng.random() < 0.04:
        return Body(AgentClass.VEHICLE, "truck", rng.uniform(6.5, 13), rng.uniform(2.3, 2.55))
    return random_car(rng)


def random_driver(
    name: str, body: Body, *, on_motorway: bool, rng: np.random.Generator
) -> ElementTree.Element:
    """Returns a SUMO `vType` with its own car-following, lane-changing and junction habits."""
    heavy = body.sumo_class == "truck"
    accel_mps2 = rng.uniform(1.4, 2.7)
    headway_s = rng.uniform(0.55, 1.2 if on_motorway else 1.35)
    model = rng.choice(list(_MODELS), p=list(_MODELS.values()))
    habits: dict[str, object] = {
        **_following(model, accel_mps2 * (0.75 if heavy else 1.0), headway_s, rng),
        "emergencyDecel": 8,
        "apparentDecel": 1.5,  # followers who expect harder braking leave unreal gaps
        "minGap": rng.uniform(1.3, 3.0),
        "speedFactor": float(np.clip(rng.normal(0.92 if heavy else 1.0, 0.11), 0.65, 1.35)),
        "speedDev": 0,
        "startupDelay": rng.uniform(0, 1.0),
        "maxSpeedLat": rng.uniform(0.6, 1.1),
        "lcMaxSpeedLatStanding": 0,
        "lcMaxSpeedLatFactor": 0.25,
        "lcSpeedGain": rng.uniform(0, 0.15 if on_motorway else 0.7),
        "lcKeepRight": 0.0 if on_motorway else rng.uniform(0, 0.3),
        "lcAssertive": rng.uniform(1.0, 2.0),
        "jmDriveAfterYellowTime": rng.uniform(0, 2.5),
        "jmStoplineGap": rng.uniform(0.3, 2.5),
        "impatience": rng.uniform(0, 0.7),
    }
    if body is BICYCLE:
        habits |= {"maxSpeed": rng.uniform(3.5, 7), "accel": 0.9, "latAlignment": "right"}
    # The driver state makes gaps and speeds be misjudged, by errors that last for seconds.
    perception = {
        "has.driverstate.device": "true",
        "device.driverstate.initialAwareness": rng.uniform(0.6, 0.95),
    }
    return sumo.element(
        "vType",
        [sumo.element("param", key=key, value=value) for key, value in perception.items()],
        id=name,
        vClass=body.sumo_class,
        length=body.length_m,
        width=body.width_m,
        **habits,
    )


def _following(
    model: str, accel_mps2: float, headway_s: float, rng: np.random.Generator
) -> dict[str, object]:
    """Returns the attributes of a car-following model.

    IDM eases into a stop, Krauss brakes steadily up to it, and EIDM previews the road ahead.
    """
    shared = {"carFollowModel": model, "accel": accel_mps2}
    if model != "Krauss":
        return {**shared, "decel": rng.uniform(1.6, 2.9), "tau": headway_s}
    decel_mps2 = rng.uniform(1.2, 2.4)
    return {
        **shared,
        "decel": decel_mps2,
        "tau": 1.2 * headway_s,
        "sigma": rng.uniform(0.1, 0.4),
        "sigmaStep": 2,
        # Acceleration fades with speed.
        "speedTable": "0 5 12 30",
        "desAccelProfile": " ".join(f"{accel_mps2 * share:.2f}" for share in (1, 0.8, 0.45, 0.3)),
    }
