"""Progress and remarks, on standard error."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from seston.common.devices import is_leader

_LOG_EVERY_SECONDS = 30

_console = Console(
    stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=not is_leader()
)


def say(message: str) -> None:
    _console.print(message)


@contextmanager
def silenced() -> Iterator[None]:
    """Hold back our own remarks, in work that is repeated."""
    was_quiet, _console.quiet = _console.quiet, True
    try:
        yield
    finally:
        _console.quiet = was_quiet


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back a library's advice that is meant for us, and not for users."""
    previous = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous)


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount just done. Logs get a line now and then, no bar."""
    columns = TextColumn(title, markup=False), BarColumn(), TaskProgressColumn()
    has_bar = _console.is_terminal or _console.is_jupyter
    bar = Progress(
        *columns,
        TimeRemainingColumn(),
        console=_console,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not has_bar,
    )
    task = bar.add_task(title, total=total or None)
    logged = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal logged
        bar.advance(task, amount)
        if total and not has_bar and time.monotonic() - logged > _LOG_EVERY_SECONDS:
            logged = time.monotonic()
            state = bar.tasks[0]
            say(f"{title}: {state.percentage:.0f}%, about {state.time_remaining or 0:.0f} s left")

    if has_bar:
        bar.start()
    try:
        yield advance
    finally:
        if has_bar:
            bar.stop()
