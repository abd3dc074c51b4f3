"""Score a model on labelled images that it has not seen."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from seston.common.errors import SestonError, some
from seston.common.files import PathLike
from seston.common.outputs import OutputFolder
from seston.common.tables import read_own_table
from seston.datasets.boxes import read_boxed
from seston.datasets.labelled import Data, read_labelled
from seston.datasets.reviewed import is_reviewed
from seston.datasets.splits import group_names
from seston.detection.detector import Detector
from seston.evaluation.boxes import BoxScores
from seston.evaluation.metrics import Scores, score_predictions
from seston.evaluation.predictions import Predictions, predict
from seston.inference.card import SPLIT, ModelCard
from seston.inference.model import Model
from seston.inference.seen import read_seen
from seston.inference.shipped import model_folder
from seston.jobs.boxes import evaluate_detector
from seston.jobs.held_out import unseen_rows
from seston.jobs.load import load_classifier
from seston.reports.evaluation import FILES, write_evaluation
from seston.runs.typed_table import Typed
from seston.sources.pictures import hash_text


@dataclass(frozen=True)
class Evaluated:
    path: Path | None
    scores: Scores | BoxScores
    predictions: pd.DataFrame | None
    notes: list[str]
    """Which images were scored, and which were left out."""
    unreadable: list[str]


def evaluate(
    data: Data,
    model: PathLike | Model | Detector,
    output: PathLike | None = None,
    *,
    samples: Typed | None = None,
    group_by: str | None = None,
    careful: bool = False,
    device: str = "auto",
    overwrite: bool = False,
) -> Evaluated:
    """Score `best_guess` on the test split of `data`, or on all of it if it has none.

    Images that the model was trained or calibrated on are left out, so a model's own training
    folder gives its test split. Intervals resample the samples, or the groups of `group_by`.
    """
    folder = None if output is None else OutputFolder(Path(output), "evaluation", overwrite)
    if folder:
        folder.check(FILES)
    place = model.folder if isinstance(model, Model | Detector) else model_folder(model)
    if ModelCard.read(place, task=None).task == "detect":
        if not (boxed := read_boxed(data)):
            raise SestonError(f"{place} is a detector, and is scored on data with boxes.")
        box_scores, notes = evaluate_detector(boxed, place, folder)
        return Evaluated(folder.path if folder else None, box_scores, None, notes, [])
    model = load_classifier(model if isinstance(model, Model) else place, device)
    model = model.careful() if careful else model
    labelled = read_labelled(data, samples).without_unclassified()
    is_test = (labelled.table["split"] == "test").to_numpy()
    rows = np.flatnonzero((is_test | ~is_test.any()) & is_reviewed(labelled.table)).tolist()
    if not rows:
        raise SestonError(f"No label in {labelled.name} was reviewed, so none can be a test.")
    seen, groups = read_seen(model.folder), group_names(labelled.table, group_by)
    predictions, unreadable = predict(model, labelled, rows, groups, known=seen)
    parts = np.array([seen.get(value, "test") for value in predictions.hashes])
    keep, left_out = unseen_rows(parts, labelled.name)
    predictions = predictions.only(keep)
    notes = [f"Scored on {'the test split of ' * bool(is_test.any())}{labelled.name}.", *left_out]
    if seen.keys() & set(predictions.hashes) and "split_statement" in model.card.training:
        notes.append(f"The model's own split: {model.card.training['split_statement']}")
        predictions = predictions if any(groups) else _with_the_models_groups(predictions, model)
    notes += labelled.notes + caveats(predictions, unreadable)
    scores = score_predictions(predictions)
    if folder:
        with folder.staging() as staged:
            write_evaluation(staged, model, predictions, scores, notes)
    return Evaluated(folder.path if folder else None, scores, predictions.table, notes, unreadable)


def caveats(predictions: Predictions, unreadable: list[str]) -> list[str]:
    notes, table = [], predictions.table
    if 0 < len(believed := table[table["reason"] == ""]) < len(table):
        notes.append(
            f"The model would leave {1 - len(believed) / len(table):.1%} unclassified, and is "
            f"right about {np.mean(believed['label'] == believed['best_guess']):.1%} of the rest."
        )
    if unknown := sorted(set(predictions.table["label"]) - set(predictions.classes)):
        names = some(unknown, len(unknown))
        notes.append(f"The model does not know these classes, so they count as errors: {names}.")
    if unreadable:
        notes.append(f"Unreadable, and so left out: {len(unreadable):,}.")
    return notes


def _with_the_models_groups(predictions: Predictions, model: Model) -> Predictions:
    if not (model.folder / SPLIT).exists():
        return predictions
    split = read_own_table(model.folder / SPLIT)
    by_hash = dict(zip(split["picture_hash"], split["group"], strict=True))
    groups = [by_hash.get(hash_text(value), "") for value in predictions.hashes]
    return replace(predictions, table=predictions.table.assign(group=groups))
