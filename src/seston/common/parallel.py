"""Work spread over threads, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def usable_cores() -> int:
    """The cores that this process may use, within its affinity and any container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 8
) -> Iterator[Result]:
    """Like `map` on a thread per core. Unlike `Executor.map`, it reads just `ahead` each."""
    stream = iter(items)
    if len(first := list(islice(stream, 2))) < 2:
        yield from map(work, first)
        return
    pool = ThreadPoolExecutor(usable_cores())
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first, stream):
            pending.append(pool.submit(work, item))
            if len(pending) >= ahead * usable_cores():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
