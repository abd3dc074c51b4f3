"""`train` and `evaluate`, for data with boxes."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from seston.common.devices import is_leader
from seston.common.errors import SestonError, require_extra, some
from seston.common.outputs import OutputFolder
from seston.common.progress import say
from seston.datasets.boxes.boxed import BoxedSet
from seston.datasets.splits import make_fold, make_split, random_part
from seston.detection.detector import Detector
from seston.evaluation.boxes import BoxScores, Trial, best_threshold, run_trial, score_boxes
from seston.inference.seen import read_seen, write_seen
from seston.jobs.held_out import rows_to_score, tested_before, unseen_rows, write_split
from seston.reports.detector import write_box_scores

if TYPE_CHECKING:
    from seston.training.pipeline import Request


def train_detector(
    request: Request,
    boxed: BoxedSet,
    groups: list[str],
    folder: OutputFolder,
    fold: tuple[int, int] | None,
    score_all: bool,
) -> tuple[BoxScores | None, list[str]]:
    from seston.training.detector.pipeline import DetectorTraining
    from seston.training.detector.scenes import load_scenes

    for note in boxed.notes:
        say(note)
    training = DetectorTraining(request, boxed, folder.path, folder.overwrite)
    (beside := training.checkpoint.path.parent).mkdir(parents=True, exist_ok=True)
    with load_scenes(boxed, training.recipe.settings.input_size, beside) as scenes:
        pictures = boxed.table, scenes.hashes, scenes.copies, groups
        split = (
            make_fold(*pictures, fold)
            if fold
            else make_split(*pictures, tested_before(folder.path))
        )
        if not any(len(boxed.boxes[row]) for row in split.rows("train")):
            raise SestonError(
                f"The training split of {boxed.name} has no boxes. Label more images."
            )
        training.learn(scenes, split)
        if not is_leader():
            return None, []
        with folder.staging() as staged:
            (card := training.write(staged)).write(staged)
            write_split(staged, boxed.table, scenes.hashes, split, groups)
            write_seen(staged, zip(scenes.hashes.tolist(), split.parts, strict=True), {})
            detector = Detector(staged)
            rows = split.rows("val" if "val" in split.parts else "train")
            trial = run_trial(detector, boxed, random_part(rows, training.time_to_score).tolist())
            threshold = best_threshold(trial) or detector.settings.threshold
            detector.settings = detector.settings.model_copy(update={"threshold": threshold})
            card.model_copy(update={"detection": detector.settings}).write(staged)
            rows, notes = rows_to_score(split, None if score_all else training.time_to_score)
            trial, scores = run_trial(detector, boxed, rows.tolist()), None
            if any(len(image.truth) for image in trial.images):
                scores = score_boxes(trial, threshold)
                write_box_scores(staged, detector, trial, scores, notes + boxed.notes)
            else:
                notes.append("Those images have no boxes, so there are no scores.")
    training.checkpoint.remove()
    return scores, notes


def evaluate_detector(
    boxed: BoxedSet, model: Path, folder: OutputFolder | None
) -> tuple[BoxScores, list[str]]:
    require_extra("train")
    detector, seen = Detector(model), read_seen(model)
    is_test = (boxed.table["split"] == "test").to_numpy()
    trial = run_trial(
        detector, boxed, np.flatnonzero(is_test if is_test.any() else ~is_test).tolist()
    )
    notes = [f"Scored on {'the test split of ' * bool(is_test.any())}{boxed.name}.", *boxed.notes]
    trial = _unseen(trial, seen, boxed.name, notes)
    if unknown := trial.classes[len(detector.classes) :]:
        notes.append(
            f"The detector does not know these classes, so it misses them: {some(unknown)}."
        )
    scores = score_boxes(trial, detector.settings.threshold)
    if folder:
        with folder.staging() as staged:
            write_box_scores(staged, detector, trial, scores, notes)
    return scores, notes


def _unseen(trial: Trial, seen: dict[int, str], name: str, notes: list[str]) -> Trial:
    parts = [next((seen[h] for h in image.hashes if h in seen), "test") for image in trial.images]
    keep, more = unseen_rows(np.array(parts), name)
    notes += more
    return replace(trial, images=[i for i, kept in zip(trial.images, keep, strict=True) if kept])
