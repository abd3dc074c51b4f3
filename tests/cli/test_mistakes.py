"""What people get wrong. Each mistake is named, and changes no file."""

import json
import os
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import typer
from instruments import write_bin
from typer.testing import CliRunner

import seston
from seston import SestonError
from seston.cli.commands import app
from seston.common.errors import explained
from seston.datasets.specimens import draw_sample


@pytest.fixture(scope="module")
def desk(tmp_path_factory, model, labelled):
    desk = tmp_path_factory.mktemp("desk")

    def copy(source, name, file, **changes):
        path = shutil.copytree(source, desk / name) / file
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    draw_sample(desk / "cruise", {"copepod": 4}, np.random.default_rng(0))
    shutil.copytree(labelled, desk / "labelled")
    shutil.copytree(labelled / "copepod", desk / "one-class/copepod")
    seston.classify(desk / "cruise", model, desk / "run")
    copy(model.folder, "model", "model.json")
    copy(model.folder, "detector", "model.json", task="detect")
    copy(model.folder, "new-model", "model.json", format_version=99)
    copy(desk / "run", "new-run", "run.json", format_version=99)
    copy(desk / "run", "new-store", "run.json")
    with closing(sqlite3.connect(desk / "new-store/labels.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    for name in ("empty", "locked"):
        (desk / name).mkdir()
    (desk / "study.toml").write_text('[[variant]]\nname = "a"')
    (desk / "labels.csv").write_text("object,label\n0001.jpg,krill")
    (desk / "film.mp4").write_text("not read")
    return desk


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


MISTAKES = {
    # Swapped arguments.
    "classify model -m cruise -o out": "cruise has no model.json",
    "classify cruise -m run -o model": "run has no model.json",
    "classify cruise -m model -o model --overwrite": "holds seston's model",
    "classify cruise -m model -o labels.csv --overwrite": "replaces only what",
    "evaluate model -m labelled -o out": "labelled has no model.json",
    "evaluate labelled -m model -o model --overwrite": "holds seston's model",
    "train model -o labelled": "labelled already exists",
    "train labelled -o run --overwrite": "holds seston's run",
    "train labelled -o labelled --overwrite": "is the data",
    "count cruise": "cruise is not a run",
    "count model": "model is not a run",
    "count run --samples labels.csv": "sample",
    "audit labelled -n 5": "labelled is not a run",
    "export cruise --to csv -o out.csv": "cruise is not a run",
    "export run --to out.csv -o csv": "no export format",
    "export run --to csv -o labels.csv --overwrite": "replaces only what",
    "review labels.csv --import run": "labels.csv",
    "compare labelled --data study.toml -o out": "study labelled",
    "explain model -m cruise -o out": "model holds no images",
    "classify film.mp4 -m model -o out": "seston detect",
    # Options that cannot be.
    "train -o out": "Give DATA",
    "train labelled -o out --method detector": "needs boxes",
    "train labelled -o out --split sideways": "no kind of split",
    "train labelled -o out --split random --group-by x": "not both",
    "train labelled -o out --seed -1": "from 0 up",
    "train labelled -o out --set epochs": "has no '='",
    "train labelled -o out --recipe absent.toml": "does not exist",
    "train labelled -o out --recipe papyrus": "no recipe 'papyrus'",
    "train labelled -o out --group-by (": "not a valid pattern",
    "train labelled -o out --device abacus": "no device",
    "train labelled -o out --device cuda:99": "no device 'cuda:99' here",
    "train cruise/0001.jpg -o out": "is one image",
    "train absent -o out": "absent does not exist",
    "classify run cruise -m model -o out": "the only input",
    "classify cruise -m model -o out --root cruise": "no input is a run",
    "classify cruise -m model -o out.csv --watch": "fills a run",
    "classify cruise -m model -o out --cluster local --device cuda": "--cluster or --device",
    "classify cruise -m model -o out.xlsx": "names a file",
    "detect film.mp4 -o out.csv": "names a table",
    "detect film.mp4 -o out --threshold 2": "below 1",
    "detect film.mp4 -o out --seconds 2": "camera or a stream",
    "detect film.mp4 camera:0 -o out": "the only input",
    "detect film.mp4 -o out --setup towed": "no set-up",
    "count run -o counts.xlsx": "does not end in .csv",
    "count run --by fortnight": "no period",
    "audit run -n 5 --sample nowhere": "matches 'nowhere'",
    "export run --to mot -o out": "has no boxes",
    # An empty folder.
    "inspect empty": "empty holds no images",
    "classify empty -m model -o out": "empty holds no images",
    "detect empty -o out": "empty holds no",
    "train empty -o out": "empty has no class folders",
    "evaluate empty -m model -o out": "empty has no class folders",
    "compare study.toml --data empty -o out": "empty has no class folders",
    "review empty": "empty holds no images",
    "dataset check empty": "empty has no class folders",
    "dataset merge empty labelled -o out": "empty has no class folders",
    "dataset split empty -o out.csv": "empty has no class folders",
    "count empty": "empty is not a run",
    # Too few classes.
    "train one-class -o out": "only the class 'copepod'",
    "train cruise -o out": "cruise has no class folders",
    "train run -o out": "Nobody has labelled",
    "compare study.toml --data one-class -o out": "only the class 'copepod'",
    # The wrong kind of model.
    "classify cruise -m detector -o out": "is a detector",
    "detect film.mp4 -m model -o out": "is a classifier",
    "detect film.mp4 --classifier detector -o out": "is a detector",
    "evaluate labelled -m detector -o out": "is a detector",
    "explain cruise -m detector -o out": "is a detector",
    "train labelled --from detector -o out": "is a detector",
    "train labelled --teacher detector -o out": "is a detector",
    "classify cruise -m north-sea -o out": "north-sea-flowcam",
    # A read-only target.
    "classify cruise -m model -o locked/out": "locked is read-only",
    "classify cruise -m model -o locked/out.csv": "locked is read-only",
    "detect film.mp4 -o locked": "locked is read-only",
    "train labelled -o locked": "locked is read-only",
    "evaluate labelled -m model -o locked/out": "locked is read-only",
    "compare study.toml --data labelled -o locked/out": "locked is read-only",
    "count run -o locked/out.csv": "locked is read-only",
    "audit run -n 2 -o locked/out.csv": "locked is read-only",
    "export run --to folders -o locked/out": "locked is read-only",
    "export run --to ecotaxa -o locked/out.zip": "locked is read-only",
    "dataset split labelled -o labels.csv/out": "labels.csv is a file",
    "demo -o locked": "locked is read-only",
    # From a newer version.
    "classify cruise -m new-model -o out": "Upgrade seston",
    "train labelled --from new-model -o out": "Upgrade seston",
    "classify cruise -m model -o new-run --overwrite": "Upgrade seston",
    "classify cruise -m model -o new-store --overwrite": "Upgrade seston",
    "count new-run": "Upgrade seston",
    "count new-store": "Upgrade seston",
    "review new-store --import labels.csv": "Upgrade seston",
    "export new-run --to csv -o out.csv": "Upgrade seston",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_named_and_changes_nothing(line, desk, tmp_path, monkeypatch):
    monkeypatch.chdir(here := shutil.copytree(desk, tmp_path / "desk"))
    # The tests may be run by root, to whom nothing is read-only.
    monkeypatch.setattr(
        os, "access", lambda path, mode, **_: (Path(path).name, mode) != ("locked", os.W_OK)
    )
    before = contents(here)
    error = CliRunner().invoke(app, shlex.split(line)).exception
    assert isinstance(error, SestonError), error
    assert MISTAKES[line] in explained(error)
    assert contents(here) == before


def test_counts_that_are_open_elsewhere_are_never_called_written(run, monkeypatch):
    replace = Path.replace

    def refuse_counts(self, target):
        if target.name == "counts.csv":
            raise PermissionError
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", refuse_counts)
    result = CliRunner().invoke(app, ["count", str(run)])
    assert "counts.csv lacks these counts" in str(result.exception)
    assert f"Wrote {run / 'report.html'}." in result.stdout
    assert CliRunner().invoke(app, ["count", str(run), "-o", f"{run}.csv"]).exit_code == 0


def test_every_help_has_an_example():
    def lines(command, words):
        yield words
        for name, below in getattr(command, "commands", {}).items():
            yield from lines(below, [*words, name])

    for words in lines(typer.main.get_command(app), []):
        example = " ".join(["Example: seston", *words])
        assert example in CliRunner().invoke(app, [*words, "--help"]).stdout


def test_a_run_with_nothing_in_it_says_so(tmp_path, model):
    write_bin(tmp_path / "raw", [None] * 3)
    run = seston.classify(tmp_path / "raw", model, tmp_path / "run").path
    assert "No object was counted." in CliRunner().invoke(app, ["count", str(run)]).stdout
    with pytest.raises(SestonError, match="holds no objects"):
        seston.dataset.merge([run], tmp_path / "merged", predictions=True)
