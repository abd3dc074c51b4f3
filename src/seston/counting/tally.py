"""One pass over a run's objects, which everything that counts them starts from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from seston.runs.decisions import Overrides
from seston.runs.run import Run, StoredSample
from seston.runs.taxa import Taxa

MAX_LOST_SHARE = 0.001
"""A sample that lost more of its objects than this has no concentration."""

AMOUNTS = ["objects", "weighted", "biovolume_um3", "cells"]


@dataclass(frozen=True)
class Tally:
    waters: pd.DataFrame
    """A row per sample: `sample, series, time, status, is_sound, volume_ml, note`."""
    sums: pd.DataFrame
    """`sample, label, validated` and the `AMOUNTS`, for what was seen. NaN is unknown."""
    labels: list[str]
    """All that could have been seen."""
    taxa: Taxa
    is_measured: bool
    has_nets: bool
    unmatched_decisions: list[str]

    @classmethod
    def of(cls, run: Run) -> Self:
        overrides = Overrides(run.folder)
        taxa, samples = overrides.taxa, [s for s in run.samples.values() if not s.left_out]
        pieces = run.objects([*Overrides.COLUMNS, "weight", "biovolume_px"])
        sums = pa.concat_tables(_summed(overrides.decided(piece)) for piece in pieces).to_pandas()
        scales = {sample.name: sample.facts.microns_per_pixel for sample in samples}
        seen = sums["label"].unique()
        cells = sums["label"].map({label: taxa.cells_per_object(label) for label in seen})
        sums = sums.assign(
            label=sums["label"].map({label: taxa.rename(label) for label in seen}),
            biovolume_um3=sums.pop("biovolume") * sums["sample"].map(scales).astype(float) ** 3,
            cells=sums["weighted"] * cells.astype(float),
        )
        unweighted = set(sums["sample"][sums["weighted"].isna()])
        waters = pd.DataFrame(
            [_water(sample, sample.name in unweighted) for sample in samples],
            columns=["sample", "series", "time", "status", "is_sound", "volume_ml", "note"],
        ).astype({"volume_ml": float, "is_sound": bool})
        return cls(
            waters.assign(time=pd.to_datetime(waters["time"], utc=True)),
            sums,
            sorted(set(map(taxa.rename, [*run.classes, *seen])), key=lambda n: (n.casefold(), n)),
            taxa,
            run.is_measured,
            any(sample.facts.is_weighted_catch for sample in samples),
            overrides.unmatched,
        )


def _summed(objects: pa.Table) -> pa.Table:
    biovolume = objects["biovolume_px"].to_numpy() * objects["weight"].to_numpy()
    sums = (
        objects.append_column("biovolume", pa.array(biovolume))
        .group_by(["sample", "label", "validated"], use_threads=False)
        .aggregate([([], "count_all"), ("weight", "sum"), ("biovolume", "sum")])
    )
    names = {"count_all": "objects", "weight_sum": "weighted", "biovolume_sum": "biovolume"}
    return sums.rename_columns(names)


def _water(sample: StoredSample, lacks_weights: bool) -> tuple[object, ...]:
    facts, lost = sample.facts, len(sample.unreadable)
    is_sound = sample.status != "failed" and lost <= MAX_LOST_SHARE * sample.total
    obstacles = {
        "it failed": sample.status == "failed",
        f"over {MAX_LOST_SHARE:.1%} of it is unreadable": sample.status != "failed"
        and not is_sound,
        f"it lacks {' and '.join(facts.missing)}": facts.missing,
        "it may be filtered, and is not declared whole": not facts.whole,
        "an acquisition lacks acq_sub_part": lacks_weights,
    }
    reasons = [reason for reason, applies in obstacles.items() if applies]
    note = f"No concentration: {'; '.join(reasons)}." if reasons else ""
    volume = np.nan if reasons else facts.volume_ml
    return sample.name, facts.series, facts.time, sample.status, is_sound, volume, note
