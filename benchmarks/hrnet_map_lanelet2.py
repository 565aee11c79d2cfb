"""Loads maps with the `lanelet2` package, and routes through each. It runs in that package's own
environment, and prints a line for each map: `routed`, or what went wrong.

    lanelet2/bin/python benchmarks/hrnet_map_lanelet2.py MAP.osm ...
"""  # noqa: D205

import sys
from xml.etree import ElementTree

import lanelet2
from lanelet2 import traffic_rules


def verdict(path: str) -> str:
    """Routes from the lanelet with the lowest id to that with the highest."""
    root, origin = ElementTree.parse(path).getroot(), (0.0, 0.0)
    if root.find("MetaInfo").get("frame") == "wgs84":
        origin = (float(root.find("node").get(name)) for name in ("lat", "lon"))
    projector = lanelet2.projection.UtmProjector(lanelet2.io.Origin(*origin))
    lane_map, errors = lanelet2.io.loadRobust(path, projector)
    rules = traffic_rules.create(
        traffic_rules.Locations.Germany, traffic_rules.Participants.Vehicle
    )
    graph = lanelet2.routing.RoutingGraph(lane_map, rules)
    if errors := [*errors, *graph.checkValidity(False)]:
        return f"errors: {' '.join(errors)[:200]!r}"
    if not (lanelets := sorted(lane_map.laneletLayer, key=lambda lanelet: lanelet.id)):
        return "no lanelets"
    return "routed" if graph.getRoute(lanelets[0], lanelets[-1]) else "no route"


if __name__ == "__main__":
    print(*map(verdict, sys.argv[1:]), sep="\n")
