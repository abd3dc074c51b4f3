"""Score each sample for how unlike the training pictures it is, and say what that looks like."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from seston.common.errors import some
from seston.runs.run import StoredSample

OTHER_INSTRUMENT = "another instrument"
DIRTY = "a dirty flow cell, or changed light, focus or magnification"
NEW_ORGANISM = "a new organism"

_MOST_FOREIGN_OPTICS, _MOST_ODD_OPTICS = 0.7, 0.1
_MOST_OPTICS_DRIFT = 0.35
_MOST_UNFAMILIAR = 0.1
_SURE_BY_DEVIATIONS = 2
_OPTICS_DEVIATION = 0.25


class Drift(NamedTuple):
    score: float
    """The objects' mean novelty, by features or by optics, whichever is higher."""
    looks_like: str


def drift_of(sample: StoredSample) -> Drift:
    if not (objects := sample.scored):
        return Drift(float("nan"), "")
    sums = sample.strangeness
    by_features, by_optics = sums.means(objects)
    # A small sample can look odd by chance.
    chance = _SURE_BY_DEVIATIONS / objects**0.5

    def exceeds(count: int, share: float) -> bool:
        return count / objects > share + chance * (share * (1 - share)) ** 0.5

    has_odd_optics = exceeds(sums.odd_optics, _MOST_ODD_OPTICS)
    signs = {
        OTHER_INSTRUMENT: has_odd_optics and sums.foreign_optics > _MOST_FOREIGN_OPTICS * objects,
        DIRTY: has_odd_optics or by_optics > _MOST_OPTICS_DRIFT + chance * _OPTICS_DEVIATION,
        NEW_ORGANISM: exceeds(sums.unfamiliar, _MOST_UNFAMILIAR),
    }
    looks_like = next((cause for cause, applies in signs.items() if applies), "")
    return Drift(round(max(by_features, by_optics, 0), 2), looks_like)


def drift_notes(samples: Iterable[StoredSample]) -> list[str]:
    names = defaultdict(list)
    for sample in samples:
        names[drift_of(sample).looks_like].append(sample.name)
    return [
        f"These samples look like {cause}: {some(own, 3)}." for cause, own in names.items() if cause
    ]
