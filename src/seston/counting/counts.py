"""The counts table: a row for every sample and label."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seston.counting.tally import Tally

COLUMNS = [
    *("sample", "series", "time", "label", "count", "low", "high"),
    *("predicted", "validated", "method", "status", "objects_per_l"),
]

Grid = NDArray[np.float64]
"""Samples by labels."""


def counts_table(tally: Tally) -> pd.DataFrame:
    waters, sums, labels = tally.waters, tally.sums, tally.labels
    cells = pd.Index(waters["sample"]).get_indexer(sums["sample"]) * len(labels)
    cells += pd.Index(labels).get_indexer(sums["label"])
    has_failed = (waters["status"] == "failed").to_numpy()

    def grid(amounts: pd.Series) -> Grid:
        totals = np.bincount(cells, amounts.to_numpy(float), len(waters) * len(labels))
        return np.where(has_failed[:, None], np.nan, totals.reshape(len(waters), len(labels)))

    def each_label(values: Any) -> Any:
        return pd.Series(values).repeat(len(labels)).array

    total, validated = grid(sums["objects"]), grid(sums["objects"] * sums["validated"])
    is_checked = (validated == total).all(axis=1) & (waters["status"] == "ok").to_numpy()
    exact = np.where(is_checked[:, None], total, np.nan).ravel()
    methods = np.where(
        is_checked & (waters["method"] == "predictions"), "validated", waters["method"]
    )
    methods[has_failed] = ""
    litres = waters["volume_ml"].to_numpy()[:, None] / 1000
    per_litre = grid(sums["weighted"]) / litres
    columns = {name: each_label(waters[name]) for name in ("sample", "series", "time")} | {
        "label": np.tile(np.array(labels, object), len(waters)),
        "count": total.ravel(),
        "low": exact,
        "high": exact,
        "predicted": pd.array((total - validated).ravel(), "Int64"),
        "validated": pd.array(validated.ravel(), "Int64"),
        "method": each_label(methods.astype(object)),
        "status": each_label(waters["status"]),
        "objects_per_l": per_litre.ravel(),
    }
    if tally.has_nets:
        columns["objects_per_m3"] = 1000 * per_litre.ravel()
    if waters["area_ha"].notna().any():
        columns["objects_per_ha"] = (
            grid(sums["weighted"]) / waters[["area_ha"]].to_numpy()
        ).ravel()
    if tally.peaks is not None:
        columns |= _peak_columns(tally, tally.peaks)
    if tally.is_measured:
        biovolume = grid(sums["biovolume_um3"])
        is_known = np.isfinite(biovolume).all(axis=1, keepdims=True)
        columns["biovolume_um3_per_l"] = np.where(is_known, biovolume / litres, np.nan).ravel()
    if tally.taxa.rows:
        columns |= _taxon_columns(tally, per_litre, grid(sums["cells"]) / litres)
    last = ["volume_ml", *["samples"] * ("samples" in waters), "note"]
    return pd.DataFrame(columns | {name: each_label(waters[name]) for name in last})


def _peak_columns(tally: Tally, peaks: pd.DataFrame) -> dict[str, Any]:
    cells = pd.MultiIndex.from_product([tally.waters["sample"], tally.labels])
    table = peaks.set_index(["sample", "label"]).reindex(cells)
    is_film = tally.waters["is_film"].repeat(len(tally.labels)).to_numpy()
    zeros = dict.fromkeys(["tracks", "max_n", "mean_per_frame"], 0)
    table.loc[is_film] = table.loc[is_film].fillna(zeros)
    table = table.astype({"tracks": "Int64", "max_n": "Int64"})
    return {name: table[name].array for name in table}


def _taxon_columns(tally: Tally, objects_per_l: Grid, cells_per_l: Grid) -> dict[str, Any]:
    taxa = pd.DataFrame([vars(tally.taxa.taxon(label)) for label in tally.labels])
    has_cells = taxa["cells_per_object"].notna().to_numpy()
    levels = taxa["alert_per_l"].to_numpy(float)
    columns = {}
    if has_cells.any():
        columns["cells_per_l"] = np.where(has_cells, cells_per_l, np.nan).ravel()
    if np.isfinite(levels).any():
        amounts = np.where(has_cells, cells_per_l, objects_per_l)
        columns["alert"] = pd.arrays.BooleanArray(
            (amounts >= levels).ravel(), mask=np.isnan(amounts + levels).ravel()
        )
    described = taxa[["living", "scientific_name", "aphia_id"]].astype(
        {"scientific_name": "string", "aphia_id": "Int64"}
    )
    rows = np.tile(np.arange(len(taxa)), len(tally.waters))
    return columns | {name: values.array.take(rows) for name, values in described.items()}
