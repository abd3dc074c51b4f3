import shutil
import threading
from contextlib import suppress

import pytest
from helpers import nonzero
from instruments import grey, write_bin
from serving import serving

import seston
from seston.datasets.labelled import read_labelled
from seston.datasets.specimens import draw_sample
from seston.page.catalogue import Catalogue


def cards(server, **query):
    return server.ask("page", **{"sort": "source", "state": "all"} | query)["cards"]


def test_a_huge_run_is_held_in_part_with_all_that_is_drawn(run, monkeypatch):
    drawn = seston.audit(run, 5)
    monkeypatch.setattr("seston.page.catalogue.MOST_OBJECTS", 10)
    part, station = Catalogue(run, None), Catalogue(run, None, "station2")
    assert len(part) < 30 and len(part.queues["Audit"]) == len(drawn)
    assert len(station) == station.total == 8


def test_it_answers_only_to_itself_and_two_tabs_cannot_undo_each_other(run):
    with serving(run) as server:
        assert server.ask("hello", {"Host": "rebound.example"}) == 403
        assert server.ask("hello", {"Origin": "http://other.example"}) == 403
        assert server.ask("views", row=48) == server.ask("page", session="old") == 400
        first_tab = second_tab = cards(server)[:2]
        server.label(first_tab[:1], "egg")
        assert server.label(second_tab, "cyst") == 409
        assert [card["label"] for card in cards(server)[:2]] == ["egg", None]


def test_a_kill_loses_no_acknowledged_decision_and_a_moved_archive_keeps_them(
    run, cruise, tmp_path
):
    saved = []
    with serving(run) as server, suppress(OSError, ValueError):
        for number, card in enumerate(cards(server)):
            if number == 20:
                threading.Timer(0.005, server.process.kill).start()
            server.label([card], "egg")
            saved.append(card["name"])
    with serving(run, "--root", cruise.rename(tmp_path / "moved")) as server:
        kept = cards(server, state="decided")
    assert len(saved) >= 20 and set(saved) <= {card["name"] for card in kept if "url" in card}


def test_filters_pages_and_classes(tmp_path, random, model):
    write_bin(tmp_path / "raw", [None, *grey(random, 210, 20, 30)])
    draw_sample(tmp_path / "raw/net", {"copepod": 3}, random)
    run = seston.classify(tmp_path / "raw", model, tmp_path / "run").path
    with serving(run) as server:
        both = [card for offset in (0, 200) for card in cards(server, sort="doubt", offset=offset)]
        assert len({card["row"] for card in both if "url" in card}) == 213
        assert [card["score"] for card in both] == sorted(card["score"] for card in both)
        assert len(cards(server, sample="net")) == len(cards(server, least_size=31)) == 3
        server.label(cards(server, sample="net")[:1], "Egg")
        for label, becomes in [("copepod", "egg"), ("Egg", "cyst"), ("cyst", "copepod")]:
            server.ask("class", label=label, becomes=becomes)
        assert len(cards(server, sample="net", label="copepod")) == 3
    assert nonzero(seston.count(run))["raw/net", "copepod"] == 3


def test_from_no_labels_to_a_training_set(labelled, tmp_path):
    for number, file in enumerate(sorted(labelled.glob("*/*"))):
        (tmp_path / "pile").mkdir(exist_ok=True)
        shutil.copy(file, tmp_path / f"pile/{number} {file.parent.name}.jpg")

    def truth(card):
        return card["name"].partition(" ")[2].removesuffix(".jpg")

    with serving(tmp_path / "pile") as server:
        server.wait_for_features()
        assert server.ask("state")["is_cold"]
        typical = [cards(server, cluster=c["number"])[0] for c in server.ask("clusters")]
        for card in typical:
            server.label([card], truth(card))
        proposed = cards(server, state="open", sort="worth checking")
        alike = cards(server, like=typical[0]["row"])[:10]
    assert sum(card["proposal"] == truth(card) for card in proposed) > 0.8 * len(proposed)
    assert {truth(card) for card in alike} == {truth(typical[0])}
    assert len(read_labelled(tmp_path / "pile.review")) == len(typical) < 20


@pytest.mark.parametrize(("options", "decided"), [([], 48), (["--unlabelled"], 0)])
def test_folders_are_classes_unless_said_otherwise(cruise, options, decided):
    before = sorted(cruise.rglob("*"))
    with serving(cruise, *options) as server:
        assert len(cards(server, state="decided")) == decided
        assert {(c["label"], c["name"]) for c in cards(server, blind=True)} == {(None, "")}
    assert sorted(cruise.rglob("*")) == before
