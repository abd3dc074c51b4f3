"""What each series' audits have achieved, and how many more checks would narrow that."""

from typing import Any

import numpy as np

from seston.counting.counts import counts_table
from seston.counting.pooling import audited_series
from seston.counting.tally import Tally

PRECISIONS = 0.5, 0.2, 0.1, 0.05


def audit_summary(tally: Tally, most: int) -> list[dict[str, Any]]:
    """For the series with the most checks. Their `rows` are the labels that were seen."""
    if not (series := audited_series(tally)):
        return []
    counts, labels = counts_table(series), len(series.shown_labels)
    needed = np.stack([more_checks(series, p)[:, :labels].ravel() for p in PRECISIONS], axis=1)
    counts = counts.assign(more_checks=needed.tolist()).query("count >= 1")
    counts = counts.sort_values("count", ascending=False, kind="stable")
    return [
        water | {"rows": counts[counts["sample"] == water["sample"]].to_dict("records")}
        for water in series.waters.nlargest(most, "checks").to_dict("records")
    ]


def more_checks(tally: Tally, precision: float) -> np.ndarray:
    """For each sample and label, until its margins are that share of its count."""
    assert tally.evidence is not None
    counts = tally.known.objects + tally.estimated.objects
    factor = tally.evidence.times_the_checks_for(precision * counts.clip(1))[0]
    done = tally.waters[["checks"]].to_numpy().clip(1)
    unchecked = tally.predicted.sum(axis=1, keepdims=True)
    # Margins fall with the odds of being checked, and so vanish when all is.
    needed = (done + unchecked) * done * factor / (done * factor + unchecked + 1e-9)
    more = (needed - done).clip(0)
    step = 10 ** np.floor(np.log10(more.clip(10)) - 1)
    return np.minimum(np.ceil(more / step) * step, unchecked)
