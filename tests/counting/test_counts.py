from pathlib import Path

import numpy as np
import pyarrow as pa

from seston.counting.counts import count_objects
from seston.runs.run import StoredSample, Stretch
from seston.sources.sample import SampleFacts


def counts_of(scored, total, lost=0, validated=False):
    facts = SampleFacts(instrument="IFCB", site="pier", depth_m=2, volume_ml=500)
    unreadable = dict.fromkeys(map(str, range(lost)), "")
    stretches = [Stretch(1, 0, scored)]
    sample = StoredSample("s", "folder", Path(), ".", "", total, True, facts, stretches, unreadable)
    row = {"sample": "s", "label": "a", "validated": validated, "weight": 4.0}
    objects = pa.Table.from_pylist([row] * (scored + 1)).slice(1)
    return count_objects([sample], ["a", "b"], [objects]).set_index("label")


def test_concentrations_use_the_weights_and_unseen_taxa_are_zero():
    counts = counts_of(scored=10, total=10)
    assert counts[["count", "objects_per_l"]].to_numpy().tolist() == [[10, 80], [0, 0]]
    assert counts["series"]["a"] == "IFCB / pier / 2 m"
    assert counts["low"].isna().all()


def test_a_sample_that_lost_over_a_thousandth_has_no_concentration():
    assert counts_of(scored=999, total=1000, lost=1)["objects_per_l"]["a"] == 7992
    counts = counts_of(scored=998, total=1000, lost=2)
    assert counts["status"]["a"] == "incomplete" and np.isnan(counts["objects_per_l"]["a"])


def test_a_failed_sample_has_no_count():
    for counts in (counts_of(scored=0, total=3, lost=3), counts_of(scored=5, total=9)):
        assert set(counts["status"]) == {"failed"}
        assert counts[["count", "predicted", "validated", "objects_per_l"]].isna().all(axis=None)


def test_a_fully_validated_sample_is_exact():
    row = counts_of(scored=3, total=3, validated=True).loc["a"]
    assert row[["low", "high", "predicted", "method"]].tolist() == [3, 3, 0, "validated"]
