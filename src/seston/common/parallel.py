"""Work spread over threads, in order and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, islice


@cache
def usable_cores() -> int:
    """The cores that this process may use, within its affinity and any container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 8
) -> Iterator[Result]:
    """Like `map` on a thread per core, which reads just `ahead` items for each."""
    stream = iter(items)
    if len(first := list(islice(stream, 2))) < 2:
        yield from map(work, first)
        return
    pool = ThreadPoolExecutor(usable_cores())
    try:
        yield from pool.map(work, chain(first, stream), buffersize=ahead * usable_cores())
    finally:
        pool.shutdown(cancel_futures=True)
