"""Work out what a run still lacks of each sample that it is given."""

from collections.abc import Iterator
from dataclasses import dataclass

from seston.runs.run import Run, StoredSample
from seston.sources.pictures import UnreadablePicture
from seston.sources.repeats import content_digest, digest_of, name_clash, repeat_note
from seston.sources.sample import Sample


@dataclass(frozen=True)
class Work:
    sample: Sample
    stamp: str
    done: int
    """How many of its first objects the run already has."""
    begins: bool


def plan_work(run: Run, samples: list[Sample]) -> tuple[list[Work], list[str]]:
    """What to record or classify, and a note on each sample that the run has from elsewhere."""
    by_origin = {stored.origin.resolve(): stored for stored in run.samples.values()}
    work, notes = [], []
    for sample in samples:
        same_place = by_origin.get(sample.origin.resolve())
        stored = same_place or run.samples.get(sample.name)
        if stored is None:
            work.append(Work(sample, sample.stamp(), done=0, begins=True))
        elif same_place:
            if stored.name != sample.name:
                notes.append(repeat_note(sample, stored.name))
                sample.name = stored.name
            if not sample.is_whole:
                sample.include(run.object_names(stored))
            work += _what_is_left(sample, stored)
        elif content_digest(sample) != digest_of(_entries(run, stored)):
            raise name_clash(sample, stored.origin)
        elif stored.origin.exists() or sample.source != stored.source:
            notes.append(repeat_note(sample, stored.name))
        else:
            notes.append(f"The sample '{sample.name}' has moved to {sample.origin}.")
            work.append(Work(sample, sample.stamp(), done=len(sample), begins=False))
    return work, notes


def _what_is_left(sample: Sample, stored: StoredSample) -> Iterator[Work]:
    stamp = sample.stamp()
    if stamp != stored.stamp or _has_recovered(sample, stored):
        yield Work(sample, stamp, done=0, begins=True)
    elif stored.done < stored.total:
        sample.root, sample.source = stored.root, stored.source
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
