"""Scores of predictions against true labels, by scikit-learn's definitions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import metrics

from seston.common.errors import some


@dataclass(frozen=True)
class Scores:
    images: int
    accuracy: float
    macro_f1: float
    per_class: pd.DataFrame
    """`label, precision, recall, f1, support`."""
    confusion: pd.DataFrame
    """Counts, with a row per true label and a column per guess."""


def score_predictions(truth: Sequence[str], guesses: Sequence[str]) -> Scores:
    labels = sorted({*truth, *guesses}, key=str.casefold)
    true, guessed = (pd.Index(labels).get_indexer(names) for names in (truth, guesses))
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        true, guessed, zero_division=0
    )
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (true, guessed), 1)
    return Scores(
        images=len(truth),
        accuracy=float(np.mean(true == guessed)),
        macro_f1=float(f1.mean()),
        per_class=pd.DataFrame(
            {
                "label": labels,
                "precision": precision,
                "recall": recall,
                "f1": f1,
                "support": support.astype(int),
            }
        ),
        confusion=pd.DataFrame(confusion, index=labels, columns=labels),
    )


def in_model_spelling(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    spelling = {name.casefold(): name for name in classes}
    return [spelling.get(label.casefold(), label) for label in labels]


def unknown_note(truth: Sequence[str], classes: Sequence[str]) -> list[str]:
    if unknown := sorted(set(truth) - set(classes)):
        return [f"The model does not know these classes, so they count as errors: {some(unknown)}."]
    return []
