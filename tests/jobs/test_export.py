import json
import shutil

import pytest

import seston
from seston import SestonError
from seston.datasets.labelled import read_labelled

AWKWARD = ["../../out", "=1+1", "<b>egg</b>", "C:\\x", "..", "nul"]


def test_folders_hold_every_file_unchanged(run, cruise, model, tmp_path):
    shutil.copytree(cruise / "station2", cruise / "station3")
    seston.classify(cruise, model, run)
    seston.export(run, "folders", tmp_path / "sorted")
    files = list(tmp_path.glob("sorted/*/*"))
    assert sorted(f.read_bytes() for f in files) == sorted(
        f.read_bytes() for f in cruise.glob("*/*")
    )
    assert sum(f.parent.name == "copepod" for f in files) == 10


def test_awkward_labels_stay_text_and_inside_the_folder(model, labelled, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    card = json.loads((folder / "model.json").read_text()) | {"classes": AWKWARD}
    (folder / "model.json").write_text(json.dumps(card))
    run = seston.classify(labelled, folder, tmp_path / "run").path
    seston.export(run, "folders", tmp_path / "a/b/sorted")
    assert len(list(tmp_path.rglob("*.jpg"))) == len(list(tmp_path.glob("a/b/sorted/*/*"))) == 180
    sorted_again = read_labelled(tmp_path / "a/b/sorted").without_unclassified()
    assert set(sorted_again.table["label"]) == set(AWKWARD)
    seston.count(run)
    page = (run / "report.html").read_text()
    assert "<b>egg" not in page and "&lt;b&gt;egg" in page
    assert '"\'=1+1"' in (run / "counts.csv").read_text()


def test_a_changed_picture_is_listed_and_not_exported(run, cruise, tmp_path):
    shutil.copy(cruise / "station2/0002.jpg", cruise / "station2/0001.jpg")
    result = seston.export(run, "folders", tmp_path / "sorted")
    assert result.objects == 47 and "0001.jpg: it has changed" in result.problems[0]


def test_root_finds_a_moved_archive(run, cruise, tmp_path):
    moved = cruise.rename(tmp_path / "renamed")
    with pytest.raises(SestonError, match="--root"):
        seston.export(run, "folders", tmp_path / "sorted")
    assert seston.export(run, "folders", tmp_path / "sorted", root=moved).objects == 48
    assert seston.count(run)["count"].sum() == 48


def test_an_export_inside_the_input_is_not_counted_again(run, cruise, model):
    seston.export(run, "folders", cruise / "sorted")
    assert seston.classify(cruise, model, run).objects == 48
    assert seston.inspect(cruise / "sorted")["objects"].sum() == 48
