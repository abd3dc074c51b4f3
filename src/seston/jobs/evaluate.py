"""Score a model on labelled images that it has not seen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from seston.common.errors import SestonError
from seston.common.files import PathLike
from seston.common.outputs import OutputFolder
from seston.common.progress import progress
from seston.datasets.labelled import Data, LabelledSet, read_labelled
from seston.evaluation.metrics import Scores, in_model_spelling, score_predictions, unknown_note
from seston.inference.labelled import score_labelled
from seston.inference.model import Model, load
from seston.inference.seen import read_seen
from seston.reports.evaluation import FILES, write_evaluation


@dataclass(frozen=True)
class Evaluated:
    path: Path | None
    scores: Scores
    notes: list[str]
    """Which images were scored, and which were left out."""
    unreadable: list[str]


def evaluate(
    data: Data, model: PathLike | Model, output: PathLike | None = None, *, overwrite: bool = False
) -> Evaluated:
    """Score `best_guess` on the test split of `data`, or on all of it if it has none.

    Images that the model was trained or calibrated on are left out, so a model's own training
    folder gives its test split.
    """
    model = load(model)
    folder = None if output is None else OutputFolder(Path(output), "evaluation", overwrite)
    if folder:
        folder.check(FILES)
    labelled = read_labelled(data)
    is_test = (labelled.table["split"] == "test").to_numpy()
    rows = np.flatnonzero(is_test if is_test.any() else ~is_test)
    predictions, unreadable = _predict(model, labelled, rows.tolist())
    unseen, left_out = _unseen(predictions, model, labelled.name)
    truth = in_model_spelling(unseen["label"].tolist(), model.classes)
    scores = score_predictions(truth, unseen["guess"].tolist())
    notes = [
        f"Scored on {'the test split of ' * bool(is_test.any())}{labelled.name}.",
        *left_out,
        *unknown_note(truth, model.classes),
        *labelled.notes,
        *[f"Unreadable, and so not scored: {len(unreadable):,}."] * bool(unreadable),
    ]
    if folder:
        with folder.staging() as staged:
            write_evaluation(staged, model.card, scores, notes)
    return Evaluated(folder.path if folder else None, scores, notes, unreadable)


def _predict(
    model: Model, labelled: LabelledSet, rows: list[int]
) -> tuple[pd.DataFrame, list[str]]:
    labels, paths = labelled.table["label"].tolist(), labelled.table["path"].tolist()
    predictions: list[tuple[str, str, int]] = []
    unreadable = []
    with progress("Classifying", len(rows)) as advance:
        for batch, scored in score_labelled(model, labelled, rows):
            advance(len(batch))
            unreadable += [f"{paths[batch[at]]}: {why}" for at, why in scored.unreadable.items()]
            truth = [labels[row] for row in scored.readable(batch)]
            guesses = [model.classes[index] for index in scored.values.argmax(axis=1)]
            predictions += zip(truth, guesses, scored.hashes.tolist(), strict=True)
    if not predictions:
        raise SestonError(f"No image in {labelled.name} can be read, such as {unreadable[0]}.")
    return pd.DataFrame(predictions, columns=["label", "guess", "hash"], dtype=object), unreadable


def _unseen(predictions: pd.DataFrame, model: Model, name: str) -> tuple[pd.DataFrame, list[str]]:
    seen = read_seen(model.folder)
    parts = pd.Series([seen.get(value, "test") for value in predictions["hash"]])
    notes = []
    if trained := parts.isin(["train", "copy"]).sum():
        notes.append(f"Left out as images that the model trained on, or copies: {trained:,}.")
    calibrated = (parts == "val").sum()
    if (parts == "test").any():
        notes += [f"Left out as the model's validation images: {calibrated:,}."] * bool(calibrated)
        return predictions[parts == "test"], notes
    if not calibrated:
        raise SestonError(f"The model trained on every image in {name}. Give it other images.")
    notes.append("Only the model's validation images are left, so these scores may flatter it.")
    return predictions[parts == "val"], notes
