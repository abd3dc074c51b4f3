import shutil

import pytest

import seston
from seston import SestonError


def listed(*inputs):
    return dict(seston.inspect(inputs)[["sample", "objects"]].to_numpy().tolist())


def test_samples_are_named_from_the_input_down_in_natural_order(cruise, monkeypatch):
    monkeypatch.chdir(cruise)
    assert list(listed(".").items()) == [("cruise/station2", 8), ("cruise/station10", 40)]


def test_clutter_is_ignored_and_odd_names_are_not(cruise):
    station = cruise / "station2"
    for name in ("._0001.jpg", "Thumbs.db", "notes.txt", "größe 水.JPG", "really a jpeg.png"):
        shutil.copy(station / "0001.jpg", station / name)
    shutil.copytree(station, cruise / "__MACOSX")
    (station / "loop").symlink_to(cruise)
    assert listed(cruise) == {"cruise/station2": 10, "cruise/station10": 40}


def test_a_sample_reached_twice_counts_once(cruise, tmp_path, capsys):
    backup = shutil.copytree(cruise, tmp_path / "backup/cruise")
    assert listed(cruise, backup, cruise / "station2") == listed(cruise)
    assert capsys.readouterr().err.count("counts once") == 3


def test_different_samples_of_one_name_are_refused(cruise, tmp_path):
    other = shutil.copytree(cruise, tmp_path / "other/cruise")
    shutil.copy(other / "station2/0002.jpg", other / "station2/0001.jpg")
    with pytest.raises(SestonError, match="would both be the sample 'cruise/station2'"):
        listed(cruise, other)


def test_an_input_without_images_is_an_error(cruise, tmp_path):
    (tmp_path / "empty").mkdir()
    (cruise / "station2/notes.txt").touch()
    with pytest.raises(SestonError, match="empty holds no"):
        listed(cruise, tmp_path / "empty")
    with pytest.raises(SestonError, match="typo does not exist"):
        listed(tmp_path / "typo")
    with pytest.raises(SestonError, match=r"notes\.txt"):
        listed(cruise / "station2/notes.txt")
