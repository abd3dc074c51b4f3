"""The count report."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from seston.common.errors import SestonError, some
from seston.counting.precision import PRECISIONS, audit_summary
from seston.counting.spectra import size_spectra
from seston.counting.tally import Tally
from seston.reports.count_figures import MAX_PANELS, MAX_SERIES, spectra_figure, time_series
from seston.reports.html import render, thumbnail_url
from seston.runs.originals import Originals
from seston.runs.overrides import Overrides
from seston.runs.reasons import UNCLASSIFIED
from seston.runs.run import Run, StoredSample

EXAMPLES_PER_LABEL = 8
MAX_SAMPLES_SHOWN = 60
MAX_PROBLEMS_SHOWN = 200

_COLOURED_LABELS = 9
_OBJECTS_SEARCHED = 100_000
_MOST_DRIFTING = 12


def count_report(
    run: Run, tally: Tally, counts: pd.DataFrame, over_time: pd.DataFrame, period: str | None
) -> str:
    """`over_time` is `counts`, pooled by `period` if there is one."""
    taxa = {label: tally.taxa.taxon(label) for label in tally.shown_labels}
    totals = counts.groupby("label")[["count", "validated"]].sum()
    totals = totals.sort_values("count", ascending=False, kind="stable")
    living = [label for label in totals.index if taxa[label].living and totals["count"][label]]
    coloured = [label for label in living if label != UNCLASSIFIED][:_COLOURED_LABELS]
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
        drifting=_drifting(run, tally),
        more_drifting=max(
            0, (tally.waters.get("looks_like", pd.Series()) != "").sum() - _MOST_DRIFTING
        ),
        audits=audit_summary(tally, MAX_SERIES),
        unaudited=(~tally.waters["is_audited"] & ~tally.is_exact).sum(),
        precisions=PRECISIONS,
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
        *tally.audit_notes,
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
    seen = counts[counts["tracks"].fillna(0) > 0].head(MAX_PROBLEMS_SHOWN)
    return seen.assign(objects_per_ha=seen.get("objects_per_ha", float("nan"))).to_dict("records")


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
    amounts = tally.known.plus(tally.estimated)
    objects, weighted = (
        pd.DataFrame(grid[:MAX_SAMPLES_SHOWN], columns=tally.labels)[living] for grid in amounts[:2]
    )
    rows = []
    for at, water in enumerate(tally.waters[:MAX_SAMPLES_SHOWN].to_dict("records")):
        by_label = weighted.iloc[at]
        shares = by_label / (by_label.sum() or 1) * (water["status"] != "failed")
        parts = [*shares[coloured].items(), ("other", shares.drop(coloured).sum())]
        per_litre = 1000 * by_label.sum() / water["volume_ml"]
        rows.append(
            water | {"total": objects.iloc[at].sum(), "per_litre": per_litre, "parts": parts}
        )
    return rows


def _examples(run: Run) -> dict[str, list[dict[str, str]]]:
    """Objects picked by their hash and not by their score, so that mistakes show too."""
    overrides, originals = Overrides(run.folder), Originals(run)
    objects = _first_objects(run, overrides.apply)
    chosen = objects.sort_values("picture_hash").groupby("label").head(EXAMPLES_PER_LABEL)
    return _thumbnails(originals, chosen, "label")


def _drifting(run: Run, tally: Tally) -> list[dict[str, Any]]:
    """The strangest samples, each with a random few of its strangest objects."""
    if not run.abstains:
        return []
    waters, rows = tally.waters[tally.waters["looks_like"] != ""], []
    for water in waters.nlargest(_MOST_DRIFTING, "drift").to_dict("records"):
        sample = run.samples[water["sample"]]
        objects = _first_objects(run, samples=[sample])
        odd = objects.nlargest(max(EXAMPLES_PER_LABEL, sample.strangeness.unfamiliar), "novelty")
        chosen = odd.nsmallest(EXAMPLES_PER_LABEL, "picture_hash")
        examples = _thumbnails(Originals(run), chosen, "sample").get(sample.name, [])
        share = sample.strangeness.unfamiliar / sample.scored
        rows.append(water | {"unfamiliar": share, "examples": examples})
    return rows


def _first_objects(
    run: Run,
    prepare: Callable[[pa.Table], pa.Table] = lambda piece: piece,
    samples: list[StoredSample] | None = None,
) -> pd.DataFrame:
    pieces = []
    for piece in run.objects([*Overrides.COLUMNS, "novelty"], samples):
        pieces.append(prepare(piece))
        if sum(map(len, pieces)) >= _OBJECTS_SEARCHED:
            break
    return pa.concat_tables(pieces).to_pandas()


def _thumbnails(
    originals: Originals, objects: pd.DataFrame, by: str
) -> dict[str, list[dict[str, str]]]:
    examples = defaultdict(list)
    for row in objects.sort_values("sample").itertuples():
        with suppress(SestonError, OSError):  # Counts do not need the archive to be at hand.
            _, pixels = originals.fetch(row.sample, row.object, row.picture_hash)
            title = f"{row.sample}/{row.object}"
            examples[getattr(row, by)].append({"title": title, "url": thumbnail_url(pixels)})
    return dict(examples)
