"""Work out what a run still lacks of each sample that it is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from seston.runs.run import Run, StoredSample
from seston.sources.pictures import UnreadablePicture
from seston.sources.repeats import content_digest, digest_of, name_clash, repeat_note
from seston.sources.sample import Sample

type Stamper = Callable[[Sample], str]
"""A sample's own stamp, a slash, and the settings that its results depend on."""


@dataclass(frozen=True)
class Work:
    sample: Sample
    stamp: str
    done: int
    """How many of its first objects the run already has."""
    begins: bool

    @property
    def left(self) -> int:
        return len(self.sample) - self.done if self.sample.is_countable else 0


def plan_work(run: Run, samples: list[Sample], stamp: Stamper) -> tuple[list[Work], list[str]]:
    """What to record or classify, and a note on each sample that the run has from elsewhere."""
    by_place = {place: stored for stored in run.samples.values() for place in stored.places}
    work, notes = [], []
    for sample in samples:
        same_place = _at_the_same_place(sample, by_place)
        stored = same_place or run.samples.get(sample.name)
        if stored is None or stored.failure:
            work.append(Work(sample, stamp(sample), done=0, begins=True))
        elif same_place:
            if stored.name != sample.name:
                notes.append(repeat_note(sample, stored.name))
                sample.name = stored.name
            if not sample.is_whole:
                sample.include(run.object_names(stored))
            work += _what_is_left(sample, stored, stamp(sample))
        elif not sample.failure and content_digest(sample) != digest_of(_entries(run, stored)):
            raise name_clash(sample, stored.origin)
        elif sample.failure or stored.origin.exists() or sample.source != stored.source:
            notes.append(repeat_note(sample, stored.name))
        else:
            notes.append(f"The sample '{sample.name}' has moved to {sample.origin}.")
            is_current = stamp(sample).partition("/")[2] == stored.stamp.partition("/")[2]
            work.append(Work(sample, stamp(sample), stored.done * is_current, not is_current))
    return work, notes


def _at_the_same_place(
    sample: Sample, by_place: dict[tuple[Path, str], StoredSample]
) -> StoredSample | None:
    """One part of a sample must not take the place of the whole."""
    places = sample.places
    stored = next((by_place[place] for place in places if place in by_place), None)
    if stored and stored.parts and any(p[0].exists() for p in {*stored.places} - {*places}):
        return None
    return stored


def _what_is_left(sample: Sample, stored: StoredSample, stamp: str) -> Iterator[Work]:
    if stamp != stored.stamp or sample.failure or _has_recovered(sample, stored):
        yield Work(sample, stamp, done=0, begins=True)
    elif stored.done < stored.total:
        sample.root, sample.source, sample.parts = stored.root, stored.source, stored.parts
        yield Work(sample, stamp, stored.done, begins=False)


def _has_recovered(sample: Sample, stored: StoredSample) -> bool:
    """Whether a picture that failed can be read now, as when a drive has come back."""
    for item in sample.objects() if stored.unreadable else ():
        if item.name in stored.unreadable:
            try:
                item.read()
            except UnreadablePicture:
                continue
            return True
    return False


def _entries(run: Run, stored: StoredSample) -> Iterator[tuple[str, int]]:
    for piece in run.objects(["object", "picture_hash"], [stored]):
        yield from zip(piece["object"].to_pylist(), piece["picture_hash"].to_pylist(), strict=True)
