import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import TINY, cut_off, skipping_without_weights
from PIL import Image
from sklearn.metrics import accuracy_score, f1_score

import seston
from seston import SestonError


@pytest.fixture(scope="module")
def trained(labelled, tmp_path_factory):
    return seston.train(labelled, tmp_path_factory.mktemp("models") / "m", steps=100, settings=TINY)


def test_a_model_learns_and_its_folder_is_whole(trained):
    assert trained.scores.accuracy > 0.7
    assert {path.name for path in trained.path.iterdir()} >= {
        *("model.json", "model.onnx", "weights.safetensors", "seen.parquet"),
        *("split.csv", "metrics.json", "report.html"),
    }
    card = json.loads((trained.path / "model.json").read_text())
    assert (card["method"], card["preprocessing"]["size_unit"]) == ("fast", "px")


def test_train_evaluate_and_classify_agree_with_scikit_learn(trained, labelled, tmp_path):
    test = pd.read_csv(trained.path / "split.csv").query("split == 'test'")
    guesses = seston.load(trained.path)([labelled / path for path in test["path"]])["best_guess"]
    expected = (
        accuracy_score(test["label"], guesses),
        f1_score(test["label"], guesses, average="macro"),
    )
    seston.evaluate(labelled, trained.path, tmp_path / "scores")
    for folder in (trained.path, tmp_path / "scores"):
        metrics = json.loads((folder / "metrics.json").read_text())
        assert (metrics["accuracy"], metrics["macro_f1"]) == pytest.approx(expected)
        assert metrics["images"] == len(test)


def test_classes_that_the_model_lacks_count_as_errors(model, labelled, tmp_path):
    shutil.copytree(labelled / "copepod", tmp_path / "Copepod")
    shutil.copytree(labelled / "detritus", tmp_path / "krill")
    result = seston.evaluate(tmp_path, model)
    assert result.scores.accuracy == pytest.approx(0.5, abs=0.04) and "errors: krill" in " ".join(
        result.notes
    )


def test_steps_and_seed_repeat_exactly(labelled, tmp_path):
    weights = []
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        seston.train(labelled, tmp_path / name, steps=4, seed=seed, settings=TINY)
        weights.append((tmp_path / name / "weights.safetensors").read_bytes())
    assert weights[0] == weights[1] != weights[2]
    assert (tmp_path / "a/split.csv").read_bytes() == (tmp_path / "c/split.csv").read_bytes()


def test_given_splits_leave_out_copies_and_unreadable_files(labelled, tmp_path):
    data = tmp_path / "data"
    for number, path in enumerate(sorted(labelled.glob("*/*"))):
        folder = data / ("train", "train", "val", "test")[number % 4] / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    original = next(data.glob("train/copepod/*"))
    Image.open(original).transpose(Image.Transpose.ROTATE_90).save(data / "test/copepod/turned.jpg")
    cut_off(next(data.glob("test/detritus/*")))
    result = seston.train(data, tmp_path / "m", steps=2, settings=TINY)
    assert (result.scores.images, len(result.unreadable)) == (44, 1)
    assert "copies of training images: 1." in " ".join(result.notes)
    assert seston.evaluate(data, result.path).scores.images == 44


def test_a_table_gives_groups_and_the_unit_of_size(labelled, tmp_path):
    paths = sorted(labelled.glob("*/*"))
    table = pd.DataFrame({"path": paths, "label": [p.parent.name for p in paths]})
    table = table.assign(sample=np.arange(180) % 20, microns_per_pixel=2.5)
    card = seston.load(seston.train(table, tmp_path / "m", steps=2, settings=TINY).path).card
    assert (card.training["split"], card.preprocessing.size_unit) == ("grouped", "um")
    assert pd.read_csv(tmp_path / "m/split.csv").groupby("group")["split"].nunique().max() == 1


def test_one_image_per_class_still_trains_and_says_what_was_scored(labelled, tmp_path):
    paths = list(labelled.glob("c*/0001.jpg"))
    table = pd.DataFrame({"path": paths, "label": [p.parent.name for p in paths]})
    result = seston.train(table, tmp_path / "m", minutes=0.01, settings=TINY)
    assert "scores are on training images" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"minutes": 1, "steps": 1}, "not both"),
        ({"method": "fats"}, "Did you mean 'fast'"),
        ({"settings": {"learnig_rate": 1}}, "Did you mean 'learning_rate'"),
        ({"settings": {"batch_size": 0}}, "batch_size cannot be 0"),
        ({"weights": "nowhere"}, "has no weights"),
        ({"steps": 30, "settings": TINY | {"learning_rate": 1e30}}, "loss became"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_model(labelled, tmp_path, options, cause):
    with pytest.raises(SestonError, match=cause):
        seston.train(labelled, tmp_path / "m", **options)
    assert not list(tmp_path.iterdir())


def test_an_existing_model_needs_overwrite(trained, labelled):
    with pytest.raises(SestonError, match="--overwrite"):
        seston.train(labelled, trained.path, steps=1, settings=TINY)


@pytest.mark.download
def test_the_default_recipe_learns_from_pretrained_weights(labelled, tmp_path):
    with skipping_without_weights():
        result = seston.train(labelled, tmp_path / "m", steps=40, settings={"batch_size": 32})
    assert result.scores.accuracy > 0.85
