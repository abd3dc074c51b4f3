"""What is wrong with a labelled set. Nothing is changed; each finding names a row to look at."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from seston.common.progress import say
from seston.datasets.copies import Indices
from seston.datasets.survey import Survey
from seston.evaluation.boxes import Trial
from seston.evaluation.light_head import held_out_odds
from seston.inference.engine import Floats

TINY_CLASS = 20

_MOST_DISPUTED_SHARE = 0.05
_LEAST_ODDS_AGAINST = 2
_SURE_BOX, _FAINTEST_BOX = 0.6, 0.05
_MOST_UNSEEN_SHARE = 0.5


class Finding(NamedTuple):
    finding: str
    row: int
    detail: str


def picture_findings(table: pd.DataFrame, survey: Survey, has_labels: bool) -> Iterator[Finding]:
    yield from (Finding("unreadable", row, reason) for row, reason in survey.unreadable.items())
    for row in np.flatnonzero(survey.blurred(table["label"].tolist())).tolist():
        yield Finding("blurred", row, f"sharpness {survey.sharpness[row]:.1f}")
    copied = table[np.bincount(survey.copies)[survey.copies] > 1]
    for _, same in copied.groupby(survey.copies[copied.index], sort=False):
        kinds = ["exact copies" if len(set(survey.hashes[same.index])) == 1 else "near copies"]
        kinds += ["conflicting labels"] * (has_labels and same["label"].nunique() > 1)
        kinds += ["leaks between splits"] * (same["split"].nunique() > 1)
        for kind, row in ((kind, row) for kind in kinds for row in same.index):
            other = same.drop(row).iloc[0]
            yield Finding(kind, row, f"like {other['path']}" + f" ({other['label']})" * has_labels)
    grouped = table[table["sample"] != ""].groupby("sample")["split"]
    for row in grouped.head(1).index[grouped.transform("nunique")[grouped.head(1).index] > 1]:
        yield Finding("leaks between splits", row, f"{table['sample'][row]} is in several splits")


def label_findings(labels: pd.Series, features: Floats, units: Indices) -> Iterator[Finding]:
    """Tiny classes, then the labels that a cross-validated classifier disputes, surest first."""
    numbers, names = pd.factorize(labels)
    sizes = np.bincount(numbers)
    for row in np.flatnonzero(sizes[numbers] < TINY_CLASS).tolist():
        yield Finding("tiny classes", row, f"{labels[row]} has only {sizes[numbers[row]]}")
    odds = held_out_odds(features, numbers, units)
    against = odds.max(axis=1) / (odds[np.arange(len(odds)), numbers] + 1e-9)
    against[sizes[numbers] < 3] = 0  # Nothing could have been learnt of these.
    for row in np.argsort(-against)[: int(np.ceil(_MOST_DISPUTED_SHARE * len(labels)))]:
        if against[row] > _LEAST_ODDS_AGAINST:
            guess = odds[row].argmax()
            yield Finding(
                "disputed labels",
                row,
                f"{labels[row]} looks like {names[guess]} ({odds[row, guess]:.0%})",
            )


def box_findings(trial: Trial, rows: list[int]) -> Iterator[Finding]:
    """Where a detector that never saw the image is sure of an undrawn box, or the reverse."""
    faint = (image.above(_FAINTEST_BOX) for image in trial.images)
    unseen = [len(image.truth) - np.count_nonzero(image.matches(0.3) >= 0) for image in faint]
    if sum(unseen) > _MOST_UNSEEN_SHARE * sum(len(image.truth) for image in trial.images):
        say(f"The boxes of {len(rows):,} images were not checked: the detector needs more minutes.")
        return
    for row, image, wrong in zip(rows, trial.images, unseen, strict=True):
        undrawn = np.count_nonzero(image.above(_SURE_BOX).matches(0.3) < 0)
        if undrawn or wrong:
            yield Finding("disputed boxes", row, f"{undrawn} may be missing, and {wrong} wrong")
