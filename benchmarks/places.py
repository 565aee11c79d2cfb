"""The public recordings, divided into places used for tuning and places held out.

The division was fixed before any tuning. Set-aside places are only ever scored.
"""

from pathlib import Path

from drivecore.formats.tracks.csv_options import CsvOptions

FOUR_COLUMNS = CsvOptions(
    time_column="0",
    id_column="1",
    x_column="2",
    y_column="3",
    frame_rate_hz=25,
    default_class="pedestrian",
)
"""How to read those of UCY's files that have only frame, id, x and y."""


def divide(drive_data: Path) -> dict[str, tuple[list[Path], list[Path]]]:
    """Returns, for each dataset, the paths (used for tuning, held out)."""
    scenarios = sorted((drive_data / "argoverse2/motion-forecasting/val").iterdir())
    snippets = sorted((drive_data / "commonroad").glob("*/*.xml"))
    sites = sorted((drive_data / "taf-bw/recorded_trackfiles").iterdir())
    datasets = {
        "Argoverse 2": (scenarios, scenarios[1::3]),
        "CommonRoad": (snippets, [path for path in snippets if "Peach" in path.name]),
        "TAF-BW": (sites, sites[1:]),
        "Argoverse 1": (
            [drive_data / "argoverse1/train", drive_data / "argoverse1/val"],
            [drive_data / "argoverse1/val"],
        ),
    }
    return {
        name: ([path for path in paths if path not in aside], aside)
        for name, (paths, aside) in datasets.items()
    }


def divide_walking(drive_data: Path) -> dict[str, tuple[list[Path], list[Path]]]:
    """Likewise for the datasets that have only pedestrians."""
    ucy, sind = drive_data / "ucy", drive_data / "sind"
    return {
        "UCY": (sorted(ucy.glob("*.txt")), [ucy / "zara02"]),
        "SinD": ([sind / "Chongqing"], [sind / "Xi'an"]),
    }
