import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from helpers import nonzero

import seston
from seston.runs.decisions import Decision, record
from seston.runs.taxa import Taxa


@pytest.fixture
def decided(run, cruise, model):
    """The run, in which a person has called the first diatom an egg."""
    row = seston.classify(cruise, model, run).table().iloc[8]
    decision = Decision(row["sample"], row["object"], row["picture_hash"], "egg", "Åsa")
    record(run, [decision._replace(label="mistake"), decision], "test")
    return run


def test_a_decision_overrides_the_model(decided):
    counts = seston.count(decided).set_index(["sample", "label"])
    assert counts.loc[("cruise/station10", "egg"), ["predicted", "validated"]].tolist() == [0, 1]
    assert counts.loc[("cruise/station10", "centric diatom"), "count"] == 39
    assert "mistake" not in counts.index.get_level_values("label")


def test_decisions_survive_overwriting_and_relabelling(decided, cruise, model, tmp_path):
    seston.classify(cruise, model, decided, overwrite=True)
    for _ in range(2):
        relabelled = seston.classify(decided, model, tmp_path / "again")
    assert relabelled.table().query("validated")["label"].tolist() == ["egg"]
    with closing(sqlite3.connect(relabelled.path / "labels.sqlite")) as store:
        assert store.execute("SELECT count(*) FROM decisions").fetchone() == (2,)


def test_a_decision_never_passes_to_another_picture_of_that_name(decided, cruise, model):
    shutil.copy(cruise / "station10/0002.jpg", cruise / "station10/0001.jpg")
    seston.classify(cruise, model, decided)
    assert nonzero(seston.count(decided))["cruise/station10", "centric diatom"] == 40
    assert "0001.jpg matches no picture" in (decided / "report.html").read_text()


def test_the_taxa_mapping_merges_predictions_and_decisions_alike(decided):
    taxa = pd.DataFrame({"label": ["egg", "centric diatom"], "becomes": "round"})
    assert nonzero(seston.count(decided, taxa=taxa))["cruise/station10", "round"] == 40


def test_decisions_cannot_be_changed_or_removed(decided):
    with closing(sqlite3.connect(decided / "labels.sqlite")) as store:
        for statement in ("DELETE FROM decisions", "UPDATE decisions SET label = 'x'"):
            with pytest.raises(sqlite3.IntegrityError, match="only appended"):
                store.execute(statement)


def test_names_from_review_and_from_a_taxa_table_form_one_mapping(decided):
    Taxa.add_renaming(decided, "egg", "centric diatom")
    taxa = pd.DataFrame({"label": ["centric diatom"], "becomes": "round"})
    assert nonzero(seston.count(decided, taxa=taxa))["cruise/station10", "round"] == 40
    Taxa.add_renaming(decided, "egg", "egg")
    assert nonzero(seston.count(decided))["cruise/station10", "egg"] == 1
