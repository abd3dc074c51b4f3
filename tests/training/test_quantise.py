from types import SimpleNamespace

import numpy as np
import pytest
from helpers import TINY_METHODS

import seston
from seston.inference.card import Calibration
from seston.training import quantise


def engine(seconds, mistakes):
    scores = np.eye(2, dtype=np.float32)[(np.arange(1000) < mistakes).astype(int)]
    return SimpleNamespace(seconds=seconds, scores=scores, run_on_all_cores=lambda *_: scores)


@pytest.mark.parametrize(
    ("seconds", "mistakes", "is_kept"), [(0.5, 13, True), (0.5, 14, False), (0.95, 10, False)]
)
def test_int8_must_be_faster_and_lose_at_most_three_in_a_thousand(
    monkeypatch, seconds, mistakes, is_kept
):
    monkeypatch.setattr(quantise, "_seconds", lambda engine, _: engine.seconds)
    exact, examples = engine(1, 10), SimpleNamespace(squares=None, sizes=None)
    plain = Calibration(temperature=1, offsets=[0, 0])
    reference = quantise.Reference(np.arange(1000), np.zeros(1000, int), exact.scores, plain)
    verdict = quantise._judge(engine(seconds, mistakes), exact, examples, reference)
    assert (verdict.engine is not None) == is_kept


@pytest.mark.parametrize(("ties", "is_kept"), [(100, True), (600, False)])
def test_close_calls_go_to_the_float_graph_unless_they_are_too_many(monkeypatch, ties, is_kept):
    monkeypatch.setattr(quantise, "_seconds", lambda engine, _: engine.seconds)
    exact, rough = engine(1, 0), engine(0.5, 0)
    exact.scores[:ties], rough.scores[:ties] = [0.05, 0], [0, 0.01]
    plain, examples = (
        Calibration(temperature=1, offsets=[0, 0]),
        SimpleNamespace(squares=None, sizes=None),
    )
    reference = quantise.Reference(np.arange(1000), np.zeros(1000, int), exact.scores, plain)
    verdict = quantise._judge(rough, exact, examples, reference)
    assert (verdict.engine is not None, verdict.close_call > 0.01) == (is_kept, is_kept)


@pytest.mark.parametrize("method", ["timm:test_resnet", "mdfa"])
def test_an_int8_graph_is_close_and_does_not_depend_on_the_batch(
    labelled, tmp_path, monkeypatch, method
):
    for name, value in [
        ("MIN_VALIDATION_IMAGES", 1),
        ("MIN_SPEED_UP", 0),
        ("_CLOSE_CALL_ERRORS", 0),
        ("MAX_ACCURACY_LOSS", 1),
    ]:
        monkeypatch.setattr(quantise, name, value)
    settings = TINY_METHODS[method] | {"int8": True, "pretrained_rate": 1}
    seston.train(labelled, tmp_path / "m", method=method, steps=30, settings=settings)
    model, images = seston.load(tmp_path / "m"), sorted(labelled.glob("*/000[12].jpg"))
    assert model.card.graphs[0].file == "model.int8.onnx"
    together = model.features(images)
    assert np.allclose(together, np.concatenate([model.features(i) for i in images]), atol=1e-5)
    unsure = model.card.graphs[0].model_copy(update={"close_call": 1e6})
    model.card.model_copy(update={"graphs": [unsure, model.card.graphs[1]]}).write(model.folder)
    exact = seston.load(model.folder).features(images)
    assert 0 < np.linalg.norm(together - exact) < 0.1 * np.linalg.norm(exact)
