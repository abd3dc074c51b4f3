"""The count report."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import pandas as pd

from seston.common.errors import SestonError
from seston.reports.html import render, thumbnail_url
from seston.runs.decisions import Overrides
from seston.runs.originals import Originals
from seston.runs.run import Run

EXAMPLES_PER_LABEL = 8
MAX_SAMPLES_SHOWN = 60
MAX_PROBLEMS_SHOWN = 200

_COLOURED_LABELS = 9
_PIECES_SEARCHED_FOR_EXAMPLES = 20


def count_report(run: Run, counts: pd.DataFrame, problems: list[str]) -> str:
    totals = counts.groupby("label")[["count", "validated"]].sum()
    totals = totals.sort_values("count", ascending=False, kind="stable")
    coloured = [label for label in totals.index[:_COLOURED_LABELS] if totals["count"][label]]
    return render(
        "counts.html",
        run=run,
        objects=totals["count"].sum(),
        totals=totals.to_dict("index"),
        examples=_examples(run),
        coloured=coloured,
        compositions=_compositions(run, counts, coloured),
        has_volumes=counts["objects_per_l"].notna().any(),
        problems=problems[:MAX_PROBLEMS_SHOWN],
        more_problems=len(problems[MAX_PROBLEMS_SHOWN:]),
    )


def _compositions(run: Run, counts: pd.DataFrame, coloured: list[str]) -> list[dict[str, Any]]:
    shown = counts[counts["sample"].isin(list(run.samples)[:MAX_SAMPLES_SHOWN])]
    rows = []
    for name, sample in shown.groupby("sample", sort=False):
        by_label = sample.set_index("label")["count"]
        parts = [*by_label[coloured].items(), ("other", by_label.drop(coloured).sum())]
        status = run.samples[name].status
        rows.append({"name": name, "status": status, "total": by_label.sum(), "parts": parts})
    return rows


def _examples(run: Run) -> dict[str, list[dict[str, str]]]:
    """Objects picked by their hash and not by their score, so that mistakes show too."""
    overrides, originals = Overrides(run.folder), Originals(run)
    pieces = zip(range(_PIECES_SEARCHED_FOR_EXAMPLES), run.objects(Overrides.COLUMNS), strict=False)
    objects = pd.concat(overrides.apply(piece).to_pandas() for _, piece in pieces)
    chosen = objects.sort_values("picture_hash").groupby("label").head(EXAMPLES_PER_LABEL)
    examples = defaultdict(list)
    for row in chosen.sort_values("sample").itertuples():
        with suppress(SestonError, OSError):  # Counts do not need the archive to be at hand.
            _, pixels = originals.fetch(row.sample, row.object, row.picture_hash)
            title = f"{row.sample}/{row.object}"
            examples[row.label].append({"title": title, "url": thumbnail_url(pixels)})
    return dict(examples)
