"""The count report's plots."""

import math
from typing import Any

import matplotlib.dates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from seston.counting.spectra import Spectrum
from seston.reports.figures import COLOURS, GREY, drawing, figure_url, shortened

MAX_SERIES = 6
MAX_PANELS = 12

_ACROSS = 3
_MOST_MARKED_POINTS = 150
_MOST_BAND_POINTS = 500


def time_series(counts: pd.DataFrame, labels: list[str], levels: dict[str, float]) -> str | None:
    """A panel for each label and a line for each series, if any series has two times."""
    amount = "objects_per_l" if counts["objects_per_l"].notna().any() else "count"
    dated = counts[counts["label"].isin(labels)].dropna(subset=["time", amount])
    times = dated.groupby("series")["time"].nunique().sort_values(ascending=False, kind="stable")
    labels = [label for label in labels if dated[amount][dated["label"] == label].any()]
    if not labels or times.empty or times.iloc[0] < 2:
        return None
    rows = math.ceil(len(labels) / _ACROSS)
    with drawing(10, 0.5 + 1.9 * rows) as figure:
        for at, label in enumerate(labels, start=1):
            axes = figure.add_subplot(rows, _ACROSS, at)
            own = dated[dated["label"] == label].sort_values("time")
            shown = (
                "cells_per_l"
                if "cells_per_l" in own and own["cells_per_l"].notna().any()
                else amount
            )
            for series, colour in zip(
                times.index[:MAX_SERIES], COLOURS[::2] + COLOURS[1::2], strict=False
            ):
                points = own[own["series"] == series]
                marker = "." if len(points) <= _MOST_MARKED_POINTS else ""
                name = shortened(series or "unnamed series", 40)
                moments = points["time"].dt.tz_localize(None).to_numpy()
                axes.plot(
                    moments,
                    points[shown],
                    marker=marker,
                    color=colour,
                    lw=1,
                    label=name,
                    clip_on=False,
                )
                _shade_interval(axes, moments, points, shown, colour)
            if label in levels and amount != "count":
                axes.axhline(levels[label], color="#c8551b", ls="--", lw=1)
            axes.set_title(shortened(label), loc="left")
            axes.set_ylabel(shown.replace("_per_l", " per litre"))
            axes.set_ylim(bottom=0)
            ticks = matplotlib.dates.AutoDateLocator(minticks=3, maxticks=6)
            axes.xaxis.set(
                major_locator=ticks, major_formatter=matplotlib.dates.ConciseDateFormatter(ticks)
            )
        figure.legend(
            handles=figure.axes[0].lines[: min(len(times), MAX_SERIES)],
            loc="outside upper left",
            ncols=3,
        )
        return figure_url(figure)


def _shade_interval(axes: Axes, moments: Any, points: pd.DataFrame, name: str, colour: str) -> None:
    """Where points crowd, the band is the envelope of theirs."""
    ends = ("low", "high") if name == "count" else (f"{name}_low", f"{name}_high")
    step = 1 + len(points) // _MOST_BAND_POINTS
    crowds = points[list(ends)].groupby(np.arange(len(points)) // step)
    low, high = crowds[ends[0]].min(), crowds[ends[1]].max()
    axes.fill_between(moments[::step], low, high, color=colour, alpha=0.2, lw=0)


def spectra_figure(spectra: list[Spectrum], coloured: list[str]) -> str | None:
    if not spectra:
        return None
    across = min(2, len(spectra))
    rows = math.ceil(len(spectra) / across)
    with drawing(10, 2.8 * rows) as figure:
        for at, spectrum in enumerate(spectra, start=1):
            axes, amounts = figure.add_subplot(rows, across, at), spectrum.amounts
            total = amounts.sum(axis=1)
            axes.plot(total.where(total > 0), "o-", color=GREY, lw=3, ms=6)
            for label, colour in zip(coloured, COLOURS, strict=False):
                if label in amounts:
                    axes.plot(amounts[label].where(amounts[label] > 0), ".-", color=colour, lw=1)
            axes.set_title(shortened(spectrum.series, 50), loc="left")
            axes.set_xscale("log", base=2)
            axes.set(
                yscale="log",
                xlabel=f"equivalent diameter ({'µm' if spectrum.in_microns else 'pixels'})",
                ylabel="objects" + " per litre" * spectrum.per_litre,
            )
            axes.xaxis.set_major_formatter("{x:g}")
            axes.yaxis.set(major_formatter="{x:,.10g}", minor_formatter="")
        return figure_url(figure)
