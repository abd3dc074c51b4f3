"""Tell one sample that was reached twice from two samples that share a name."""

from collections.abc import Iterable
from itertools import batched
from pathlib import Path

import xxhash

from seston.common.errors import SestonError
from seston.common.parallel import ordered_map
from seston.sources.folders import FolderSample
from seston.sources.pictures import UnreadablePicture, picture_hash
from seston.sources.sample import Object, Sample


def digest_of(objects: Iterable[tuple[str, int]]) -> str:
    """One value for a sample's content: each readable object's name and picture hash, in order."""
    digest = xxhash.xxh3_128()
    for name, value in objects:
        digest.update(f"{name}/{value}/".encode())
    return digest.hexdigest()


def content_digest(sample: Sample) -> str:
    hashed = ordered_map(
        _hash_readable, batched(sample.objects() if sample.is_countable else [], 64)
    )
    return digest_of(entry for batch in hashed for entry in batch)


def name_clash(sample: Sample, other_origin: Path) -> SestonError:
    return SestonError(
        f"{sample.origin} and {other_origin} would both be the sample '{sample.name}', but their "
        "pictures differ. Rename one, or give a folder that holds both."
    )


def repeat_note(sample: Sample, first_name: str) -> str:
    return f"{sample.origin} is the sample '{first_name}' again, and counts once."


def without_repeats(samples: list[Sample]) -> tuple[list[Sample], list[str]]:
    """The distinct samples, and a note on each repeat."""
    by_name: dict[str, Sample] = {}
    by_place: dict[tuple[Path, str], Sample] = {}
    notes = []
    for sample in samples:
        place = sample.places[0]
        first = by_name.get(sample.name)
        if place in by_place and isinstance(sample, FolderSample):
            first = by_place[place]
            first.include(item.name for item in sample.objects())
        elif first is None:
            by_name[sample.name] = by_place[place] = sample
            continue
        elif first.failure or sample.failure:  # A backup stands in for a damaged copy.
            first, sample = sorted([first, sample], key=lambda copy: bool(copy.failure))
            by_name[first.name] = first
        elif content_digest(first) != content_digest(sample):
            raise name_clash(sample, first.origin)
        notes.append(repeat_note(sample, first.name))
    return list(by_name.values()), notes


def _hash_readable(objects: Iterable[Object]) -> list[tuple[str, int]]:
    hashes = []
    for item in objects:
        try:
            hashes.append((item.name, picture_hash(item.read())))
        except UnreadablePicture:
            continue
    return hashes
