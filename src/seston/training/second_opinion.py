"""Keep a student's teacher in its folder, for the pictures that the student is unsure of."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from seston.common.progress import say
from seston.inference.card import PROBES, TEACHER, ModelCard, SecondOpinion
from seston.inference.engine import Floats
from seston.inference.model import Model, both_opinions

_MOST_GFLOPS = 0.5
"""A larger teacher would take most of the time, even on a few pictures."""

_CHANGED_ANSWERS = 0.002
"""The share of answers that may differ from those of asking the teacher about every picture."""


def quick_teacher(teachers: Sequence[Model]) -> Model | None:
    """The first that is quick enough, and is no student with a teacher of its own."""
    for teacher in teachers:
        gflops = teacher.card.training.get("gflops", math.inf)
        if gflops <= _MOST_GFLOPS and not teacher.card.second_opinion:
            return teacher
    return None


def keep_teacher(
    teacher: Model, folder: Path, own: Floats, theirs: Floats
) -> tuple[SecondOpinion, Floats]:
    """Choose when to ask, from both models' probabilities on validation pictures.

    Return those probabilities too, as they then come out.
    """
    both, sureness = both_opinions(own, theirs), own.max(axis=1)
    changed = np.sort(sureness[both.argmax(axis=1) != own.argmax(axis=1)])
    needed = changed[: len(changed) - int(_CHANGED_ANSWERS * len(own))]
    below = math.ceil(1e4 * needed.max(initial=0.5)) / 1e4
    is_asked = sureness < below
    say(f"The teacher is kept, for the {is_asked.mean():.0%} of images with close calls.")
    kept = _copy_for_inference(teacher, folder / TEACHER)
    opinion = SecondOpinion(identity=kept.identity, asked_below=below)
    return opinion, np.where(is_asked[:, None], both, own)


def _copy_for_inference(teacher: Model, folder: Path) -> ModelCard:
    folder.mkdir()
    card = teacher.card.model_copy(update={"trust": None})
    for name in (PROBES, *(graph.file for graph in card.graphs)):
        if (teacher.folder / name).exists():
            shutil.copyfile(teacher.folder / name, folder / name)
    card.write(folder)
    return card
