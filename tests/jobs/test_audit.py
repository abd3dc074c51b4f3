import cv2
import pandas as pd
import pytest
from helpers import TINY
from serving import serving

import seston
from seston import SestonError
from seston.datasets.specimens import KINDS, draw_sample
from seston.runs.audits import stored_audits


@pytest.fixture
def survey(tmp_path, random, model):
    """A run of one usual sample and one inverted, and the truth about the first."""
    truth = draw_sample(tmp_path / "in/usual", dict.fromkeys(KINDS, 25), random)
    draw_sample(tmp_path / "in/inverted", {"copepod": 30}, random)
    for path in (tmp_path / "in/inverted").iterdir():
        cv2.imwrite(path, 255 - cv2.imread(path))
    return seston.classify(tmp_path / "in", model, tmp_path / "run"), truth


def answer(run, table, truth):
    seston.import_labels(run, table.assign(label=table["object"].map(truth)))


def test_strange_pictures_are_unclassified_and_their_sample_is_named(survey):
    result, _ = survey
    objects = result.table()
    usual, inverted = (objects[objects["sample"] == f"in/{s}"] for s in ("usual", "inverted"))
    assert set(inverted["reason"]) == {"unfamiliar"} and set(inverted["label"]) == {"unclassified"}
    assert (usual["label"] == usual["best_guess"]).mean() > 0.9
    assert result.notes == ["These samples look like another instrument: in/inverted."]
    counts = seston.count(result.path).set_index(["sample", "label"])
    assert counts["count"]["in/inverted", "unclassified"] == 30
    drift = counts["drift"].groupby("sample").first()
    assert drift["in/usual"] < 0.3 and drift["in/inverted"] > 1
    assert "Unlike the training pictures" in (result.path / "report.html").read_text()


def test_the_commands_go_from_a_draw_to_intervals(survey, command, tmp_path):
    run, truth, file = survey[0].path, survey[1], tmp_path / "check.csv"
    assert command("audit", run, "-n", 40, "--sample", "usual", "-o", file).returncode == 0
    checks = pd.read_csv(file)
    assert len(checks) == 40 and checks["label"].isna().all()
    checks.assign(label=["a visitor", *checks["object"][1:].map(truth)]).to_csv(file, sep=";")
    assert "already exists" in command("audit", run, "-n", 1, "-o", file).stderr
    seston.import_labels(run, file)
    counts = seston.count(run).query("sample == 'in/usual'").set_index("label")
    assert counts["low"]["a visitor"] == 1 < counts["high"]["a visitor"]
    assert (counts["low"][list(KINDS)] <= 25).all() and (counts["high"][list(KINDS)] >= 25).all()
    assert "40 random checks" in (run / "report.html").read_text()


def test_training_leaves_the_draw_out_or_spends_it(survey, tmp_path):
    run, truth = survey[0].path, survey[1]
    answer(run, drawn := seston.audit(run, 30, sample="usual", seed=0), truth)
    with pytest.raises(SestonError, match="come from audits"):
        seston.train(run, tmp_path / "none", steps=1, settings=TINY)
    rest = sorted(truth.keys() - set(drawn["object"]))[:100]
    answer(run, pd.DataFrame({"sample": "in/usual", "object": rest}), truth)
    for name, spends in (("fair", False), ("spent", True)):
        seston.train(run, tmp_path / name, steps=1, settings=TINY, with_audits=spends)
        assert len(pd.read_csv(tmp_path / name / "split.csv")) == 100 + 30 * spends
        again = seston.classify(run, tmp_path / name, tmp_path / f"{name}-run").path
        assert stored_audits(again)[0].queue == stored_audits(run)[0].queue
        checks = seston.count(again)["checks"].max()
        assert checks < 5 if spends else checks == 30


def test_the_page_queues_the_draw_blind_and_groups_the_unfamiliar(survey):
    drawn = seston.audit(survey[0].path, 20)
    with serving(survey[0].path) as server:
        cards = server.ask("page", queue="Audit")["cards"]
        assert [c["name"] for c in cards] == (drawn["sample"] + "/" + drawn["object"]).tolist()
        assert {card["proposal"] for card in cards} == {None}
        server.wait_for_features()
        state, groups = server.ask("state"), server.ask("clusters", unfamiliar=True)
        assert state["to_audit"] == 20
        assert 30 <= sum(group["size"] for group in groups) == state["unfamiliar"] < 45


@pytest.mark.parametrize(("to", "name"), [("csv", "all.csv"), ("folders", "sorted")])
def test_what_an_export_left_unclassified_comes_back_undecided(survey, tmp_path, to, name):
    run = survey[0].path
    seston.import_labels(run, seston.export(run, to, tmp_path / name).path)
    assert seston.count(run).query("label == 'unclassified'")["validated"].sum() == 0
