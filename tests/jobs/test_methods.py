import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TINY, TINY_METHODS
from safetensors.torch import load_file
from scipy.special import softmax

import seston
from seston import SestonError
from seston.datasets.specimens import KINDS
from seston.inference.seen import read_seen
from seston.training import machine
from seston.training.budget import Budget
from seston.training.checkpoint import Checkpoint
from seston.training.distil import blend_with_teacher
from seston.training.history import History
from seston.training.loop import Trainer
from seston.training.recipe import load_recipe

pytestmark = pytest.mark.usefixtures("tiny_clip")


def train(data, folder, method, steps=3, settings=None, **options):
    settings = TINY_METHODS[method] | (settings or {})
    return seston.train(data, folder, method=method, steps=steps, settings=settings, **options)


@pytest.mark.parametrize("method", ["fast", "fusion", "coop"])
def test_training_that_was_cut_short_resumes_to_the_same_model(
    labelled, tmp_path, monkeypatch, method
):
    train(labelled, tmp_path / "whole", method, steps=8)
    step, taken = Trainer._step, []

    def step_until_cut(self, number, done):
        taken.append(number)
        if len(taken) == 6:
            raise KeyboardInterrupt
        step(self, number, done)

    monkeypatch.setattr(Checkpoint, "is_due", True)
    monkeypatch.setattr(Trainer, "_step", step_until_cut)
    with pytest.raises(KeyboardInterrupt):
        train(labelled, tmp_path / "cut", method, steps=8)
    with pytest.raises(SestonError, match="unfinished training with other settings"):
        train(labelled, tmp_path / "cut", method, steps=9)
    train(labelled, tmp_path / "cut", method, steps=8)
    assert taken == [0, 1, 2, 3, 4, 5, 5, 6, 7]
    whole, cut = (load_file(tmp_path / name / "weights.safetensors") for name in ("whole", "cut"))
    assert all(torch.equal(whole[name], cut[name]) for name in whole)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "whole"]


def test_the_history_is_written_and_the_best_point_can_be_kept(labelled, tmp_path, monkeypatch):
    steady = {"schedule": "constant", "warmup": 0}
    train(labelled, tmp_path / "short", "fast", steps=20, settings=steady)
    monkeypatch.setattr(History, "latest_is_best", property(lambda self: len(self.points) == 1))
    train(labelled, tmp_path / "long", "fast", steps=40, settings=steady | {"keep": "best"})
    history = pd.read_csv(tmp_path / "long/history.csv")
    assert history["step"].tolist() == [20, 40] and history.notna().all(axis=None)
    short, long = ((tmp_path / n / "weights.safetensors").read_bytes() for n in ("short", "long"))
    assert short == long


def test_fusion_writes_its_gate_weights_for_each_object(labelled, cruise, tmp_path):
    model = train(labelled, tmp_path / "m", "fusion").path
    gates = seston.classify(cruise, model, tmp_path / "run").table().filter(like="gate_")
    assert gates.shape == (48, 3) and np.allclose(gates.sum(axis=1), 1, atol=1e-3)
    assert gates.nunique().min() > 1


def test_cached_features_cannot_train_input_attention(labelled, tmp_path):
    with pytest.raises(SestonError, match="input attention"):
        train(labelled, tmp_path / "m", "fusion", settings={"frozen": 1, "cache": True})


def test_zero_shot_needs_no_images_and_ignores_labels(labelled, tmp_path):
    words = dict.fromkeys(KINDS, "small")
    frozen = {"settings": {"encoders": "none"}, "descriptions": words}
    alone = seston.load(train(None, tmp_path / "a", "clip", **frozen).path)
    with_data = seston.load(train(labelled, tmp_path / "b", "clip", **frozen).path)
    assert alone.classes == with_data.classes == KINDS
    assert alone.card.calibration == with_data.card.calibration
    assert seston.evaluate(labelled, alone).scores.images == 180


def test_a_clip_model_gains_a_class_and_keeps_the_old_ones_odds(labelled, model, tmp_path):
    old = seston.load(train(labelled, tmp_path / "old", "clip").path)
    words = {"Copepod": "known already", "krill": "like a shrimp"}
    assert seston.extend(old.folder, words, tmp_path / "new") == ["krill"]
    images = list(labelled.glob("*/0001.jpg"))
    wider = seston.load(tmp_path / "new").probabilities(images)
    assert (wider["krill"] > 0).all()
    assert np.allclose(
        wider[KINDS].div(1 - wider["krill"], axis=0), old.probabilities(images), atol=1e-3
    )
    with pytest.raises(SestonError, match="Only clip"):
        seston.extend(model.folder, words, tmp_path / "other")


def test_a_student_learns_what_only_its_teacher_knows(labelled, model, tmp_path, random):
    paths = sorted(labelled.glob("*/*"))
    truth = [path.parent.name for path in paths]
    scrambled = pd.DataFrame({"path": paths, "label": random.permutation(truth)})
    student = seston.train(scrambled, tmp_path / "m", steps=100, settings=TINY, teacher=model).path
    assert np.mean(seston.load(student)(paths)["best_guess"] == truth) > 0.7
    assert read_seen(student).keys() >= read_seen(model.folder).keys()


def test_a_student_is_not_scored_on_what_its_teacher_trained_on(labelled, tmp_path):
    paths = sorted(labelled.glob("*/*"))
    table = pd.DataFrame({"path": paths, "label": [path.parent.name for path in paths]})
    teacher = train(table.assign(split=["train", "val"] * 90), tmp_path / "teacher", "fast").path
    given = table.assign(split=["train", "train", "test", "test"] * 45)
    assert train(given, tmp_path / "student", "fast", teacher=teacher).scores.images == 45


def test_a_teacher_must_know_the_classes(labelled, model, tmp_path):
    data = shutil.copytree(labelled, tmp_path / "data")
    (data / "copepod").rename(data / "krill")
    with pytest.raises(SestonError, match="does not know krill"):
        train(data, tmp_path / "m", "fast", teacher=model)


def test_the_distillation_loss():
    scores, teacher = np.array([1.0, -2, 0.5]), np.array([0.7, 0.1, 0.2])
    soft, student = softmax(np.log(teacher) / 2), softmax(scores / 2)
    expected = 0.5 * 3 + 0.5 * 4 * np.sum(soft * np.log(soft / student))
    both = torch.tensor(np.stack([scores] * 2)), torch.tensor(np.stack([teacher, teacher * np.nan]))
    assert blend_with_teacher(torch.tensor([3.0, 3]).double(), *both).tolist() == pytest.approx(
        [expected, 3]
    )


@pytest.mark.parametrize(
    ("seconds", "chosen"),
    [
        (1000, {"input_size": 224}),
        (150, {"input_size": 128}),
        (5, {"input_size": 64, "frozen": 0.3}),
    ],
)
def test_the_default_fits_the_machine_and_the_minutes(monkeypatch, seconds, chosen):
    monkeypatch.setattr(machine, "_seconds_per_image", lambda work, side: 0.008)
    recipe = load_recipe("mdfa", overrides={"backbone": "test_vit", "weights": "random"})
    task = KINDS, {}, 1000, Budget(seconds, None), torch.device("cpu")
    assert machine.choose_settings(recipe, *task) == chosen
    fixed = load_recipe("mdfa", overrides={"input_size": 48})
    assert machine.choose_settings(fixed, *task) == {}


@pytest.mark.parametrize(
    ("seconds", "steps", "side"),
    [(300, None, None), (3600, None, 128), (None, 1000, None), (None, 8000, 128)],
)
def test_a_long_budget_buys_a_larger_input(monkeypatch, seconds, steps, side):
    monkeypatch.setattr(machine, "_seconds_per_image", lambda work, side: 0.004)
    task = KINDS, {}, 1000, Budget(seconds, steps), torch.device("cpu")
    keys = {"backbone": "test_efficientnet", "weights": "random"}
    assert machine.choose_settings(load_recipe("fast", None, keys), *task).get("input_size") == side
    for fixed in ({"input_size": 48}, {"orientations": "none"}):
        recipe = load_recipe("fast", None, keys | fixed)
        assert "input_size" not in machine.choose_settings(recipe, *task)


def test_weights_that_cannot_be_downloaded_are_an_error(labelled, tmp_path, command, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    done = command("train", labelled, "-o", tmp_path / "m", "--method", "timm:resnet18")
    assert done.returncode == 1 and "could not be downloaded" in done.stderr
    assert "--weights FOLDER" in done.stderr and not (tmp_path / "m").exists()
