import shutil

import pytest
from instruments import write_flowcam

import seston
from seston.datasets.specimens import draw_specimen
from seston.inference.shipped import DEMO_MODEL

NAME = "north-sea-flowcam"


def test_the_shipped_models_stay_small():
    assert sum(file.stat().st_size for file in DEMO_MODEL.parent.glob("*/*")) < 40e6


def test_it_classifies_a_run_by_name_and_doubts_what_is_no_plankton(tmp_path, random):
    write_flowcam(tmp_path / "raw", list(random.integers(0, 256, (4, 30, 30, 3), "uint8")))
    objects = seston.classify(tmp_path / "raw", NAME, tmp_path / "run").table()
    assert objects["reason"].tolist() == ["unfamiliar"] * 4
    assert "Bellerochea" in set(seston.count(tmp_path / "run")["label"])


def test_its_weights_start_another_model_and_agree_with_its_graph(labelled, tmp_path, random):
    started = seston.train(labelled, tmp_path / "m", start=NAME, steps=0, settings={"int8": False})
    picture = draw_specimen("copepod", random)
    assert seston.load(started.path).features(picture)[0, :1280] == pytest.approx(
        seston.load(NAME).features(picture)[0, :1280], abs=0.05
    )


def test_a_users_own_folder_comes_before_the_name(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DEMO_MODEL, NAME)
    assert seston.load(NAME).classes == model.classes
