import numpy as np
import pandas as pd
import pytest
from helpers import cut_off
from instruments import NEW_BIN, grey, write_annotations, write_bin

import seston
from seston import SestonError

BINS = ["D20241230T080000_IFCB1", "D20250105T230000_IFCB1", "D20250106T000000_IFCB1"]


@pytest.fixture
def weeks(tmp_path, random, model):
    """Two bins in one ISO week, one in the next, and another instrument's. All hold eggs."""
    for name, eggs in zip([*BINS, "D20241230T080000_IFCB2"], [2, 6, 3, 1], strict=True):
        write_bin(tmp_path / "raw", grey(random, eggs), name)
        write_annotations(tmp_path / "raw", ["egg"] * eggs, name)
    sheet = pd.DataFrame({"sample": [*BINS, "*_IFCB2"], "imaged_ml": [1, 4, 2, 5]})
    return seston.classify(tmp_path / "raw", model, tmp_path / "run", samples=sheet).path


def eggs(counts, *columns):
    return counts[counts["label"] == "egg"][list(columns)].to_numpy().tolist()


def test_a_fully_validated_sample_is_exact_and_unseen_taxa_are_zero(weeks):
    counts = seston.count(weeks).query(f"sample == '{BINS[1]}'")
    assert eggs(counts, "low", "high", "predicted", "method", "objects_per_l") == [
        [6, 6, 0, "validated", 1500]
    ]
    assert counts.query("label != 'egg'")["objects_per_l"].tolist() == [0] * 7


def test_pooling_adds_counts_and_volumes_within_a_series(weeks):
    assert eggs(seston.count(weeks, by="week"), "series", "sample", "count", "objects_per_l") == [
        ["IFCB1", "2025-W01", 8, 1600],
        ["IFCB1", "2025-W02", 3, 1500],
        ["IFCB2", "2025-W01", 1, 200],
    ]
    assert eggs(seston.count(weeks, by="Month"), "sample", "samples")[:2] == [
        ["2024-12", 1],
        ["2025-01", 2],
    ]
    assert "over time" in (weeks / "report.html").read_text()


def test_pools_leave_out_samples_that_have_no_concentration(weeks, tmp_path, model):
    sheet = pd.DataFrame({"sample": [BINS[0]], "filtered_l": [5]})
    (tmp_path / f"raw/{BINS[2]}.roi").unlink()
    seston.classify(tmp_path / "raw", model, weeks, samples=sheet)
    first, second, _ = eggs(
        seston.count(weeks, by="week"), "count", "objects_per_l", "status", "note"
    )
    assert first == [6, 1500, "ok", "Samples left out: 1."]
    assert np.isnan(second[0]) and second[2] == "failed"


def test_samples_without_times_cannot_be_pooled(run):
    with pytest.raises(SestonError, match="No sample has a time"):
        seston.count(run, by="day")


@pytest.mark.parametrize(("lost", "has_concentration"), [(1, True), (2, False)])
def test_a_sample_may_lose_a_thousandth_of_its_objects(tmp_path, model, lost, has_concentration):
    roi = write_bin(tmp_path, [np.zeros((2, 2), np.uint8)] * 1000).with_suffix(".roi")
    roi.write_bytes(bytes(4 * (1000 - lost)))
    counts = seston.count(seston.classify(roi, model, tmp_path / "run").path)
    assert set(counts["status"]) == {"incomplete"} and counts["count"].sum() == 1000 - lost
    assert set(counts["objects_per_l"].notna()) == {has_concentration}
    assert counts["low"].isna().all()


def test_a_failed_sample_has_no_count(tmp_path, random, model):
    write_bin(tmp_path, grey(random, 3)).with_suffix(".roi").write_bytes(b"")
    counts = seston.count(seston.classify(tmp_path, model, tmp_path / "run").path)
    assert set(counts["status"]) == {"failed"}
    assert counts[["count", "predicted", "validated", "objects_per_l"]].isna().all(axis=None)


def test_merged_classes_keep_their_own_cells_and_raise_an_alert(tmp_path, random, model):
    write_bin(tmp_path / "raw", grey(random, 4), seconds=240.4)
    write_annotations(tmp_path / "raw", ["Pn_chain", "Pn_chain", "Pn_cell", "dirt"])
    run = seston.classify(tmp_path / "raw", model, tmp_path / "run").path
    (tmp_path / "taxa.csv").write_text(
        "Class;Merge into;Living;Cells per object;Alert per L;WoRMS id\n"
        "pn chain;Pn;;4,5;;149151\nPn_cell;pn;;1;;\nPn;;yes;;10 000;\nDirt;;no;;;\n"
    )
    seston.count(run, taxa=tmp_path / "taxa.csv")
    counts = seston.count(run).set_index("label")
    assert counts.loc["Pn", ["count", "cells_per_l", "aphia_id"]].tolist() == pytest.approx(
        [3, 10_000, 149151]
    )
    assert counts["alert"].dropna().to_dict() == {"Pn": True}
    assert not counts["living"]["dirt"] and np.isnan(counts["cells_per_l"]["dirt"])
    page = (run / "report.html").read_text()
    assert "Alert levels reached" in page and NEW_BIN in page
    plain = seston.count(run, taxa=pd.DataFrame({"label": ["dirt"], "living": ["no"]}))
    assert "Pn_chain" in set(plain["label"])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"becomes": ["b", "a"]}, "circle"),
        ({"becomes": "c", "living": ["yes", "no"]}, "differ in living"),
        ({"aphia_id": ["12", "Calanus"]}, "row 2: aphia_id 'Calanus'"),
    ],
)
def test_a_contradictory_taxa_table_is_refused_and_not_kept(run, rows, cause):
    with pytest.raises(SestonError, match=cause):
        seston.count(run, taxa=pd.DataFrame({"label": ["a", "b"]} | rows))
    assert "living" not in seston.count(run)


def test_intervals_allow_for_lost_pictures_and_for_counting_error(weeks, tmp_path, model):
    counts = seston.count(weeks).query(f"sample == '{BINS[1]}'").set_index("label")
    ends = counts[["objects_per_l_low", "objects_per_l_high"]] * 0.004
    # Garwood's exact limits for six and for none.
    assert ends.loc["egg"].tolist() == pytest.approx([2.202, 13.06], abs=0.01)
    assert ends.loc["copepod"].tolist() == pytest.approx([0, 3.689], abs=0.01)
    cut_off(tmp_path / f"raw/{BINS[1]}.roi")
    seston.classify(tmp_path / "raw", model, weeks)
    assert eggs(seston.count(weeks).query(f"sample == '{BINS[1]}'"), "low", "high") == [[4, 6]]
