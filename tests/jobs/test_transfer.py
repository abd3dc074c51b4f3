"""Learning from other models and from unlabelled pictures, and looking twice."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TINY, TINY_METHODS
from safetensors.torch import load_file

import seston
from seston import SestonError
from seston.datasets.labelled import read_labelled
from seston.inference.careful import oriented
from seston.inference.seen import read_seen
from seston.sources.pictures import read_picture
from seston.training.batches import Lesson
from seston.training.pipeline import Training
from seston.training.recipe import load_recipe
from seston.training.self_training import SelfTrainingCourse

PLAIN = TINY | {"int8": False}


@pytest.fixture(scope="module")
def table(labelled):
    table = read_labelled(labelled).table
    return table.assign(path=[labelled / path for path in table["path"]])


@pytest.fixture(scope="module")
def first(table, tmp_path_factory):
    return seston.train(
        table, tmp_path_factory.mktemp("first") / "m", steps=60, settings=PLAIN
    ).path


def weights(model):
    return load_file(model / "weights.safetensors")


@pytest.mark.parametrize("method", ["fast", "mdfa", "fusion"])
def test_a_start_keeps_its_weights_and_the_rows_of_shared_classes(table, tmp_path, method):
    old = seston.train(
        table, tmp_path / "old", method=method, steps=2, settings=TINY_METHODS[method]
    )
    renamed = table.replace({"label": {"copepod": "zooplankter"}})
    new = seston.train(renamed, tmp_path / "new", start=old.path, steps=0, settings={"int8": False})
    before, after = weights(old.path), weights(new.path)
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert len(changed) == 2
    classes = [seston.load(model.path).classes for model in (old, new)]
    for label in classes[1][:-1]:
        assert torch.equal(
            before[changed[0]][classes[0].index(label)], after[changed[0]][classes[1].index(label)]
        )


def test_what_a_start_trained_on_is_never_scored(table, first, tmp_path):
    given = table.assign(split=["train", "test"] * 90)
    result = seston.train(given, tmp_path / "m", start=first, steps=1)
    assert result.scores.images < 40 and "earlier model trained on" in result.notes[0]


@pytest.mark.parametrize("options", [{"method": "mdfa"}, {"settings": {"backbone": "resnet18"}}])
def test_a_start_fixes_the_network(table, first, tmp_path, options):
    with pytest.raises(SestonError, match="cannot change"):
        seston.train(table, tmp_path / "m", start=first, steps=1, **options)


@pytest.mark.parametrize("helps", [False, True])
def test_unlabelled_pictures_are_kept_only_if_they_do_no_harm(
    table, first, labelled, cruise, tmp_path, monkeypatch, helps
):
    accuracies = iter([0.5, 0.4 + 0.2 * helps])
    monkeypatch.setattr(Training, "_validation_accuracy", lambda _: next(accuracies))
    options = {"steps": 60, "settings": PLAIN, "unlabelled": [cruise, labelled]}
    model = seston.train(table, tmp_path / "m", **options).path
    is_unchanged = all(
        map(torch.equal, weights(model).values(), weights(first).values(), strict=True)
    )
    assert is_unchanged != helps
    assert list(read_seen(model).values()).count("unlabelled") == 48 * helps
    assert [path.name for path in tmp_path.glob("m*")] == ["m"]


def test_a_handful_of_labels_changes_only_what_the_user_left_open(table, first, tmp_path):
    few = table.groupby("label").head(10)
    recipes = [
        seston.load(seston.train(few, tmp_path / name, steps=1, **options).path).card.recipe
        for name, options in {
            "few": {"settings": PLAIN},
            "upright": {"settings": PLAIN | {"orientations": "mirror"}},
        }.items()
    ]
    assert [recipe["rotation"] for recipe in (*recipes, seston.load(first).card.recipe)] == [
        180,
        0,
        0,
    ]
    assert recipes[0]["learning_rate"] == PLAIN["learning_rate"]


def test_two_teachers_are_averaged(table, first, model, tmp_path, monkeypatch):
    told, draw = [], Lesson.draw
    monkeypatch.setattr(Lesson, "draw", lambda self, *a: told.append(self) or draw(self, *a))
    seston.train(table, tmp_path / "m", steps=1, settings=PLAIN, teacher=[first, model])
    files = table["path"][told[0].rows]
    mean = (seston.load(first).probabilities(files) + model.probabilities(files)) / 2
    assert told[0].teacher == pytest.approx(mean.to_numpy(), abs=1e-4)


@pytest.fixture(scope="module")
def student(table, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("student") / "m"
    return seston.load(seston.train(table, folder, steps=15, settings=PLAIN, teacher=model).path)


def test_a_student_asks_its_teacher_about_close_calls_alone(student, model, table, tmp_path):
    def changed(name, opinion):
        shutil.copytree(student.folder, tmp_path / name)
        student.card.model_copy(update={"second_opinion": opinion}).write(tmp_path / name)
        return seston.load(tmp_path / name)

    huge = np.kron(read_picture(table["path"][0]), np.ones((12, 12, 1), np.uint8))
    images = [huge, *table["path"]]
    own, theirs = changed("alone", None).probabilities(images), model.probabilities(images)
    both = own**0.3 * theirs**0.7
    both = both.div(both.sum(axis=1), axis=0)
    for below in (float(own.max(axis=1).median()), 1.1):
        opinion = student.card.second_opinion.model_copy(update={"asked_below": below})
        expected = np.where(own.max(axis=1).to_numpy()[:, None] < below, both, own)
        found = changed(str(below), opinion).probabilities(images)
        assert found.to_numpy() == pytest.approx(expected, abs=1e-3)
    right = [(m(table["path"])["best_guess"] == table["label"]).mean() for m in (student, model)]
    assert right[0] > right[1] - 0.05 > (own[1:].idxmax(axis=1) == list(table["label"])).mean()


def test_a_student_notices_another_teacher(student, first, tmp_path):
    folder = shutil.copytree(student.folder, tmp_path / "m")
    shutil.copytree(first, folder / "teacher", dirs_exist_ok=True)
    with pytest.raises(SestonError, match="holds another model"):
        seston.load(folder)


def test_care_averages_the_views_of_doubtful_pictures_alone(table, first, model, tmp_path, cruise):
    weak = seston.load(first)
    squares = [weak.card.preprocessing.square(read_picture(path)) for path in table["path"]]
    square = squares[weak.classify(squares)["score"].argmin()]
    logs = np.log(weak.probabilities([oriented(square, view) for view in range(8)])).mean()
    assert weak.careful().probabilities(square).iloc[0].to_numpy() == pytest.approx(
        np.exp(logs) / np.exp(logs).sum(), abs=1e-3
    )
    plain, careful = (m.probabilities(table["path"]) for m in (model, model.careful()))
    is_sure = plain.max(axis=1) > 0.995
    pd.testing.assert_frame_equal(plain[is_sure], careful[is_sure])
    assert is_sure.any() and not plain.equals(careful)
    seston.classify(cruise, model, tmp_path / "run")
    with pytest.raises(SestonError, match="another model"):
        seston.classify(cruise, model, tmp_path / "run", careful=True)


@pytest.mark.parametrize(("overgrown", "taught"), [(False, 1), (True, 0)])
def test_a_class_that_swallows_another_is_taught_the_first_labels(random, overgrown, taught):
    pictures = SimpleNamespace(
        squares=np.zeros((40, 8, 8, 3), np.uint8), sizes=np.ones((40, 2), "f")
    )
    lesson = Lesson(pictures, np.arange(40), np.arange(40) % 2)
    network, settings = OneAnswer(), load_recipe("fast", overrides={"batch_size": 6}).settings
    course = SelfTrainingCourse(lesson, lesson, lesson, settings)
    course.begin(network, torch.device("cpu"))
    network.answer = 1
    course._guesses[:] = torch.tensor([0.0, 1])
    course._most[1] = 10 if overgrown else 40
    batch = course._with_more(lesson.draw(np.arange(2), settings, random, "cpu"), random)
    assert batch.labels[2:].tolist() == [taught] * 4


class OneAnswer(torch.nn.Module):
    answer = 0

    def forward(self, images, *_, **__):
        return SimpleNamespace(scores=9 * torch.eye(2)[[self.answer] * len(images)])
