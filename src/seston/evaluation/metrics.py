"""Scores of predictions against true labels, by scikit-learn's definitions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics

from seston.common.progress import quietly
from seston.evaluation.intervals import Interval, headline_intervals, units_of
from seston.evaluation.predictions import Predictions

TOP_K = (3, 5)
CONFIDENCE_BINS = 15
SIZE_BINS = {"under 100 px": 0, "100 to 300 px": 100, "over 300 px": 301}


@dataclass(frozen=True)
class Scores:
    images: int
    overall: dict[str, float | None]
    """Fractions by name. None marks a score that these images leave undefined."""
    intervals: dict[str, Interval]
    per_class: pd.DataFrame
    """`label, precision, recall, f1, roc_auc, support`."""
    by_size: pd.DataFrame
    reliability: pd.DataFrame
    confusion: pd.DataFrame
    """Counts, with a row per true label and a column per guess."""

    @property
    def accuracy(self) -> float:
        return self.overall["accuracy"] or 0.0

    @property
    def macro_f1(self) -> float:
        return self.overall["macro_f1"] or 0.0


def score_predictions(predictions: Predictions) -> Scores:
    table = predictions.table
    labels, true, guessed = _coded(table)
    per_class = class_scores(table)
    per_class.insert(4, "roc_auc", [_roc_auc(predictions, label) for label in labels])
    reliability = _reliability(table)
    gaps = (reliability["accuracy"] - reliability["score"]).abs()
    overall = label_scores(table) | {
        "roc_auc": per_class["roc_auc"].mean(),
        **{f"top_{k}": _top_k(predictions, k) for k in TOP_K},
        "calibration_error": np.average(gaps, weights=reliability["images"]),
    }
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (true, guessed), 1)
    return Scores(
        images=len(table),
        overall={
            name: None if np.isnan(value) else float(value) for name, value in overall.items()
        },
        intervals=headline_intervals(true, guessed, units_of(table["group"])),
        per_class=per_class,
        by_size=by_size(table),
        reliability=reliability,
        confusion=pd.DataFrame(confusion, index=labels, columns=labels),
    )


def label_scores(table: pd.DataFrame) -> dict[str, float]:
    """All that can be told from the columns `label` and `best_guess`."""
    _, true, guessed = _coded(table)
    with quietly():
        scores = {
            "accuracy": metrics.accuracy_score(true, guessed),
            "mean_class_recall": metrics.balanced_accuracy_score(true, guessed),
        }
        for average in ("macro", "weighted"):
            values = metrics.precision_recall_fscore_support(
                true, guessed, average=average, zero_division=0
            )
            names = (f"{average}_{name}" for name in ("precision", "recall", "f1"))
            scores |= zip(names, values[:3], strict=True)
        scores["mcc"] = metrics.matthews_corrcoef(true, guessed)
        scores["kappa"] = metrics.cohen_kappa_score(true, guessed)
    return {name: float(value) for name, value in scores.items()}


def class_scores(table: pd.DataFrame) -> pd.DataFrame:
    labels, true, guessed = _coded(table)
    with quietly():
        values = metrics.precision_recall_fscore_support(true, guessed, zero_division=0)
    columns = dict(zip(["precision", "recall", "f1", "support"], values, strict=True))
    return pd.DataFrame({"label": labels, **columns}).astype({"support": int})


def _coded(table: pd.DataFrame) -> tuple[list[str], NDArray[np.intp], NDArray[np.intp]]:
    labels = sorted({*table["label"], *table["best_guess"]}, key=str.casefold)
    index = pd.Index(labels)
    return labels, index.get_indexer(table["label"]), index.get_indexer(table["best_guess"])


def one_against_rest(
    predictions: Predictions, label: str
) -> tuple[NDArray[np.bool_], NDArray[np.float32]] | None:
    """Which images have the label and how each scored, if that makes a ROC curve."""
    is_member = (predictions.table["label"] == label).to_numpy(bool)
    if label not in predictions.classes or is_member.all() or not is_member.any():
        return None
    return is_member, predictions.probabilities[:, predictions.classes.index(label)]


def _roc_auc(predictions: Predictions, label: str) -> float:
    contest = one_against_rest(predictions, label)
    return float(metrics.roc_auc_score(*contest)) if contest else np.nan


def _top_k(predictions: Predictions, k: int) -> float:
    true = pd.Index(predictions.classes).get_indexer(predictions.table["label"])
    likeliest = np.argsort(-predictions.probabilities, axis=1, kind="stable")[:, :k]
    return float((likeliest == true[:, None]).any(axis=1).mean())


def _reliability(table: pd.DataFrame) -> pd.DataFrame:
    bins = np.ceil(table["score"] * CONFIDENCE_BINS)
    marked = table.assign(is_right=table["label"] == table["best_guess"])
    return marked.groupby(bins.to_numpy()).agg(
        score=("score", "mean"), accuracy=("is_right", "mean"), images=("score", "size")
    )


def by_size(table: pd.DataFrame) -> pd.DataFrame:
    sizes = pd.cut(
        table["long_side_px"], [*SIZE_BINS.values(), np.inf], right=False, labels=list(SIZE_BINS)
    )
    rows = [
        {"size": size, "images": len(part), **label_scores(part)}
        for size, part in table.groupby(sizes, observed=True)
    ]
    return pd.DataFrame(rows)[["size", "images", "accuracy", "macro_f1"]]
