"""The counts table: a row for every sample and label."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seston.runs.run import StoredSample
from seston.sources.sample import SampleFacts

COLUMNS = [
    *("sample", "series", "time", "label", "count", "low", "high"),
    *("predicted", "validated", "method", "status", "objects_per_l"),
]

MAX_LOST_SHARE = 0.001
"""A sample that lost more of its objects than this has no concentration."""


def count_objects(
    samples: Sequence[StoredSample], classes: Iterable[str], objects: Iterable[pa.Table]
) -> pd.DataFrame:
    labels, (total, validated, weighted) = _tally(samples, classes, objects)
    has_failed = np.array([sample.status == "failed" for sample in samples], bool)
    total[has_failed] = validated[has_failed] = np.nan
    is_checked = validated.sum(axis=1) == [sample.total for sample in samples]
    exact = np.where(is_checked[:, None], total, np.nan)
    litres = np.array([_countable_litres(sample) for sample in samples])
    methods = np.where(is_checked, "validated", np.where(has_failed, "", "predictions"))

    def each_label(values: Iterable[object]) -> NDArray[np.object_]:
        return np.repeat(np.array(list(values), object), len(labels))

    return pd.DataFrame(
        {
            "sample": each_label(sample.name for sample in samples),
            "series": each_label(series_name(sample.facts) for sample in samples),
            "time": pd.to_datetime(each_label(sample.facts.time for sample in samples), utc=True),
            "label": np.tile(np.array(labels, object), len(samples)),
            "count": total.ravel(),
            "low": exact.ravel(),
            "high": exact.ravel(),
            "predicted": pd.array((total - validated).ravel(), "Int64"),
            "validated": pd.array(validated.ravel(), "Int64"),
            "method": each_label(methods.tolist()),
            "status": each_label(sample.status for sample in samples),
            "objects_per_l": (weighted / litres[:, None]).ravel(),
        }
    )


def series_name(facts: SampleFacts) -> str:
    depth = None if facts.depth_m is None else f"{facts.depth_m:g} m"
    return " / ".join(filter(None, [facts.instrument, facts.site, depth]))


def _countable_litres(sample: StoredSample) -> float:
    is_sound = sample.status != "failed" and len(sample.unreadable) <= MAX_LOST_SHARE * sample.total
    return sample.facts.volume_ml / 1000 if is_sound and sample.facts.volume_ml else np.nan


def _tally(
    samples: Sequence[StoredSample], classes: Iterable[str], objects: Iterable[pa.Table]
) -> tuple[list[str], NDArray[np.float64]]:
    """The labels, and the objects, validated objects and weights by sample and label."""
    sums = pa.concat_tables(
        piece.group_by(["sample", "label"], use_threads=False).aggregate(
            [([], "count_all"), ("validated", "sum"), ("weight", "sum")]
        )
        for piece in objects
    )
    labels = sorted({*classes, *pc.unique(sums["label"]).to_pylist()}, key=str.casefold)
    cells = (
        pc.index_in(sums["sample"], pa.array([s.name for s in samples], pa.string())).to_numpy(),
        pc.index_in(sums["label"], pa.array(labels)).to_numpy(),
    )
    tallies = np.zeros((3, len(samples), len(labels)))
    for tally, column in zip(tallies, ["count_all", "validated_sum", "weight_sum"], strict=True):
        np.add.at(tally, cells, sums[column].to_numpy())
    return labels, tallies
