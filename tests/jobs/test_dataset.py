import shutil

import pandas as pd
import pytest
from helpers import TINY, encoded
from instruments import grey, write_annotations, write_bin, write_files
from PIL import Image, ImageFilter
from serving import serving

import seston
from seston.datasets.boxes import read_boxed
from seston.datasets.labelled import read_labelled


@pytest.fixture
def flawed(labelled, tmp_path):
    train = shutil.copytree(labelled, tmp_path / "set/train")
    for folder in ("set/test/copepod", "set/train/rare"):
        (tmp_path / folder).mkdir(parents=True)
    Image.open(train / "copepod/0001.jpg").rotate(90, expand=True).save(
        tmp_path / "set/test/copepod/turned.png"
    )
    shutil.copy(train / "copepod/0002.jpg", train / "rare/same.jpg")
    (train / "copepod/0003.jpg").rename(train / "centric diatom/swapped.jpg")
    Image.open(train / "copepod/0004.jpg").filter(ImageFilter.GaussianBlur(4)).save(
        train / "copepod/0004.jpg", quality=95
    )
    (train / "copepod/0005.jpg").write_bytes(b"torn")
    return tmp_path / "set"


@pytest.fixture
def boxed(tmp_path, random):
    files = {"classes.txt": b"Copepods\n"}
    for number, picture in enumerate(grey(random, 24, 40, 60)):
        files |= {
            f"{number}.png": encoded(picture, "PNG"),
            f"{number}.txt": b"0 .3 .5 .2 .4\n0 .7 .5 .2 .4",
        }
    turned = Image.open(write_files(tmp_path / "boxed", files) / "0.png").rotate(180)
    turned.save(tmp_path / "boxed/turned.png")
    return tmp_path / "boxed"


def test_check_finds_each_planted_flaw_and_offers_it_as_a_queue(flawed):
    before = sorted(flawed.rglob("*"))
    result = seston.dataset.check(flawed)
    found = {
        kind: [p.split("/")[-1] for p in rows["path"]]
        for kind, rows in result.findings.groupby("finding")
    }
    assert "swapped.jpg" in found.pop("disputed labels")[:3]
    assert {kind: sorted(names) for kind, names in found.items()} == {
        "blurred": ["0004.jpg"],
        "unreadable": ["0005.jpg"],
        "exact copies": ["0002.jpg", "same.jpg"],
        "conflicting labels": ["0002.jpg", "same.jpg"],
        "near copies": ["0001.jpg", "turned.png"],
        "leaks between splits": ["0001.jpg", "turned.png"],
        "tiny classes": ["same.jpg"],
    }
    assert sorted(flawed.rglob("*")) == before
    with serving(result.path) as server:
        queued = server.ask("page", queue="conflicting labels", state="all")["cards"]
    assert [card["label"] for card in queued] == ["copepod", "rare"]


def test_a_set_with_boxes_is_checked_reviewable_and_split_with_its_copies_together(boxed, tmp_path):
    result = seston.dataset.check(boxed, tmp_path / "checked")
    assert result.findings["path"].tolist() == ["0.png", "turned.png"]
    assert sum(map(len, read_boxed(result.path).boxes)) == 48
    seston.dataset.split(boxed, tmp_path / "split")
    again = read_boxed(tmp_path / "split")
    parts = dict(zip(again.table["path"].str.rpartition("/")[2], again.table["split"], strict=True))
    assert parts["0.png"] == parts["turned.png"] and set(parts.values()) == {"train", "val", "test"}
    assert again.boxes[0][0].tolist() == pytest.approx([0, 0.2, 0.3, 0.4, 0.7])


def test_merge_joins_formats_and_keeps_sources_and_groups(flawed, boxed, tmp_path, random):
    write_bin(tmp_path / "bins", grey(random, 2))
    write_annotations(tmp_path / "bins", ["COPEPOD", "Cal_fin"])
    names = pd.DataFrame({"label": ["Cal fin"], "becomes": ["copepod"]})
    result = seston.dataset.merge([flawed, boxed, tmp_path / "bins"], tmp_path / "all", taxa=names)
    assert result.suggestions.to_numpy().tolist() == [["copepod", "Copepods"]]
    assert result.left_out["original"].tolist() == [
        "train/copepod/0004.jpg",
        "train/copepod/0005.jpg",
    ]
    table = read_labelled(tmp_path / "all").table
    assert table.query("source == 'bins'")["label"].tolist() == ["copepod"] * 2
    assert table.query("source == 'boxed'").groupby("sample").size().tolist() == [2] * 24


def test_a_models_own_labels_never_enter_a_test(labelled, model, tmp_path):
    run = seston.classify(labelled, model, tmp_path / "run").path
    merged = seston.dataset.merge([run], tmp_path / "guesses", predictions=True).table
    assert set(merged["reviewed"]) == {"no"}
    table = merged.assign(
        path="guesses/" + merged["path"],
        sample=merged.index // 2,
        reviewed=(["yes", "yes", "yes", "no"] * 45)[: len(merged)],
    )
    table.to_csv(tmp_path / "mixed.csv", index=False)
    split = seston.dataset.split(tmp_path / "mixed.csv", tmp_path / "split.csv")
    assert set(split.query("split != 'train'")["reviewed"]) == {"yes"} and "no" in set(
        split["reviewed"]
    )
    assert split.groupby("sample")["split"].nunique().max() == 1
    assert split.query("split == 'test'")["label"].nunique() == 6
    assert set(
        seston.dataset.split(tmp_path / "mixed.csv", tmp_path / "f.csv", folds=3)["reviewed"]
    ) == {"yes"}
    trained = seston.train(tmp_path / "mixed.csv", tmp_path / "m", steps=1, settings=TINY).path
    assert set(pd.read_csv(trained / "predictions.csv")["path"]) <= set(
        table.query("reviewed == 'yes'")["path"]
    )
