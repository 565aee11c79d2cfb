"""Timing and memory measurements that the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil


def best_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """Returns the shortest of several runs, after one to warm up."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def run_command(command: str, *arguments: str) -> tuple[float, float]:
    """Runs a command, by name or path, and returns its seconds and its peak resident megabytes."""
    start, peak = time.perf_counter(), 0
    program = Path(sys.executable).parent / command
    process = psutil.Popen([program, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"{command} {' '.join(arguments)} failed")
    return time.perf_counter() - start, peak / 1e6
