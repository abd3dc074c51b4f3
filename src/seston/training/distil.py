"""Learn from a teacher's probabilities as well as from the labels."""

import time
from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional

from seston.common.errors import SestonError, some
from seston.common.progress import progress, quietly, say
from seston.datasets.copies import Indices
from seston.datasets.labelled_set import LabelledSet
from seston.inference.engine import Floats
from seston.inference.labelled import score_labelled
from seston.inference.model import Model

TEMPERATURE = 2.0
TEACHER_WEIGHT = 0.5


def teacher_columns(teacher: Model, classes: list[str]) -> Indices:
    columns = teacher.card.columns(classes)
    if unknown := [name for name, column in zip(classes, columns, strict=True) if column < 0]:
        raise SestonError(
            f"The teacher {teacher.folder} does not know {some(unknown)}. "
            "Give a teacher that was trained on these classes."
        )
    return columns


def ask_teachers(
    teachers: Sequence[Model],
    labelled: LabelledSet,
    rows: Indices,
    classes: list[str],
    seconds: float,
) -> Floats:
    """The mean of those who reached each image in their share of the time, or NaN."""
    answers = [
        _ask(teacher, labelled, rows, classes, seconds / len(teachers)) for teacher in teachers
    ]
    with quietly():
        return np.nanmean(answers, axis=0)


def _ask(
    teacher: Model, labelled: LabelledSet, rows: Indices, classes: list[str], seconds: float
) -> Floats:
    """Its probabilities for `rows` of `labelled`, or for a random part if time runs out."""
    columns = teacher_columns(teacher, classes)
    answers = np.full((len(labelled), len(classes)), np.nan, np.float32)
    deadline = time.monotonic() + seconds
    order = np.random.default_rng(0).permutation(rows).tolist()
    with progress("Asking the teacher", len(rows)) as advance:
        for batch, scored in score_labelled(teacher, labelled, order):
            answers[scored.readable(batch)] = scored.probabilities[:, columns]
            advance(len(batch))
            if time.monotonic() > deadline:
                break
    asked = np.count_nonzero(~np.isnan(answers[:, 0]))
    say(f"The teacher {teacher.name} scored {asked:,} of {len(rows):,} images.")
    return answers[rows]


def blend_with_teacher(label_losses: Tensor, scores: Tensor, teacher: Tensor) -> Tensor:
    """Hinton's loss for each image that the teacher scored. The rest keep their label's."""
    targets = (teacher.nan_to_num(1).clamp(min=1e-12).log() / TEMPERATURE).softmax(dim=1)
    student = (scores / TEMPERATURE).log_softmax(dim=1)
    gaps = TEMPERATURE**2 * functional.kl_div(student, targets, reduction="none").sum(dim=1)
    return label_losses.lerp(gaps, TEACHER_WEIGHT * teacher[:, 0].isfinite().to(gaps.dtype))
