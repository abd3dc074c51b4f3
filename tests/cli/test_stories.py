"""Short series of commands, and what each tells its user."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from films import Composed, blobs, write_video
from instruments import NEW_BIN, grey, write_bin
from PIL import Image
from typer.testing import CliRunner

from seston.cli.commands import app


@pytest.fixture
def said(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_line(line):
        result = CliRunner().invoke(app, shlex.split(line))
        return result.output + str(result.exception or "")

    return run_line


def test_a_bloom_is_named_with_its_new_class(said, tmp_path, random, model):
    write_bin(tmp_path / "bins", grey(random, 5))
    write_bin(tmp_path / "bins", grey(random, 2), "D20240601T000000_IFCB101").unlink()
    assert "D20240601T000000_IFCB101: " in said("inspect bins")
    said(f"classify bins -m '{model.folder}' -o run")
    assert "Next: seston review run" in said("audit run -n 2")
    Path("labels.csv").write_text(f"object,label\n{NEW_BIN}_00001,Dinophysis")
    assert "New classes: Dinophysis." in said("review run --import labels.csv")
    Path("taxa.csv").write_text("label,alert_per_l\nDinophysis,1")
    assert f"Alert: Dinophysis reached its level in {NEW_BIN}" in said("count run --taxa taxa.csv")


def test_a_film_that_has_moved_is_found_with_root(said, tmp_path, random):
    (tmp_path / "dive").mkdir()
    write_video(tmp_path / "dive/a.mp4", Composed(blobs(random, 2), 60).frames())
    Image.new("L", (9, 9)).save("dive/poster.png")
    assert "its pictures are skipped" in said("detect dive --setup fixed -o run")
    Path("dive").rename("archive")
    assert "give its folder with --root" in said("export run --to video -o films")
    assert "Wrote" in said("export run --to video -o films --root archive")
    assert len(list(Path("films").glob("*.mp4"))) == 1


def test_a_labelled_set_stays_one_when_it_is_reviewed_again(said, cruise):
    Path("labels.csv").write_text("sample,object,label\nnowhere,a.jpg,krill")
    assert "taken as classes" in said("review cruise --import labels.csv")
    assert "taken as classes" in said("review cruise --import labels.csv")
    assert "as a labelled set" in said("review cruise --unlabelled --import labels.csv")


def test_an_unreadable_picture_is_named_when_a_folder_is_opened(said, cruise):
    (cruise / "station2/0001.jpg").write_bytes(b"")
    Path("labels.csv").write_text("sample,object,label\ncruise/station2,0002.jpg,krill")
    assert "could not be read" in said("review cruise --unlabelled --import labels.csv")


def test_checks_and_studies_say_what_they_lack(said, cruise):
    assert "--minutes is for checking boxes" in said("dataset check cruise --minutes 1")
    Path("study.toml").write_text('[[variant]]\nname = "a"')
    assert "names no data" in said("compare study.toml -o study")
    Path("boxed").mkdir()
    Image.fromarray(np.zeros((20, 20), np.uint8)).save("boxed/a.png")
    Path("boxed/a.txt").write_text("0 0.5 0.5 0.4 0.4")
    Path("boxed/classes.txt").write_text("fish")
    Path("theirs.csv").write_text("path,label\na.png,fish")
    Path("study.toml").write_text('[[variant]]\nname = "a"\npredictions = "theirs.csv"')
    assert "Detectors cannot be compared" in said("compare study.toml --data boxed -o study")
