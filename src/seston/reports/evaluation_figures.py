"""The plots in a model's report."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import roc_curve

from seston.evaluation.metrics import Scores, one_against_rest
from seston.evaluation.predictions import MOST_FEATURES, Predictions
from seston.reports.figures import COLOURS, GREY, drawing, figure_url, shortened

_NAMED_CURVES = 5
_LEAST_FOR_TSNE = 10
_CURVES = {
    "Loss": {"loss": "training", "val_loss": "validation"},
    "Accuracy": {"accuracy": "training", "val_accuracy": "validation"},
    "On validation images": {"val_macro_f1": "macro F1", "val_mcc": "MCC"},
}


def learning_curves(history: pd.DataFrame) -> str | None:
    if history.empty:
        return None
    with drawing(10, 2.8) as figure:
        for axes, (title, curves) in zip(figure.subplots(1, 3), _CURVES.items(), strict=True):
            for (column, name), colour in zip(curves.items(), COLOURS[::2], strict=False):
                axes.plot(history["step"], history[column], ".-", color=colour, label=name)
            axes.set(title=title, xlabel="Step")
            axes.legend()
        return figure_url(figure)


def roc_and_reliability(predictions: Predictions, scores: Scores) -> str:
    with drawing(10, 4) as figure:
        roc, reliability = figure.subplots(1, 2)
        ranked = scores.per_class.dropna(subset="roc_auc").sort_values("roc_auc")
        for rank, row in enumerate(ranked.itertuples()):
            false_alarms, found, _ = roc_curve(*one_against_rest(predictions, row.label) or ())
            if rank < _NAMED_CURVES:
                name = f" {shortened(row.label)} ({row.roc_auc:.3f})"
                roc.plot(false_alarms, found, color=COLOURS[2 * rank], label=name, zorder=3)
            else:
                roc.plot(false_alarms, found, color=GREY, linewidth=0.6)
        roc.set(title="ROC, each class against the rest", xlabel="False alarms", ylabel="Recall")
        roc.legend(title="Lowest areas", loc="lower right")

        bins = scores.reliability
        reliability.plot([0, 1], [0, 1], color=GREY)
        areas = 12 + 300 * np.sqrt(bins["images"] / scores.images)
        reliability.scatter(bins["score"], bins["accuracy"], areas, COLOURS[0], alpha=0.7, zorder=3)
        reliability.set(
            title="Reliability; larger dots hold more images", xlabel="Score", ylabel="Share right"
        )
        return figure_url(figure)


def feature_map(predictions: Predictions) -> str | None:
    rows = np.random.default_rng(0).permutation(list(predictions.features))[:MOST_FEATURES].tolist()
    if len(rows) < _LEAST_FOR_TSNE:
        return None
    features = np.stack([predictions.features[row] for row in rows])
    if not np.ptp(features, axis=0).any():
        return None
    labels = predictions.table["label"][rows].to_numpy()
    with drawing(10, 7) as figure:
        reduced = PCA(min(30, *features.shape), random_state=0).fit_transform(features)
        layout = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, random_state=0)
        points = layout.fit_transform(reduced)
        axes = figure.subplots()
        axes.set_axis_off()
        named: list[np.ndarray] = []
        clearance = np.ptp(points, axis=0) * [0.12, 0.025]
        for rank, label in enumerate(pd.Series(labels).value_counts().index):
            own = points[labels == label]
            marker = "os^Dv"[rank // len(COLOURS) % 5]
            colour = COLOURS[rank % len(COLOURS)]
            axes.plot(own[:, 0], own[:, 1], marker, color=colour, markersize=3)
            centre = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
            if not any((np.abs(centre - other) < clearance).all() for other in named):
                box = {"color": "white", "alpha": 0.6, "pad": 0.5}
                axes.text(
                    centre[0],
                    centre[1],
                    shortened(label, 20),
                    size=7,
                    ha="center",
                    va="bottom",
                    bbox=box,
                )
                named.append(centre)
        return figure_url(figure)
