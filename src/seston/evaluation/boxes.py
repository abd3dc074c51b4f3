"""Score a detector: COCO's mean average precision, and the F2 of CSIRO's starfish challenge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.common.parallel import ordered_map
from seston.common.progress import progress, quietly
from seston.datasets.boxes.boxed import BoxedSet, Boxes
from seston.datasets.copies import turned_hashes
from seston.detection.boxes import Detections, overlaps
from seston.detection.detector import Detector
from seston.sources.pictures import UnreadablePicture, read_picture

_LEAST_SCORE = 0.001
_MOST_PER_IMAGE = 300
_F2_OVERLAPS = np.linspace(0.3, 0.8, 11)


class Judged(NamedTuple):
    """One image's true boxes and what was found there, best first. Classes are a `Trial`'s."""

    file: str
    truth: Boxes
    found: Detections
    hashes: list[int]
    """Of the picture, and of its flips and turns."""

    def above(self, threshold: float) -> Judged:
        return self._replace(found=self.found.only(self.found.scores >= threshold))

    def matches(self, least_overlap: float = 0.5) -> NDArray[np.intp]:
        """The true box that each found one claims, or -1."""
        fits = overlaps(self.found.boxes, self.truth[:, 1:])
        fits *= self.found.classes[:, None] == self.truth[:, 0]
        claimed = np.full(len(fits), -1)
        for row in np.flatnonzero(fits.max(axis=1, initial=0) >= least_overlap):
            if fits[row, best := fits[row].argmax()] >= least_overlap:
                claimed[row], fits[:, best] = best, 0
        return claimed


@dataclass(frozen=True)
class Trial:
    images: list[Judged]
    classes: list[str]
    """The detector's, and then any that only the data has."""


@dataclass(frozen=True)
class BoxScores:
    images: int
    overall: dict[str, float]
    per_class: pd.DataFrame
    curves: dict[str, NDArray[np.float64]]
    """Each class's precision at an overlap of 0.5, for recalls from 0 to 1."""

    @property
    def map50(self) -> float:
        return self.overall["map50"]


def run_trial(detector: Detector, boxed: BoxedSet, rows: list[int]) -> Trial:
    known = {name.casefold(): name for name in detector.classes}
    names = [known.get(name.casefold(), name) for name in boxed.classes]
    classes = list(dict.fromkeys([*detector.classes, *names]))
    numbers = np.array([classes.index(name) for name in names])

    def judge(row: int) -> Judged:
        try:
            pixels = read_picture(boxed.files[row])
        except UnreadablePicture as error:
            raise SestonError(f"{boxed.files[row]} cannot be read: {error}.") from error
        truth = boxed.boxes[row] * np.array([1, *pixels.shape[1::-1] * 2], np.float32)
        truth[:, 0] = numbers[truth[:, 0].astype(int)]
        found = detector.find(pixels, detector.scale_for([pixels]), _LEAST_SCORE)
        best = np.argsort(-found.scores)[: max(_MOST_PER_IMAGE, 3 * len(truth))]
        return Judged(boxed.files[row], truth, found.only(best), list(turned_hashes(pixels)))

    images = []
    with progress("Detecting", len(rows)) as advance:
        for judged in ordered_map(judge, rows):
            images.append(judged)
            advance(1)
    return Trial(images, classes)


def best_threshold(trial: Trial) -> float | None:
    """The score above which misses and false alarms balance best, by F1."""
    scores = np.concatenate([image.found.scores for image in trial.images])
    is_right = np.concatenate([image.matches() >= 0 for image in trial.images])
    thresholds, true = np.linspace(0.05, 0.9, 35), sum(len(i.truth) for i in trial.images)
    if not is_right.any():
        return None
    kept = scores >= thresholds[:, None]
    f1 = 2 * (kept & is_right).sum(axis=1) / (kept.sum(axis=1) + true)
    # With few images the best is a plateau, whose middle is safest.
    return round(float(np.median(thresholds[f1 >= f1.max() - 0.01])), 3)


def score_boxes(trial: Trial, threshold: float) -> BoxScores:
    true_classes = np.concatenate([image.truth[:, 0] for image in trial.images]).astype(int)
    if not len(true_classes):
        raise SestonError("The images to be scored have no boxes. Give some that do.")
    precision = _coco_precision(trial)
    sure = [image.above(threshold) for image in trial.images]
    found_classes = np.concatenate([image.found.classes for image in sure])
    is_right = np.concatenate([image.matches() >= 0 for image in sure])
    true, found, right = (
        np.bincount(classes, minlength=len(trial.classes))
        for classes in (true_classes, found_classes, found_classes[is_right])
    )
    hits = np.array([sum(np.sum(i.matches(least) >= 0) for i in sure) for least in _F2_OVERLAPS])
    with np.errstate(invalid="ignore"):
        per_class = pd.DataFrame(
            {
                "label": trial.classes,
                "boxes": true,
                "found": found,
                "precision": right / found,
                "recall": right / true,
                "ap50": np.where(true > 0, precision[0].mean(axis=0), np.nan),
                "ap": np.where(true > 0, precision.mean(axis=(0, 1)), np.nan),
            }
        )
    overall = {
        "map50": per_class["ap50"].mean(),
        "map": per_class["ap"].mean(),
        "f2": np.mean(5 * hits / (4 * true.sum() + found.sum())),
        "precision": right.sum() / max(1, int(found.sum())),
        "recall": right.sum() / true.sum(),
        "threshold": threshold,
    }
    curves = {name: precision[0, :, at] for at, name in enumerate(trial.classes) if true[at]}
    return BoxScores(len(sure), {k: float(v) for k, v in overall.items()}, per_class, curves)


def _coco_precision(trial: Trial) -> NDArray[np.float64]:
    """By overlap, recall and class."""
    from faster_coco_eval import COCO, COCOeval_faster

    def records(number: int, classes: NDArray[np.generic], boxes: Boxes) -> list[dict[str, object]]:
        return [
            {
                "image_id": number,
                "category_id": int(at) + 1,
                "bbox": [x, y, w, h],
                "area": w * h,
                "iscrowd": 0,
            }
            for at, (x, y), (w, h) in zip(
                classes.tolist(),
                boxes[:, :2].tolist(),
                (boxes[:, 2:] - boxes[:, :2]).tolist(),
                strict=True,
            )
        ]

    true, found = [], []
    for number, image in enumerate(trial.images, start=1):
        true += records(number, image.truth[:, 0], image.truth[:, 1:])
        own = records(number, image.found.classes, image.found.boxes)
        found += [
            box | {"score": s} for box, s in zip(own, image.found.scores.tolist(), strict=True)
        ]
    if not found:
        return np.zeros((10, 101, len(trial.classes)))
    with quietly():
        truth = COCO(
            {
                "images": [{"id": number + 1} for number in range(len(trial.images))],
                "categories": [
                    {"id": at + 1, "name": name} for at, name in enumerate(trial.classes)
                ],
                "annotations": [box | {"id": at} for at, box in enumerate(true, start=1)],
            }
        )
        scorer = COCOeval_faster(truth, truth.loadRes(found), "bbox")
        # COCO's limit of 100 boxes an image would cap the recall in a dense culture.
        scorer.params.maxDets = [max(100, *(2 * len(image.truth) for image in trial.images))]
        scorer.evaluate()
        scorer.accumulate()
    return scorer.eval["precision"][:, :, :, 0, -1]
