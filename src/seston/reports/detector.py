"""What `evaluate` and `train` write about a detector's scores."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from seston.common.files import write_text
from seston.detection.detector import Detector
from seston.detection.drawing import draw_box
from seston.evaluation.boxes import BoxScores, Judged, Trial
from seston.inference.card import HISTORY, REPORT
from seston.reports.evaluation import write_metrics
from seston.reports.figures import COLOURS, drawing, figure_url, shortened
from seston.reports.html import render, thumbnail_url
from seston.sources.pictures import read_picture

_SHOWN = 12
_SHOWN_SIDE = 640
_RIGHT, _FALSE, _MISSED = (60, 220, 120), (255, 70, 50), (255, 215, 0)


def write_box_scores(
    folder: Path, detector: Detector, trial: Trial, scores: BoxScores, notes: list[str]
) -> None:
    write_metrics(folder, scores, {"notes": notes})
    sure = [image.above(detector.settings.threshold) for image in trial.images]
    worst = sorted(filter(_mistakes, sure), key=_mistakes, reverse=True)
    shown = worst[:: max(1, len(worst) // _SHOWN)][:_SHOWN]
    page = render(
        "detector.html",
        scores=scores,
        notes=notes,
        curves=_curves(scores, detector.folder / HISTORY),
        flawed=len(worst),
        pictures={Path(image.file).name: _drawn(image, trial.classes) for image in shown},
    )
    write_text(folder / REPORT, page)


def _mistakes(image: Judged) -> int:
    return len(image.truth) + len(image.found.boxes) - 2 * int(np.sum(image.matches() >= 0))


def _drawn(image: Judged, classes: list[str]) -> str:
    pixels = read_picture(image.file)
    scale = _SHOWN_SIDE / max(pixels.shape[:2])
    canvas = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    claimed = image.matches()
    for at, *box in np.delete(image.truth, claimed[claimed >= 0], axis=0):
        draw_box(canvas, scale * np.array(box), _MISSED, classes[int(at)])
    for box, at, match in zip(image.found.boxes, image.found.classes, claimed, strict=True):
        draw_box(canvas, scale * box, *((_RIGHT, "") if match >= 0 else (_FALSE, classes[at])))
    return thumbnail_url(canvas, _SHOWN_SIDE)


def _curves(scores: BoxScores, history: Path) -> str:
    with drawing(10, 3.8) as figure:
        axes, losses = figure.subplots(1, 2, width_ratios=[3, 2])
        for at, (name, precision) in enumerate(scores.curves.items()):
            label = f" {shortened(name)}" if at < len(COLOURS) else None
            recall = np.linspace(0, 1, len(precision))
            axes.plot(recall, precision, color=COLOURS[2 * at % len(COLOURS)], label=label)
        axes.set(title="At an overlap of 0.5", xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        if history.exists():
            points = pd.read_csv(history)
            for column, name in [("loss", "training"), ("val_loss", "validation")]:
                losses.plot(
                    points["step"],
                    points[column],
                    ".-",
                    color=COLOURS[2 * len(losses.lines)],
                    label=name,
                )
            losses.set(title="Loss", xlabel="Step")
            losses.legend()
        return figure_url(figure)
