"""The header of a text file of poses, which says in what order its columns come."""

import re

_UNIT = re.compile(r"\[[^]]*\]|\([^)]*\)")
_TIME = r"t|ts|.*(time|stamp).*|secs?|seconds"
_POSITION = r"(t|p|.*(pos|trans).*|p_.*)?_?{0}(_m)?"
_QUATERNION = r"(q|r|o|q_.*|.*(quat|orient|rot).*)_?{0}|{0}_?q"


def tum_columns(line: str) -> list[int]:
    """Returns where time, x, y, z, qx, qy, qz and qw are, if a line names them. Time may lack."""
    line = _UNIT.sub("", line.lower()).lstrip("#% \t")
    line = line.partition(":")[2] or line  # As in "# format: t x y z ...".
    if "w" not in line:  # Rows of numbers are many.
        return []
    names = (
        [name.strip() for name in re.split(r"[,;]", line)]
        if re.search("[,;]", line)
        else line.split()
    )
    names = [re.sub(r"[. ]", "_", name) for name in names]
    patterns = [*map(_POSITION.format, "xyz"), *map(_QUATERNION.format, "xyzw")]
    found = [_first(pattern, names) for pattern in patterns]
    if -1 in found:
        return []
    return found if (time := _first(_TIME, names)) < 0 else [time, *found]


def _first(pattern: str, names: list[str]) -> int:
    return next((index for index, name in enumerate(names) if re.fullmatch(pattern, name)), -1)
