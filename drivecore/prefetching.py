"""Lets the stages of a stream run side by side."""

import collections
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def prefetched[Item](items: Iterable[Item], depth: int = 3) -> Iterator[Item]:
    """Yields the same items, of which a thread makes up to `depth` before they are asked for."""
    boxed = ([item] for item in items)

    def take() -> list[Item]:
        return next(boxed, [])

    with ThreadPoolExecutor(1) as thread:
        pending = collections.deque(thread.submit(take) for _ in range(depth))
        try:
            while box := pending.popleft().result():
                pending.append(thread.submit(take))
                yield box[0]
        finally:
            thread.shutdown(cancel_futures=True)
