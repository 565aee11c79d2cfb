"""Which side of the road traffic keeps to. OpenStreetMap's roads seldom say."""

import numpy as np
import shapely

from drivecore.arrays import FloatArray

# Rough outlines, as longitude and latitude, of where traffic keeps left. At a border on land they
# may be tens of kilometres out.
_LEFT_HAND = {
    "Britain and Ireland": "-11 51, -6 49.5, -2.7 49.1, -2 49.1, -2.1 50, 1.4 50.9, 2.2 52.5, "
    "0 61.2, -9 58.5",
    "Malta": "14 35.7, 14.8 35.7, 14.8 36.2, 14 36.2",
    "Cyprus": "32 34.4, 34.8 34.4, 34.8 35.8, 32 35.6",
    "Japan": "122.8 24, 131 24, 146 35, 146 44.5, 141 45.7, 137 39, 129.3 34.75, 127.5 31",
    "Hong Kong and Macau": "113.52 22.1, 114.5 22.1, 114.45 22.55, 114.15 22.55, 114.05 22.5, "
    "113.87 22.42, 113.85 22.22, 113.53 22.215",
    "Thailand to New Zealand": "94 6, 98.6 10, 99.4 11.8, 98.2 15, 98.6 16.7, 97.6 18.6, 98 19.7, "
    "100.3 20.3, 101.2 19.5, 101 17.6, 102.7 17.87, 103.5 18.4, 104.8 17.4, 105.6 15.5, "
    "105.2 14.3, 103 14.3, 102.4 13.5, 102.8 11.7, 104 7, 117 7.3, 119.5 5, 128 4.5, 156 -2, "
    "163 -25, 180 -33, 180 -48, 112 -45, 105 -9",
    "South Asia": "61.7 25, 63 27.2, 62.5 29.4, 66.3 29.9, 69.3 32, 71.1 34.1, 71.5 36.3, "
    "75 37, 78.5 34.5, 79 31.3, 86 28, 92 28, 96 29.2, 97 27.5, 95 26, 93.3 23.8, 92.4 20.7, "
    "82 5, 72 -1, 68 22",
    "Southern and East Africa": "11.5 -17.3, 22 -17.6, 22 -13, 24 -13, 24 -11.2, 28 -12.3, "
    "29.7 -13.3, 28.5 -11.8, 28.9 -8.5, 30.6 -8.2, 29.5 -4.6, 30.8 -3.2, 30.8 -1.1, 29.6 -1.4, "
    "30 1, 31.3 2.2, 30.9 3.6, 35 4.6, 39 3.5, 41.8 3.9, 41 2.8, 41.5 -1.7, 41 -16, 33 -30, "
    "27 -35.5, 17 -35.5",
    "Mauritius": "57 -20.7, 58 -20.7, 58 -19.8, 57 -19.8",
    "Jamaica": "-78.5 17.6, -76 17.6, -76 18.6, -78.5 18.6",
    "Barbados to Suriname": "-61.9 10, -59.8 8.3, -61 6, -59.7 3, -59 1.3, -54.3 2.3, -54.1 5.9, "
    "-59 13.5, -61.2 14.2, -61.9 12",
}


def keeps_left(roads: list[tuple[dict[str, str], FloatArray]]) -> bool:
    """Decides by the roads' `driving_side` tags, else by their roundabouts, else by the place.

    Args:
        roads: The tags of each, and its [point, (longitude, latitude)].
    """
    stated = [tags.get("driving_side") for tags, _ in roads]
    for side in ("left", "right"):  # On a few roads, the tag marks an exception.
        if stated.count(side) > len(roads) / 2:
            return side == "left"
    turns = [_turn(course) for tags, course in roads if tags.get("junction") == "roundabout"]
    if votes := np.sign(turns).sum():
        return bool(votes < 0)
    middle = np.median(np.concatenate([course for _, course in roads]), axis=0)
    outlines = (np.array(text.replace(",", "").split(), float) for text in _LEFT_HAND.values())
    return any(shapely.contains_xy(shapely.polygons(o.reshape(-1, 2)), *middle) for o in outlines)


def _turn(course: FloatArray) -> float:
    """Returns a number that is positive if a way bends anticlockwise on the whole."""
    dx, dy = np.diff(course, axis=0).T
    return float(dx[:-1] @ dy[1:] - dy[:-1] @ dx[1:])
