"""Runs one script: parses its flags, shows its log, and turns errors into one message."""

import logging
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from absl import flags

from drivecore.errors import UserError

_INTERRUPTED = 130


class Command:
    """A script's name, help text and flags. Its own registry keeps `--help` to those flags."""

    def __init__(self, name: str, summary: str | None) -> None:
        self.name = name
        self.summary = summary
        self.flags = flags.FlagValues()

    def run(self, main: Callable[[], None], arguments: Sequence[str] | None = None) -> None:
        """Calls `main` with the flags parsed from `arguments`, by default the process's own."""
        arguments = sys.argv[1:] if arguments is None else arguments
        if {"-h", "--help"} & set(arguments):
            print(self._help())
            return
        try:
            _, *unexpected = self.flags([self.name, *map(_expand_home, arguments)])
            if unexpected:
                raise flags.Error(f"unexpected argument {unexpected[0]!r}")
        except flags.Error as error:
            sys.exit(f"{self.name}: {error}\n`{self.name} --help` lists the flags.")
        _show_log()
        try:
            main()
        except (UserError, OSError) as error:
            sys.exit(f"{self.name}: {error}")
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)

    def _help(self) -> str:
        lines = [f"usage: {self.name} [--flags]", "", (self.summary or "").strip(), ""]
        for name in self.flags:
            flag = self.flags[name]
            text = flag.help.split(";\n    repeat")[0]
            default = "" if flag.default in (None, []) else f" Default: {flag.default_unparsed}."
            lines += [f"  --{name}", flags.text_wrap(text + default, 96, indent=" " * 6)]
        return "\n".join(lines)


def _expand_home(argument: str) -> str:
    """Shells leave the tilde of `--flag=~/path` as it is."""
    return re.sub(r"(?<==)~(?=[/\\]|$)", lambda _: str(Path.home()), argument, count=1)


def _show_log() -> None:
    handler = logging.StreamHandler(sys.stdout)
    for package in ("drivecore", "rotr_tf", "hrnet_maps", "human_input"):
        logger = logging.getLogger(package)
        logger.handlers = [handler]
        logger.propagate = False
        logger.setLevel(logging.INFO)
    for library in ("tensorflow", "absl"):
        logging.getLogger(library).setLevel(logging.ERROR)
