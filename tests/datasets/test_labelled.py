import shutil

import pandas as pd
import pytest

from seston import SestonError
from seston.datasets.labelled import read_labelled


def test_given_splits_are_recognised_in_any_spelling(labelled, tmp_path):
    for folder in ("Train/copepod", "valid/Copepod", "TEST/egg%3Cother"):
        shutil.copytree(labelled / "copepod", tmp_path / folder)
    found = read_labelled(tmp_path).table.drop_duplicates("split").set_index("split")["label"]
    assert found.to_dict() == {"train": "copepod", "val": "copepod", "test": "egg<other"}


def test_a_tables_paths_start_from_its_own_folder(labelled, tmp_path):
    shutil.copytree(labelled / "copepod", tmp_path / "images")
    rows = "File;Taxon;Sample;Microns per pixel\nimages\\0001.jpg;a;s1;2,5\nimages/0002.jpg;;s1;\n"
    (tmp_path / "labels.csv").write_text(rows)
    found = read_labelled(tmp_path / "labels.csv")
    assert found.readers[0]().ndim == 3
    assert (found.table["sample"].tolist(), found.microns_per_pixel) == (["s1"], [2.5])
    assert "no label: rows 3" in found.notes[0]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"split": "holdout"}, "'holdout' is not train"),
        ({"microns_per_pixel": "-1"}, "not a positive number"),
        ({"path": ["nowhere.png"]}, "None of the images"),
    ],
)
def test_a_wrong_cell_is_named(labelled, columns, cause):
    table = pd.DataFrame({"path": [labelled / "copepod/0001.jpg"], "label": "a"} | columns)
    with pytest.raises(SestonError, match=cause):
        read_labelled(table)


def test_a_folder_without_classes_is_refused(labelled):
    with pytest.raises(SestonError, match="no class folders"):
        read_labelled(labelled / "copepod")
