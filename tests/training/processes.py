"""Starts training in processes of its own, alone or as workers on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATIENCE_S = 600


@contextlib.contextmanager
def started(command, **environment):
    process = subprocess.Popen(
        list(map(str, command)),
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def two_workers(command, second=()):
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]}
    settings = [{"cluster": cluster, "task": {"type": "worker", "index": i}} for i in range(2)]
    with contextlib.ExitStack() as stack:
        pairs = zip((command, [*command, *second]), map(json.dumps, settings), strict=True)
        yield [stack.enter_context(started(own, TF_CONFIG=text)) for own, text in pairs]


def ended(process):
    """Returns the exit status and what was written to stderr."""
    message = process.communicate(timeout=PATIENCE_S)[1]
    return process.returncode, message


def saved_step(workdir):
    path = workdir / "progress.json"
    return json.loads(path.read_text())["step"] if path.exists() else -1


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)
