"""Which map a file of tracks gets: the one given, else its dataset's, else a lone one near it."""

import contextlib
import dataclasses
import itertools
import math
import re
from pathlib import Path

from drivecore import accounts
from drivecore.errors import InputError
from drivecore.formats.maps import fit, map_formats, placement
from drivecore.formats.maps.projections import Frame, Projected
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.roadmap import RoadMap, Signals
from drivecore.scene import Scene

NO_MAP = "none"

_LEAST_SHARE_ON_A_LONE_MAP = 0.25
_MOST_NAMED = 2


class MapFinder:
    """Finds the maps that reading a file may depend on. It lists each folder once."""

    def __init__(self, options: CsvOptions) -> None:
        self.given = _given(options)
        if self.given and not self.given.is_file():
            raise InputError(self.given, "is given as --map, but is not a file")
        self._searches = not options.map
        self._maps_in: dict[Path, tuple[Path, ...]] = {}

    def near(self, path: Path) -> tuple[Path, ...]:
        """Returns up to two maps beside a file, else its dataset's, else those one folder up."""
        if not self._searches:
            return ()
        above = path.parent.resolve().parent
        return self._listed(path.parent) or _catalogue(path) or self._listed(above)

    def _listed(self, folder: Path) -> tuple[Path, ...]:
        if folder not in self._maps_in:
            self._maps_in[folder] = ()
            with contextlib.suppress(OSError):  # The folder above may be closed to this user.
                maps = filter(map_formats.is_map, sorted(folder.glob("[!.]*")))
                self._maps_in[folder] = tuple(itertools.islice(maps, _MOST_NAMED))
        return self._maps_in[folder]


class MapChoice:
    """Gives the scenes of one file their map, which is placed once, under the first of them.

    Args:
        path: The file of tracks.
        options: The map that was given, and how it is placed.
        nearby: From `MapFinder.near`.
    """

    def __init__(self, path: Path, options: CsvOptions, nearby: tuple[Path, ...] = ()) -> None:
        self._path, self._options, self._nearby = path, options, nearby
        self._required = _given(options)
        self._frame: Frame | None = None
        self._road_map: RoadMap | None = None
        self._is_decided = False

    def set_site(self, road_map: Path | None, frame: Frame | None = None) -> None:
        """Takes the map and the tracks' frame from a dataset's layout. Flags override both."""
        self._frame = frame
        if not self._options.map:
            self._required = road_map

    def road_map_for(self, scene: Scene) -> RoadMap | None:
        """Returns the map in the scene's frame, or None if the scene stays as it is.

        Raises:
            InputError: If a map that was given, or is the dataset's, is bad or does not fit.
        """
        if not self._is_decided:
            self._is_decided = True
            self._road_map = self._decide(scene)
        return self._road_map

    def apply(self, scene: Scene) -> Scene:
        """Returns the scene with its map, and counts the tracks that lie on it."""
        road_map = RoadMap.from_shapes() if self._options.map == NO_MAP else None
        if (placed := self.road_map_for(scene)) is not None:
            road_map, found = placed, fit.measure(scene.tracks, placed)
            if found.is_elsewhere and self._required:
                raise self._misfit(self._required, placement.describe_misfit(found))
            off_map = len(scene.tracks) - found.tracks_on_map
            accounts.count(tracks_on_map=found.tracks_on_map, tracks_off_map=off_map)
        if road_map is None or road_map is scene.road_map:
            return scene
        if len(scene.signals.shapes):
            accounts.note(f"{self._path}: its lights are left out, since --map replaces their map")
        return dataclasses.replace(scene, road_map=road_map, signals=Signals.from_rows())

    def _decide(self, scene: Scene) -> RoadMap | None:
        if self._required:
            return self._placed(self._required, scene)
        nearby = () if len(scene.road_map) or self._options.map else self._nearby
        if self._options.map_origin:
            if len(nearby) != 1:
                raise InputError(self._path, "has no map for --map_origin to place; give --map")
            return self._placed(nearby[0], scene)
        if nearby and nearby == _catalogue(self._path):
            nearby = (min(nearby, key=lambda path: self._lane_offset_m(path, scene)),)
        if len(nearby) > 1:
            several = f"several, such as {nearby[0]} and {nearby[1].name}"
            accounts.note(f"No map is used, because there are {several}; choose one with --map")
        elif nearby:
            try:
                return self._placed(nearby[0], scene, _LEAST_SHARE_ON_A_LONE_MAP)
            except InputError as error:
                accounts.note(f"No map is used, because {error}")
        return None

    def _placed(self, path: Path, scene: Scene, least_share: float = 0.0) -> RoadMap:
        map_file = map_formats.read_map(path)
        self._is_decided = map_file.around is None  # Otherwise each scene needs its own part.
        try:
            road_map, notes = placement.place(map_file, scene.tracks, self._known(scene))
        except ValueError as error:
            raise self._misfit(path, str(error)) from error
        if least_share and (share := fit.measure(scene.tracks, road_map).share) < least_share:
            raise self._misfit(path, f"only {share:.0%} of the positions lie on it")
        is_the_sites = path == self._required and not self._options.map
        for line in map_file.notes if is_the_sites else notes:
            accounts.note(f"{path}: {line}")
        return road_map

    def _lane_offset_m(self, path: Path, scene: Scene) -> float:
        with contextlib.suppress(InputError, ValueError):
            map_file = map_formats.read_map(path)
            placed, _ = placement.place(map_file, scene.tracks, self._known(scene))
            return fit.lane_offset_m(scene.tracks, placed)
        return math.inf

    def _known(self, scene: Scene) -> placement.Whereabouts:
        crs, origin = self._options.crs or scene.crs, self._options.map_origin
        frame = Projected(crs) if crs else None if origin else self._frame
        return placement.Whereabouts(frame, scene.geographic, origin)

    def _misfit(self, path: Path, cause: str) -> InputError:
        return InputError(self._path, f"does not fit the map {path}: {cause}")


def _catalogue(path: Path) -> tuple[Path, ...]:
    """Returns the maps of all sites of inD, rounD or exiD, if the file is one of their recordings.

    The tracks pick their own. Location numbers would not do: one site has a map of roadworks too.
    """
    if not re.match(r"\d+_tracks\.", path.name):
        return ()
    return tuple(sorted(path.parent.resolve().parent.glob("maps/lanelet*/**/[!.]*.osm")))


def _given(options: CsvOptions) -> Path | None:
    return Path(options.map) if options.map and options.map != NO_MAP else None
