"""Follow folders that an instrument is filling."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from seston.common.errors import SestonError, explained
from seston.common.progress import say, silenced
from seston.sources import samples_in, search
from seston.sources.sample import Folder, Sample

_POLL_SECONDS = 1
_STUCK_SECONDS = 1800


@dataclass
class _Sighting:
    stamp: str
    since: float
    is_handled: bool = False


class Watcher:
    """Says which samples have become complete since it last looked."""

    def __init__(self, paths: list[Path]) -> None:
        for path in paths:
            if not path.is_dir():
                raise SestonError(f"{path} is not a folder, so it cannot be watched.")
        self._paths = paths
        self._seen: dict[tuple[Path, str], _Sighting] = {}
        self._finished: dict[Path, set[str]] = {}
        """Files that need no second look, by folder. An archive's bins are too many to reread."""

    def look(self, now: float) -> list[Sample]:
        with silenced():
            folders = [self._unfinished(f) for _, found in search(self._paths) for f in found]
        ready = []
        for sample in samples_in(folders):
            place, stamp = (sample.origin, sample.name), sample.stamp() + sample.failure
            if place not in self._seen or self._seen[place].stamp != stamp:
                self._seen[place] = _Sighting(stamp, now)
            if (seen := self._seen[place]).is_handled:
                continue
            if now - seen.since >= sample.settling_seconds:
                seen.is_handled = True
                ready.append(sample)
                self._finished.setdefault(sample.origin.parent, set()).update(sample.own_files)
            elif now - seen.since >= _STUCK_SECONDS:
                seen.is_handled = True
                reasons = " ".join(sample.remarks) or "Its files do not agree."
                say(f"{sample.name} has stayed incomplete, and is not counted. {reasons}")
        return ready

    def forget(self, samples: list[Sample]) -> None:
        """So that they are tried again."""
        for sample in samples:
            self._seen.pop((sample.origin, sample.name), None)
            self._finished.get(sample.origin.parent, set()).difference_update(sample.own_files)

    def _unfinished(self, folder: Folder) -> Folder:
        finished = self._finished.get(folder.path, ())
        return replace(folder, files=[file for file in folder.files if file not in finished])


def follow(
    watcher: Watcher, add: Callable[[list[Sample]], None], refresh: Callable[[], None]
) -> None:
    """Until interrupted. A trouble is reported once, and its samples are tried again."""
    troubles: set[str] = set()

    def succeeds(work: Callable[[], object]) -> bool:
        try:
            work()
        except (SestonError, OSError) as error:
            if (message := explained(error)) not in troubles:
                troubles.add(message)
                say(f"Trouble, but still watching: {message}")
            return False
        return True

    is_stale = True
    while True:
        started, ready = time.monotonic(), list[Sample]()
        succeeds(lambda: ready.extend(watcher.look(started)))  # noqa: B023 (called at once)
        pause = max(_POLL_SECONDS, time.monotonic() - started)
        failed = []
        if ready and not succeeds(partial(add, ready)):
            failed = [sample for sample in ready if not succeeds(partial(add, [sample]))]
            watcher.forget(failed)
        if is_stale or len(ready) > len(failed):
            is_stale = not succeeds(refresh)
        time.sleep(pause)
