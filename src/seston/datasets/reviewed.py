"""A run as a labelled set. People's decisions are its labels."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from seston.common.errors import SestonError
from seston.datasets.labelled_set import COLUMNS, LabelledSet
from seston.runs import schema
from seston.runs.audits import drawn_hashes
from seston.runs.decisions import NOT_CLASSES
from seston.runs.originals import Originals
from seston.runs.overrides import Overrides
from seston.runs.run import Run


def from_run(folder: Path, with_predictions: bool = False, with_audits: bool = True) -> LabelledSet:
    """A model's labels come only on request, and are marked as not reviewed."""
    run, overrides = Run(folder), Overrides(folder)
    pieces = map(overrides.apply, run.objects(Overrides.COLUMNS))
    rows = pa.concat_tables(
        p if with_predictions else p.filter(p["validated"]) for p in pieces
    ).to_pandas()
    rows = rows[~rows["label"].isin(NOT_CLASSES)]
    if rows.empty and with_predictions:
        raise SestonError(f"{folder} holds no objects that have a class.")
    if rows.empty:
        raise SestonError(f"Nobody has labelled anything in {folder}. Use `seston review` first.")
    is_drawn = rows["picture_hash"].isin(
        np.array([] if with_audits else drawn_hashes(folder), np.uint64)
    )
    if is_drawn.all():
        raise SestonError(
            f"All labels in {folder} come from audits, which training would spend. Label other "
            "objects, or add --with-audits."
        )
    rows = rows[~is_drawn].reset_index(drop=True)
    left_out = f"Left out, since an audit drew them: {is_drawn.sum():,}."
    table = rows.assign(path=rows["sample"] + "/" + rows["object"], split="")[COLUMNS].astype(
        object
    )
    if with_predictions:
        table["reviewed"] = np.where(rows["validated"], "yes", "no")
    originals = Originals(run)
    keys = rows[["sample", "object", "picture_hash"]].itertuples(index=False)
    return LabelledSet(
        str(folder),
        table,
        [partial(originals.read, *key) for key in keys],
        [str(folder / schema.SETTINGS)],
        [run.samples[name].facts.microns_per_pixel or np.nan for name in rows["sample"]],
        [left_out] * bool(is_drawn.any()),
        objects=rows["object"].tolist(),
    )


def is_reviewed(table: pd.DataFrame) -> pd.Series:
    typed = table.get("reviewed", pd.Series("yes", table.index))
    return ~typed.astype(str).str.lower().isin(["no", "n", "false", "0"])
