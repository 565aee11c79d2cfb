"""Who may use a lanelet, and which way, as Lanelet2's `GenericTrafficRules` decide for a car.

There is one difference. Lanelet2 closes a subtype that it does not list to everyone. Published
maps give roads such subtypes, `main_road` for one, so here only a subtype's words close it.
"""

import re

_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_OFF_THE_ROAD = re.compile("walk|foot|pedestrian|stairs|bike|cycl|rail|tram|island|vegetation")
_PAVED_FOR_OTHERS = re.compile("bus|emergency|shoulder|parking|keepout")


def is_for_cars(tags: dict[str, str]) -> bool:
    """Returns whether a car may drive along a lanelet. Naming a participant voids its subtype."""
    if _names_participants(tags):
        return _for_a_car(tags, "participant", default=False)
    return is_paved(tags) and not _PAVED_FOR_OTHERS.search(tags.get("subtype", "").lower())


def is_paved(tags: dict[str, str]) -> bool:
    """Returns whether a lanelet is part of the carriageway, if only for buses or breakdowns."""
    if _names_participants(tags):
        return any(k.startswith("participant:vehicle") and _BOOLEANS.get(tags[k]) for k in tags)
    return not _OFF_THE_ROAD.search(tags.get("subtype", "").lower())


def is_one_way(tags: dict[str, str]) -> bool:
    """Returns whether a car may drive only in the lanelet's own direction."""
    return _BOOLEANS.get(tags.get("one_way", ""), _for_a_car(tags, "one_way", default=True))


def _names_participants(tags: dict[str, str]) -> bool:
    return any(key.startswith("participant:") for key in tags)


def _for_a_car(tags: dict[str, str], rule: str, default: bool) -> bool:
    """Returns a rule's value for vehicles in general, else for cars."""
    value = tags.get(f"{rule}:vehicle", tags.get(f"{rule}:vehicle:car", ""))
    return _BOOLEANS.get(value, default)
