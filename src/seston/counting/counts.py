"""The counts table: a row for every sample and label."""

from typing import Any

import numpy as np
import pandas as pd

from seston.counting.amounts import Amounts, Grid
from seston.counting.poisson import counting_interval
from seston.counting.tally import Tally

COLUMNS = [
    *("sample", "series", "time", "label", "count", "low", "high"),
    *("predicted", "validated", "method", "status", "objects_per_l"),
]

WITHOUT_MODEL_ERROR = "; interval leaves out the model's errors"


def counts_table(tally: Tally) -> pd.DataFrame:
    waters, labels = tally.waters, tally.shown_labels
    has_failed = (waters["status"] == "failed").to_numpy()

    def shown(grid: Grid) -> Grid:
        return np.where(has_failed[:, None], np.nan, grid[:, : len(labels)])

    def each_label(values: Any) -> Any:
        return pd.Series(values).array.take(np.repeat(np.arange(len(waters)), len(labels)))

    total = Amounts(*map(shown, tally.known.plus(tally.estimated)))
    low, high = ([shown(grid) for grid in bound] for bound in tally.bounds())
    # Pictures that could not be read may have been of anything.
    count, unread = total.objects.round(2), waters[["unread"]].to_numpy()
    in_water = _in_the_water(total, low[1], high[1], waters[["heaviest"]].to_numpy())
    litres = waters[["volume_ml"]].to_numpy() / 1000
    columns = {name: each_label(waters[name]) for name in ("sample", "series", "time")} | {
        "label": pd.Series(labels, dtype=str).array.take(np.tile(range(len(labels)), len(waters))),
        "count": count.ravel(),
        "low": np.minimum(low[0].round(2), count).ravel(),
        "high": (np.maximum(high[0].round(2), count) + unread).ravel(),
        "predicted": pd.array(shown(tally.predicted).ravel(), "Int64"),
        "validated": pd.array(shown(tally.known.objects).ravel(), "Int64"),
        "method": each_label(_methods(tally)),
        "status": each_label(waters["status"]),
        **_concentrations("objects_per_l", in_water, 1 / litres),
    }
    if tally.has_nets:
        columns |= _concentrations("objects_per_m3", in_water, 1000 / litres)
    if waters["area_ha"].notna().any():
        columns |= _concentrations("objects_per_ha", in_water, 1 / waters[["area_ha"]].to_numpy())
    if tally.peaks is not None:
        columns |= _peak_columns(tally, tally.peaks)
    if tally.is_measured:
        is_known = np.isfinite(total.biovolume_um3).all(axis=1, keepdims=True)
        biovolume = np.where(is_known, total.biovolume_um3 / litres, np.nan)
        columns["biovolume_um3_per_l"] = biovolume.ravel()
    if tally.taxa.rows:
        columns |= _taxon_columns(tally, total, in_water, litres)
    last = ["volume_ml", "samples", "checks", "drift", "looks_like", "note"]
    columns |= {name: each_label(waters[name]) for name in last if name in waters}
    return pd.DataFrame(columns, copy=False)


def _methods(tally: Tally) -> pd.Series:
    waters, kinds = tally.waters, tally.waters["kind"]
    estimators = waters["estimator"].mask(waters["is_audited"], "audited")
    methods = (estimators + " " + kinds).str.strip().mask(kinds == "MaxN", kinds)
    methods = methods.mask((kinds != "") & (estimators == "predictions"), kinds)
    methods = methods.mask(tally.is_exact, kinds.replace("", "validated"))
    has_interval = waters["volume_ml"].notna() | waters["area_ha"].notna()
    trusts_model = has_interval & ~waters["is_audited"] & ~tally.is_exact
    methods = methods.mask(trusts_model, methods + WITHOUT_MODEL_ERROR)
    return methods.mask(waters["status"] == "failed", "")


def _in_the_water(total: Amounts, low: Grid, high: Grid, heaviest: Grid) -> list[Grid]:
    """The weighted count and its interval. An audit's margins and Poisson's are independent."""
    weighted = total.weighted
    fewest, most = counting_interval(weighted, total.squared_weights, heaviest)
    below = np.hypot(weighted - fewest, np.nan_to_num(weighted - low))
    above = np.hypot(most - weighted, np.nan_to_num(high - weighted))
    # What is surely there cannot be explained away by the two margins together.
    floor = np.nan_to_num(low) * np.divide(fewest, weighted, where=weighted > 0, out=0 * fewest)
    return [weighted, np.maximum(weighted - below, floor), weighted + above]


def _concentrations(name: str, in_water: list[Grid], factor: Grid) -> dict[str, Any]:
    names = name, f"{name}_low", f"{name}_high"
    return {name: (grid * factor).ravel() for name, grid in zip(names, in_water, strict=True)}


def _peak_columns(tally: Tally, peaks: pd.DataFrame) -> dict[str, Any]:
    cells = pd.MultiIndex.from_product([tally.waters["sample"], tally.shown_labels])
    table = peaks.set_index(["sample", "label"]).reindex(cells)
    is_film = tally.waters["is_film"].repeat(len(tally.shown_labels)).to_numpy()
    zeros = dict.fromkeys(["tracks", "max_n", "mean_per_frame"], 0)
    table.loc[is_film] = table.loc[is_film].fillna(zeros)
    table = table.astype({"tracks": "Int64", "max_n": "Int64"})
    return {name: table[name].array for name in table}


def _taxon_columns(
    tally: Tally, total: Amounts, in_water: list[Grid], litres: Grid
) -> dict[str, Any]:
    taxa = pd.DataFrame([vars(tally.taxa.taxon(label)) for label in tally.shown_labels])
    stated, levels = (taxa[name].to_numpy(float) for name in ("cells_per_object", "alert_per_l"))
    has_cells, is_seen = np.isfinite(stated), total.weighted > 0
    cells = np.where(
        has_cells & is_seen, total.cells / np.where(is_seen, total.weighted, 1), stated
    )
    columns: dict[str, Any] = {}
    if has_cells.any():
        columns |= _concentrations("cells_per_l", in_water, cells / litres)
    if np.isfinite(levels).any():
        amounts = total.weighted * np.where(has_cells, cells, 1) / litres
        columns["alert"] = pd.arrays.BooleanArray(
            (amounts >= levels).ravel(), mask=np.isnan(amounts + levels).ravel()
        )
    described = taxa[["living", "scientific_name", "aphia_id"]].astype(
        {"scientific_name": "string", "aphia_id": "Int64"}
    )
    rows = np.tile(np.arange(len(taxa)), len(tally.waters))
    return columns | {name: values.array.take(rows) for name, values in described.items()}
