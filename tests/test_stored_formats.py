"""What earlier versions stored must open whole. `scripts/build_fixtures.py` adds a version."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import seston
from seston.inference import card
from seston.runs import schema, store
from seston.runs.overrides import Overrides
from seston.sources import find_samples
from seston.training.gpu_engine import on_device

FIXTURES = sorted(path for path in (Path(__file__).parent / "fixtures").iterdir() if path.is_dir())


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def assert_holds(found, expected):
    """Later versions may add columns."""
    expected = pd.read_csv(expected)
    pd.testing.assert_frame_equal(pd.read_csv(found)[expected.columns], expected, rtol=1e-3)


def test_todays_versions_have_a_fixture():
    versions = card.FORMAT_VERSION, schema.FORMAT_VERSION, store.FORMAT_VERSION
    assert "model{}-run{}-labels{}".format(*versions) in [path.name for path in FIXTURES]


@pytest.mark.parametrize("run", ["run", "film-run"])
def test_a_run_gives_the_tables_that_it_gave(stored, run):
    seston.count(stored / run, stored / "counts.csv")
    assert_holds(stored / "counts.csv", stored / f"{run}-counts.csv")
    seston.export(stored / run, "csv", stored / "objects.csv")
    assert_holds(stored / "objects.csv", stored / f"{run}-objects.csv")
    root = stored / "bins" if run == "run" else None
    exported = seston.export(stored / run, "folders", stored / "sorted", root=root)
    assert exported.objects == len(pd.read_csv(stored / "objects.csv")) > 0


def test_a_run_keeps_its_reviewers_and_takes_more(stored):
    reviewers = set().union(*Overrides(stored / "run").reviewers().values())
    assert reviewers == {"Ana", "Ana | Ben"}
    assert seston.classify(stored / "bins", stored / "model", stored / "run").new_objects == 0
    seston.import_labels(stored / "run", seston.audit(stored / "run", 2).assign(label="krill"))
    assert seston.count(stored / "run").set_index("label")["validated"]["krill"] == 3


def test_a_model_gives_its_scores_from_its_graphs_and_from_its_weights(stored):
    pictures = [item.read() for item in find_samples(stored / "bins")[0].objects()]
    expected = pd.read_csv(stored / "run-objects.csv")
    for model in (seston.load(stored / "model"), on_device(stored / "model", "cpu")):
        found = model.classify(pictures)
        assert found["best_guess"].tolist() == expected["best_guess"].tolist()
        for column in ("score", "novelty"):
            assert found[column].tolist() == pytest.approx(expected[column].tolist(), abs=0.01)
