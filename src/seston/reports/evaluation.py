"""What `evaluate` and `train` write about a model's scores."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from seston.common.errors import SestonError
from seston.common.files import write_json, write_text
from seston.common.parallel import ordered_map
from seston.common.tables import read_own_table, write_frame, write_table
from seston.evaluation.boxes import BoxScores
from seston.evaluation.metrics import Scores
from seston.evaluation.predictions import Predictions
from seston.inference.card import HISTORY, METRICS, REPORT, SPLIT
from seston.inference.model import Model
from seston.reports import evaluation_figures as figures
from seston.reports.html import render, thumbnail_url

FORMAT_VERSION = 1

PREDICTIONS = "predictions.csv"
PER_CLASS = "per_class.csv"
BY_SIZE = "by_size.csv"
CONFUSION = "confusion.csv"
FILES = (METRICS, REPORT, PREDICTIONS, PER_CLASS, BY_SIZE, CONFUSION)

_GALLERY = 24
_PICTURES_PER_CELL = 12
_MOST_PICTURES = 2500
"""Keeps the page under about 12 MB."""


def write_evaluation(
    folder: Path, model: Model, predictions: Predictions, scores: Scores, notes: list[str]
) -> None:
    write_metrics(folder, scores, {"intervals": scores.intervals, "notes": notes})
    write_frame(folder / PREDICTIONS, predictions.table)
    write_frame(folder / BY_SIZE, scores.by_size)
    confusion = scores.confusion
    columns = [confusion.index.tolist(), *confusion.to_numpy().T]
    write_table(folder / CONFUSION, [pa.table(columns, names=["true_label", *confusion.columns])])
    history = model.folder / HISTORY
    page = render(
        "evaluation.html",
        card=model.card,
        scores=scores,
        notes=notes,
        has_groups=predictions.table["group"].any(),
        split_counts=_split_counts(model),
        learning_curves=figures.learning_curves(pd.read_csv(history)) if history.exists() else None,
        roc_and_reliability=figures.roc_and_reliability(predictions, scores),
        feature_map=figures.feature_map(predictions),
        pictures=_pictures(predictions, scores),
    )
    write_text(folder / REPORT, page)


def write_metrics(folder: Path, scores: Scores | BoxScores, more: dict[str, Any]) -> None:
    per_class = scores.per_class.set_index("label")
    by_class = per_class.astype(object).where(per_class.notna(), None).to_dict("index")
    metrics = {"format_version": FORMAT_VERSION, "images": scores.images, **scores.overall}
    write_json(folder / METRICS, metrics | more | {"per_class": by_class})
    write_frame(folder / PER_CLASS, scores.per_class)


def read_predictions(folder: Path) -> pd.DataFrame:
    return read_own_table(folder / PREDICTIONS).astype({"score": float, "long_side_px": int})


def _split_counts(model: Model) -> dict[str, dict[str, int]]:
    if not (model.folder / SPLIT).exists():
        return {}
    split = read_own_table(model.folder / SPLIT)
    return pd.crosstab(split["label"], split["split"]).to_dict("index")


def _pictures(predictions: Predictions, scores: Scores) -> dict[str, Any]:
    """Thumbnails by row, and which rows each gallery and each cell of the matrix shows."""
    table = predictions.table
    shuffled = table.sample(frac=1, random_state=0)
    mistakes = table[table["label"] != table["best_guess"]].sort_values("score", ascending=False)
    right = shuffled[shuffled["label"] == shuffled["best_guess"]].groupby("label").head(3)
    # Every cell gets its first picture before any gets a second.
    in_cells = pd.concat([mistakes, right])
    turn = in_cells.groupby(["label", "best_guess"]).cumcount()
    in_cells = in_cells.loc[
        turn[turn < _PICTURES_PER_CELL].sort_values(kind="stable").index[:_MOST_PICTURES]
    ]
    galleries = {
        "examples": shuffled.index[:_GALLERY].tolist(),
        "mistakes": mistakes.index[:_GALLERY].tolist(),
    }
    rows = sorted({*in_cells.index, *galleries["examples"], *galleries["mistakes"]})

    def thumbnail(row: int) -> str:
        try:
            return thumbnail_url(predictions.readers[row]())
        except SestonError:  # It went missing after it was scored.
            return ""

    shown = table.loc[rows, ["path", "label", "best_guess", "score"]].assign(
        url=list(ordered_map(thumbnail, rows))
    )
    place = scores.confusion.index.get_loc
    cells = in_cells.groupby(["label", "best_guess"]).groups.items()
    return galleries | {
        "byRow": shown.to_dict("index"),
        "cells": {f"{place(label)},{place(guess)}": own.tolist() for (label, guess), own in cells},
    }
