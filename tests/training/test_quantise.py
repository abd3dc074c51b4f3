from types import SimpleNamespace

import numpy as np
import pytest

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
