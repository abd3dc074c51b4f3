"""Score stretches of samples on Dask workers. Only this process writes, so nothing is doubled."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from uuid import uuid4

from seston.common.errors import SestonError, require_extra
from seston.common.parallel import usable_cores
from seston.common.progress import say
from seston.inference.engine import PICTURES_PER_TASK
from seston.jobs.scorer import Scorer, Spread, Stretch
from seston.runs.writer import Batch
from seston.sources.sample import Damaged

if TYPE_CHECKING:
    from distributed import Client, Future

_OBJECTS_PER_TASK = 32 * PICTURES_PER_TASK
_MOST_TASKS_PER_SAMPLE = 256
"""Each task lists its sample afresh, so a huge sample gets larger tasks."""
_TASKS_AHEAD_PER_THREAD = 4
_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(address: str) -> Iterator[Spread]:
    """`address` is a scheduler's, or `local` for a worker process on each core."""
    require_extra("cluster")
    from distributed import Client, KilledWorker, LocalCluster

    with ExitStack() as stack:
        try:
            place: str | LocalCluster = address
            if address.lower() == "local":
                local = LocalCluster(
                    n_workers=usable_cores(), threads_per_worker=1, dashboard_address=None
                )
                place = stack.enter_context(local)
            client = Client(place, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SestonError(
                f"No Dask scheduler answers at '{address}'. Give its address, such as "
                "tcp://HOST:8786, or 'local'."
            ) from error
        stack.enter_context(client)
        workers = len(client.nthreads())
        say(f"Using {workers:,} Dask worker(s)." if workers else "Waiting for Dask workers.")
        try:
            yield partial(_spread, client)
        except KilledWorker as error:
            raise SestonError(
                f"Workers keep dying on {error.task}, perhaps for lack of memory. What was "
                "finished is saved."
            ) from error


def _spread(client: Client, scorer: Scorer, stretches: Iterable[Stretch]) -> Iterator[Batch]:
    """In order. Dask redoes what a lost worker held."""
    pending: deque[tuple[Stretch, Future[list[Batch]]]] = deque()

    def oldest() -> Iterator[Batch]:
        stretch, future = pending.popleft()
        return (replace(batch, sample=stretch.sample) for batch in _result(future))

    for stretch in (part for whole in stretches for part in _parts(whole)):
        # As bytes, since the scheduler would otherwise load the model too.
        work = pickle.dumps((scorer.for_sample(stretch.sample), stretch))
        key = "classify", stretch.sample.name, uuid4().hex
        pending.append((stretch, client.submit(_score, work, key=key)))
        while len(pending) > _TASKS_AHEAD_PER_THREAD * max(1, sum(client.nthreads().values())):
            yield from oldest()
    while pending:
        yield from oldest()


def _result(future: Future[list[Batch]]) -> list[Batch]:
    from distributed.client import FutureCancelledError

    try:
        return future.result()
    except FutureCancelledError as error:
        raise SestonError(
            "The Dask scheduler is gone. What was finished is saved: repeat the command."
        ) from error


def _parts(stretch: Stretch) -> Iterator[Stretch]:
    size = _OBJECTS_PER_TASK * (1 + stretch.stop // (_OBJECTS_PER_TASK * _MOST_TASKS_PER_SAMPLE))
    for start in range(stretch.start, stretch.stop, size):
        yield Stretch(stretch.sample, start, min(start + size, stretch.stop))


def _score(work: bytes) -> list[Batch]:
    """On a worker. What goes back holds no pictures and no open files."""
    scorer, stretch = pickle.loads(work)
    name = Damaged(stretch.sample.name, stretch.sample.root, "")
    return [
        replace(batch, sample=name, objects=[item.without_pictures() for item in batch.objects])
        for batch in map(scorer.score, scorer.tasks([stretch]))
    ]
