"""One pass over a run's objects, which everything that counts them starts from."""

from dataclasses import dataclass
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seston.counting.films import PEAK_COLUMNS, FilmCount
from seston.counting.waters import WATER_COLUMNS, water_of
from seston.runs.decisions import NOT_OBJECTS
from seston.runs.overrides import Overrides
from seston.runs.run import Run
from seston.runs.taxa import Taxa

AMOUNTS = ["objects", "weighted", "biovolume_um3", "cells"]

_COLUMNS = [*Overrides.COLUMNS, "weight", "biovolume_px"]


@dataclass(frozen=True)
class Tally:
    waters: pd.DataFrame
    """A row of `WATER_COLUMNS` for each sample."""
    sums: pd.DataFrame
    """`sample, label, validated` and the `AMOUNTS`, for what was seen. NaN is unknown."""
    peaks: pd.DataFrame | None
    """`sample, label` and the `PEAK_COLUMNS`, if the run has films."""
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
        plain = run.objects(_COLUMNS, [sample for sample in samples if not sample.has_film])
        pieces, films = [_summed(overrides.decided(piece)) for piece in plain], {}
        for sample in (sample for sample in samples if sample.has_film):
            objects = pa.concat_tables(map(overrides.decided, run.objects(_COLUMNS, [sample])))
            labels = objects.select(["object", "label"]).to_pandas().set_index("object")["label"]
            film = films[sample.name] = FilmCount.of(
                sample, labels[~labels.isin(NOT_OBJECTS)].map(taxa.rename)
            )
            is_counted = pc.is_in(objects["object"], pa.array(film.counted, pa.string()))
            pieces.append(_summed(objects.filter(is_counted)))
        sums = pa.concat_tables(pieces).to_pandas()
        sums = sums[~sums["label"].isin(NOT_OBJECTS)]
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
            [water_of(s, s.name in unweighted, films.get(s.name)) for s in samples],
            columns=WATER_COLUMNS,
        ).astype({"volume_ml": float, "area_ha": float, "is_sound": bool})
        peaks = None
        if films:
            peaks = pd.concat(film.peaks.assign(sample=name) for name, film in films.items())
            sums = _with_max_n(sums, peaks, waters["sample"][waters["method"] == "MaxN"])
        return cls(
            waters.assign(time=pd.to_datetime(waters["time"], utc=True)),
            sums,
            peaks if peaks is None else peaks[["sample", "label", *PEAK_COLUMNS]],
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


def _with_max_n(sums: pd.DataFrame, peaks: pd.DataFrame, fixed: pd.Series) -> pd.DataFrame:
    """Before a fixed camera animals leave and return, so only the most seen at once is sure."""
    is_fixed, keys = sums["sample"].isin(fixed), ["sample", "label"]
    checked = sums[is_fixed].groupby(keys, as_index=False)["validated"].all()
    most = checked.merge(peaks, on=keys)
    most = most[[*keys, "validated"]].assign(objects=most["max_n"], weighted=most["max_n"])
    return pd.concat([sums[~is_fixed], most], ignore_index=True)
