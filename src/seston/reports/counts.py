"""The count report."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import pandas as pd

from seston.common.errors import SestonError, some
from seston.counting.spectra import size_spectra
from seston.counting.tally import Tally
from seston.reports.count_figures import MAX_PANELS, MAX_SERIES, spectra_figure, time_series
from seston.reports.html import render, thumbnail_url
from seston.runs.originals import Originals
from seston.runs.overrides import Overrides
from seston.runs.run import Run

EXAMPLES_PER_LABEL = 8
MAX_SAMPLES_SHOWN = 60
MAX_PROBLEMS_SHOWN = 200

_COLOURED_LABELS = 9
_PIECES_SEARCHED_FOR_EXAMPLES = 20


def count_report(
    run: Run, tally: Tally, counts: pd.DataFrame, over_time: pd.DataFrame, period: str | None
) -> str:
    """`over_time` is `counts`, pooled by `period` if there is one."""
    taxa = {label: tally.taxa.taxon(label) for label in tally.labels}
    totals = counts.groupby("label")[["count", "validated"]].sum()
    totals = totals.sort_values("count", ascending=False, kind="stable")
    living = [label for label in totals.index if taxa[label].living and totals["count"][label]]
    coloured = living[:_COLOURED_LABELS]
    levels = {label: taxon.alert_per_l for label, taxon in taxa.items() if taxon.alert_per_l}
    plotted = list(dict.fromkeys([*levels, *coloured]))[:MAX_PANELS]
    spectra = size_spectra(run, tally, MAX_SERIES) if run.is_measured else []
    problems = _problems(run, tally)
    return render(
        "counts.html",
        run=run,
        samples=len(tally.waters),
        objects=totals["count"].sum(),
        totals=totals.to_dict("index"),
        taxa=taxa,
        examples=_examples(run),
        coloured=coloured,
        compositions=_compositions(tally, living, coloured),
        films=_films(counts),
        period=period,
        time_series=time_series(over_time, plotted, levels),
        more_series=max(0, counts["series"].nunique() - MAX_SERIES),
        spectra=spectra_figure(spectra, coloured),
        has_levels=bool(levels),
        alerts=_alerts(counts),
        problems=problems[:MAX_PROBLEMS_SHOWN],
        more_problems=len(problems[MAX_PROBLEMS_SHOWN:]),
    )


def _problems(run: Run, tally: Tally) -> list[str]:
    samples = run.samples.values()
    notes = tally.waters[tally.waters["note"] != ""].groupby("note", sort=False)["sample"]
    return [
        *(f"{s.name} was not finished. Run classify again." for s in samples if s.done < s.total),
        *(f"{note} Samples: {some(names)}." for note, names in notes),
        *(f"{s.name}: {remark}" for s in samples for remark in s.remarks if remark != s.failure),
        *(line for sample in samples for line in sample.unreadable_lines()),
        *(
            f"The decision on {n} matches no picture in this run."
            for n in tally.unmatched_decisions
        ),
    ]


def _films(counts: pd.DataFrame) -> list[dict[str, Any]]:
    if "tracks" not in counts:
        return []
    seen = counts[counts["tracks"].fillna(0) > 0]
    return seen.assign(objects_per_ha=seen.get("objects_per_ha", float("nan")))[
        :MAX_PROBLEMS_SHOWN
    ].to_dict("records")


def _alerts(counts: pd.DataFrame) -> list[dict[str, Any]]:
    """For each series and label that reached its level: how often, when, and its peak."""
    if "alert" not in counts:
        return []
    crossed = counts[counts["alert"].fillna(False)]
    amounts = crossed.get("cells_per_l", crossed["objects_per_l"]).fillna(crossed["objects_per_l"])
    return [
        rows.loc[amounts[rows.index].idxmax()].to_dict()
        | {
            "peak": amounts[rows.index].max(),
            "samples": len(rows),
            "days": rows["time"].dropna().sort_values().dt.strftime("%Y-%m-%d").unique().tolist(),
        }
        for _, rows in crossed.groupby(["label", "series"])
    ][:MAX_PROBLEMS_SHOWN]


def _compositions(tally: Tally, living: list[str], coloured: list[str]) -> list[dict[str, Any]]:
    """Shares are weighted: a net's fine fraction is split further than its coarse one."""
    waters = tally.waters[:MAX_SAMPLES_SHOWN]
    sums = tally.sums[tally.sums["sample"].isin(waters["sample"])]
    sums = sums[sums["label"].isin(living)]
    rows = []
    for water in waters.to_dict("records"):
        own = sums[sums["sample"] == water["sample"]]
        by_label = own["weighted"].fillna(own["objects"]).groupby(own["label"]).sum()
        shares = by_label / by_label.sum() * (water["status"] != "failed")
        parts = [(label, shares.get(label, 0)) for label in coloured]
        parts.append(("other", shares.drop(coloured, errors="ignore").sum()))
        per_litre = 1000 * by_label.sum() / water["volume_ml"]
        rows.append(water | {"total": own["objects"].sum(), "per_litre": per_litre, "parts": parts})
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
