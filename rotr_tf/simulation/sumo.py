"""SUMO's programs, which we reach through files and subprocesses only."""

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree import ElementTree

from drivecore.errors import UserError

_INSTALL = (
    "install it with `pip install '.[sim]'` in a clone; on Debian and Ubuntu it also needs "
    "`apt-get install libgl1 libx11-6 libxext6 libxrender1 libatomic1`"
)


def find_program(name: str) -> str:
    """Returns the path of a SUMO program: pip's, else that under `SUMO_HOME` or on `PATH`.

    Raises:
        UserError: If SUMO is not installed.
    """
    package = importlib.util.find_spec("sumo")
    homes = [Path(package.origin).parent] if package and package.origin else []
    homes += [Path(home)] if (home := os.environ.get("SUMO_HOME")) else []
    folders = [*(str(home / "bin") for home in homes), *os.get_exec_path()]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise UserError(f"simulation needs SUMO, and its program `{name}` was not found; {_INSTALL}")


def run(name: str, options: Mapping[str, object], folder: Path) -> None:
    """Runs a SUMO program in `folder`.

    Raises:
        UserError: If it is missing or fails.
    """
    # Validation would look for schemas on the web.
    options = {"xml-validation": "never", "no-warnings": True, **options}
    command = [find_program(name), *(f"--{key}={_text(value)}" for key, value in options.items())]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        advice = f"; {_INSTALL}" if "shared libraries" in result.stderr else ""
        cause = " ".join(result.stderr.split()) or f"exit status {result.returncode}"
        raise UserError(f"SUMO's `{name}` failed: {cause}{advice}")


def element(
    tag: str, children: Iterable[ElementTree.Element] = (), /, **attributes: object
) -> ElementTree.Element:
    """Returns an XML element. A trailing underscore, as in `from_`, is dropped from names."""
    made = ElementTree.Element(tag, {k.rstrip("_"): _text(v) for k, v in attributes.items()})
    made.extend(list(children))
    return made


def write_xml(path: Path, tag: str, children: Iterable[ElementTree.Element]) -> str:
    """Writes one of SUMO's input files, and returns its name."""
    ElementTree.ElementTree(element(tag, children)).write(path, encoding="utf-8")
    return path.name


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.3f}" if isinstance(value, float) else str(value)
