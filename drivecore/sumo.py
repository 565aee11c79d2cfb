"""SUMO's programs, which we reach through files and subprocesses only."""

import contextlib
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree import ElementTree

from drivecore.errors import UserError

MUST_STOP = ("s", "w", "o", "O")
"""The states of links with a stop line: a stop sign, an all-way stop, and under a light."""

HOW_TO_INSTALL = (
    "install it with `pip install '.[maps]'` in a clone; on Debian and Ubuntu it also needs "
    "`apt-get install libgl1 libx11-6 libxext6 libxrender1 libatomic1`"
)
_PROJ_CHATTER = ("pj_obj_create:", "proj_create:")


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
    raise UserError(f"this needs SUMO, whose `{name}` was not found; {HOW_TO_INSTALL}")


def run(
    name: str,
    options: Mapping[str, object],
    folder: Path,
    *,
    limit_s: float | None = None,
    limit_bytes: int | None = None,
) -> None:
    """Runs a SUMO program in `folder`, off the network. Only Linux enforces `limit_bytes`.

    Raises:
        UserError: If it is missing, fails or passes a limit.
    """
    # Validation would look for schemas on the web, and PROJ for grids.
    options = {"xml-validation": "never", "no-warnings": True, **options}
    environment = {**os.environ, "PROJ_NETWORK": "OFF"}
    command = [find_program(name), *(f"--{k}={_text(v)}" for k, v in options.items())]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        try:
            if limit_bytes and sys.platform == "linux":
                import resource

                with contextlib.suppress(ProcessLookupError):
                    resource.prlimit(process.pid, resource.RLIMIT_DATA, (limit_bytes, limit_bytes))
            complaints = process.communicate(timeout=limit_s)[1].decode(errors="replace")
        except subprocess.TimeoutExpired:
            raise UserError(f"SUMO's `{name}` took over the limit of {limit_s:g} s") from None
        finally:
            process.kill()
    if process.returncode:
        advice = f"; {HOW_TO_INSTALL}" if "shared libraries" in complaints else ""
        lines = (line for line in complaints.splitlines() if not line.startswith(_PROJ_CHATTER))
        cause = " ".join(" ".join(lines).split()) or f"exit status {process.returncode}"
        raise UserError(f"SUMO's `{name}` failed: {cause}{advice}")


def element(
    tag: str, children: Iterable[ElementTree.Element] = (), /, **attributes: object
) -> ElementTree.Element:
    """Returns an XML element. A trailing underscore, as in `from_`, is dropped from names."""
    made = ElementTree.Element(tag, {k.rstrip("_"): _text(v) for k, v in attributes.items()})
    made.extend(list(children))
    return made


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.3f}" if isinstance(value, float) else str(value)
