"""Work spread over processes, from a command, a script or a notebook alike."""

import contextlib
import functools
import logging
import logging.handlers
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import loky

from drivecore.errors import UserError


def process_map[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int | None = None,
    limit: int = sys.maxsize,
) -> Iterator[Result]:
    """Yields `function(item)` in order. The workers' log lines come out in this process.

    Workers are fresh interpreters: forking is unsafe once TensorFlow has started its threads. They
    do not run the caller's script again, and they end with the caller even if it is killed.

    Args:
        function: Must be picklable, like its items and results.
        items: The jobs.
        workers: How many processes; by default one for each core that this one may use.
        limit: No more than this, whatever `workers` says.
    """
    if workers is not None and workers < 1:
        raise UserError(f"workers must be at least 1, not {workers}")
    count = min(len(items), limit, workers or loky.cpu_count())
    # A daemon, such as a worker of `multiprocessing.Pool`, may not have children.
    if count < 2 or multiprocessing.current_process().daemon:
        return map(function, items)
    return _in_workers(function, items, count)


def _in_workers[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Iterator[Result]:
    lifeline, held_end = multiprocessing.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(count, initializer=_start_worker, initargs=(lifeline,))
    try:
        for result, records in pool.map(functools.partial(_with_log, function), items):
            for record in records:
                if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                    logger.handle(record)
            yield result
    except loky.BrokenProcessPool as error:
        raise UserError(
            "a worker process died, perhaps for lack of memory; the same command continues, "
            "and --workers sets how many there are"
        ) from error
    except BaseException:
        held_end.close()  # The jobs under way are not waited for.
        raise
    finally:
        pool.shutdown()
        held_end.close()
        lifeline.close()


def _start_worker(lifeline: Any) -> None:
    def end_with_the_caller() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller to handle.
    threading.Thread(target=end_with_the_caller, daemon=True).start()


def _with_log[Item, Result](
    function: Callable[[Item], Result], item: Item
) -> tuple[Result, list[logging.LogRecord]]:
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    logging.basicConfig(
        format="%(message)s",
        level=logging.INFO,
        handlers=[logging.handlers.QueueHandler(records)],
        force=True,
    )
    result = function(item)
    return result, [records.get() for _ in range(records.qsize())]
