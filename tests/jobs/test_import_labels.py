import shutil

import pandas as pd
import pytest
from helpers import TINY, nonzero

import seston
from seston import SestonError


def test_a_table_as_people_type_it(run, tmp_path):
    (tmp_path / "l.csv").write_text(
        "Checked in May\n\nSample;Object;Label\nStation10;1;Egg sac\nstation10;0002.JPG;egg_sac\n"
        "station10;0003.jpg;COPEPOD\nstation10;0004.jpg;\nstation10;0099.jpg;egg\n;0001.jpg;egg\n"
    )
    result = seston.import_labels(run, tmp_path / "l.csv")
    assert (result.decisions, result.new_classes) == (3, ["Egg sac"])
    assert [line.split(", ")[1] for line in result.unmatched] == ["row 8", "row 9"]
    counts = nonzero(seston.count(run))
    assert (counts["cruise/station10", "Egg sac"], counts["cruise/station10", "copepod"]) == (2, 1)
    assert seston.import_labels(run, tmp_path / "l.csv").decisions == 0


def test_a_contradiction_imports_nothing(run):
    labels = pd.DataFrame({"object": ["0030.jpg", "0020.jpg", "20"], "label": ["a", "b", "c"]})
    with pytest.raises(SestonError, match="two labels"):
        seston.import_labels(run, labels)
    assert seston.count(run)["validated"].sum() == 0


def test_only_the_edited_rows_of_an_objects_table_are_decisions(run, tmp_path):
    table = pd.read_csv(seston.export(run, "csv", tmp_path / "all.csv").path)
    table.loc[5, "label"] = "egg"
    assert seston.import_labels(run, table).decisions == 1


def test_sorted_folders_are_matched_by_their_pixels_and_alone_train_a_model(run, cruise, tmp_path):
    for number, file in enumerate(sorted((cruise / "station10").iterdir())[:24]):
        (folder := tmp_path / "sorted" / ["left", "right", "ambiguous"][number % 3]).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(file, folder / f"renamed {number}.jpg")
    assert seston.import_labels(run, tmp_path / "sorted").decisions == 24
    model = seston.train(run, tmp_path / "m", steps=2, settings=TINY).path
    assert (
        seston.load(model).classes == ["left", "right"]
        and len(pd.read_csv(model / "split.csv")) == 16
    )
