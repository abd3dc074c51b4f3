"""Tell one sample that was reached twice from two samples that share a name."""

from collections.abc import Iterable
from pathlib import Path

import xxhash

from seston.common.errors import SestonError
from seston.common.parallel import batched, ordered_map
from seston.sources.pictures import UnreadablePicture, picture_hash
from seston.sources.sample import Object, Sample


def digest_of(objects: Iterable[tuple[str, int]]) -> str:
    """One value for a sample's content: each readable object's name and picture hash, in order."""
    digest = xxhash.xxh3_128()
    for name, value in objects:
        digest.update(f"{name}/{value}/".encode())
    return digest.hexdigest()


def content_digest(sample: Sample) -> str:
    hashed = ordered_map(_hash_readable, batched(sample.objects(), 64))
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
    by_origin: dict[Path, Sample] = {}
    notes = []
    for sample in samples:
        place = sample.origin.resolve()
        if (first := by_origin.get(place)) is not None:
            first.include(item.name for item in sample.objects())
        elif (first := by_name.get(sample.name)) is None:
            by_name[sample.name] = by_origin[place] = sample
            continue
        elif content_digest(first) != content_digest(sample):
            raise name_clash(sample, first.origin)
        notes.append(repeat_note(sample, first.name))
    return list(by_name.values()), notes


def _hash_readable(objects: list[Object]) -> list[tuple[str, int]]:
    hashes = []
    for item in objects:
        try:
            hashes.append((item.name, picture_hash(item.read())))
        except UnreadablePicture:
            continue
    return hashes
