"""What `evaluate` and `train` write about a model's scores."""

from pathlib import Path

import pyarrow as pa

from seston.common.files import write_json, write_text
from seston.common.tables import write_table
from seston.evaluation.metrics import Scores
from seston.inference.card import METRICS, REPORT, ModelCard
from seston.reports.html import render

PER_CLASS = "per_class.csv"
CONFUSION = "confusion.csv"
FILES = (METRICS, REPORT, PER_CLASS, CONFUSION)

FORMAT_VERSION = 1


def write_evaluation(folder: Path, card: ModelCard, scores: Scores, notes: list[str]) -> None:
    per_class, confusion = scores.per_class, scores.confusion
    metrics = {
        "format_version": FORMAT_VERSION,
        "images": scores.images,
        "accuracy": scores.accuracy,
        "macro_f1": scores.macro_f1,
        "notes": notes,
        "per_class": per_class.set_index("label").to_dict("index"),
    }
    write_json(folder / METRICS, metrics)
    write_table(folder / PER_CLASS, [pa.Table.from_pandas(per_class, preserve_index=False)])
    columns = [confusion.index.tolist(), *confusion.to_numpy().T]
    write_table(folder / CONFUSION, [pa.table(columns, names=["true_label", *confusion.columns])])
    write_text(folder / REPORT, render("evaluation.html", card=card, scores=scores, notes=notes))
