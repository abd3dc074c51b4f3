"""The pages of `dataset check` and `dataset merge`."""

from collections.abc import Sequence

import pandas as pd

from seston.common.errors import SestonError
from seston.reports.html import render, thumbnail_url
from seston.sources.pictures import Reader

type Readers = Sequence[Reader]

_PER_FINDING = 24
_PER_SOURCE = 5
_MOST_TAXA = 150


def findings_page(name: str, images: int, findings: pd.DataFrame, readers: Readers) -> str:
    kinds = {
        kind: (
            len(rows),
            [
                row | {"url": _url(readers[row["row"]])}
                for row in rows[:_PER_FINDING].to_dict("records")
            ],
        )
        for kind, rows in findings.groupby("finding", sort=False)
    }
    return render("findings.html", name=name, images=images, kinds=kinds)


def sources_page(
    table: pd.DataFrame, readers: Readers, left_out: pd.DataFrame, suggestions: pd.DataFrame
) -> str:
    """Each taxon across the sources, starting with those that most sources share."""
    counts = pd.crosstab(table["label"], table["source"])
    counts = counts.loc[(counts > 0).sum(axis=1).sort_values(ascending=False, kind="stable").index]
    shown = table[table["label"].isin(counts.index[:_MOST_TAXA])].sample(frac=1, random_state=0)
    rows = shown.groupby(["label", "source"]).head(_PER_SOURCE).groupby(["label", "source"]).groups
    return render(
        "sources.html",
        counts=counts,
        pictures={cell: [_url(readers[row]) for row in own] for cell, own in rows.items()},
        left_out=left_out["reason"].value_counts().to_dict(),
        suggestions=suggestions.to_numpy().tolist(),
    )


def _url(read: Reader) -> str:
    try:
        return thumbnail_url(read())
    except SestonError:
        return ""
