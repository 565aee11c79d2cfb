"""Reads the manual's examples, and runs commands in this process."""

import importlib
import logging
import re
import shlex
import sys
from pathlib import Path
from unittest import mock

from drive_cli import dispatch

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}
PROGRAMS = {"rotr": dispatch.rotr, "hrnet": dispatch.hrnet, "human-input": dispatch.human_input}


def blocks(page, language):
    text = PAGES[page].read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(page):
    """Returns the words of each line that calls one of our programs."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    words = (shlex.split(line, comments=True) for line in lines)
    return [command for command in words if command and command[0] in PROGRAMS]


def run_examples(page):
    """Runs a page's Python, and returns the names that it leaves."""
    names = {}
    for example in blocks(page, "python"):
        exec(example, names)
    return names


def fresh_script(program, verb):
    """A script's flags hold their values, so each run needs the module afresh."""
    name = f"drive_commands.{program}_{verb}".replace("-", "_")
    sys.modules.pop(name, None)
    return importlib.import_module(name)


def run_command(program, verb, *flags):
    """Runs a command as users do, but without TensorFlow's start-up each time."""
    fresh_script(program, verb)
    try:
        with mock.patch.object(sys, "argv", [program, verb, *map(str, flags)]):
            PROGRAMS[program]()
    finally:
        for package in ("drivecore", "rotr_tf", "hrnet_maps", "human_input"):
            logger = logging.getLogger(package)
            logger.handlers, logger.propagate = [], True
