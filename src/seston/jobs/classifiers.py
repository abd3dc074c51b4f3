"""`train`, for labelled images."""

from typing import TYPE_CHECKING

import numpy as np

from seston.common.devices import is_leader
from seston.common.errors import SestonError
from seston.common.outputs import OutputFolder
from seston.common.progress import say
from seston.datasets.labelled_set import LabelledSet
from seston.datasets.splits import (
    make_fold,
    make_split,
    only_reviewed_held_out,
    without_known,
)
from seston.evaluation.metrics import Scores, score_predictions
from seston.evaluation.predictions import predict
from seston.inference.model import Model
from seston.inference.seen import UNLABELLED, joined, read_seen, write_seen
from seston.jobs.evaluate import caveats
from seston.jobs.held_out import rows_to_score, tested_before, write_split
from seston.reports.evaluation import write_evaluation
from seston.training.examples import load_examples, preprocessing_for

if TYPE_CHECKING:
    from seston.training.pipeline import Request


def train_classifier(
    request: Request,
    labelled: LabelledSet,
    groups: list[str],
    folder: OutputFolder,
    fold: tuple[int, int] | None,
    score_all: bool,
) -> tuple[Scores | None, list[str], list[str]]:
    """Return the scores, notes on them, and what could not be read."""
    from seston.training.pipeline import Training

    training = Training(request, labelled, folder.path, folder.overwrite)
    for note in training.notes:
        say(note)
    inherited = joined(item for model in request.ancestors for item in read_seen(model).items())
    settings, beside = training.recipe.settings, training.checkpoint.path.parent
    preprocessing = preprocessing_for(labelled, settings.input_size, settings.fit)
    beside.mkdir(parents=True, exist_ok=True)
    with load_examples(labelled, preprocessing, beside) as examples:
        own_groups = [groups[row] for row in examples.rows]
        pictures = examples.table, examples.hashes, examples.copies, own_groups
        split = (
            make_fold(*pictures, fold)
            if fold
            else make_split(*pictures, tested_before(folder.path))
        )
        split = only_reviewed_held_out(split, examples.table)
        split = without_known(split, examples.hashes, examples.copies, inherited)
        check_classes(labelled.name, set(examples.table["label"][split.rows("train")]))
        training.learn(examples, split)
        if not is_leader():
            return None, [], []
        with folder.staging() as staged:
            training.write(staged).write(staged)
            write_split(staged, examples.table, examples.hashes, split, own_groups)
            inherited = dict.fromkeys(training.unlabelled_hashes, UNLABELLED) | inherited
            write_seen(staged, zip(examples.hashes.tolist(), split.parts, strict=True), inherited)
            rows, notes = rows_to_score(split, None if score_all else training.time_to_score)
            model = Model(staged)
            predictions, lost = predict(
                model, labelled, np.take(examples.rows, rows).tolist(), groups
            )
            unreadable = examples.unreadable + lost
            notes = labelled.notes + notes + caveats(predictions, unreadable)
            scores = score_predictions(predictions)
            write_evaluation(staged, model, predictions, scores, training.notes + notes)
    training.checkpoint.remove()
    return scores, notes, unreadable


def check_classes(name: str, classes: set[str]) -> None:
    if len(classes) < 2:
        found = f"only the class '{classes.pop()}'" if classes else "nothing"
        raise SestonError(
            f"{name} has {found} to train on. A classifier needs two classes or more."
        )
