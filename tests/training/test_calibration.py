import numpy as np
import pytest
from scipy.special import softmax

from seston.training.calibration import fit_calibration


def test_overconfidence_and_bias_are_undone(random):
    logits = random.normal(0, 2, (6000, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    skewed = (2.5 * (logits + np.array([1, 0, 0, 0]))).astype(np.float32)
    calibration = fit_calibration(skewed, labels, np.bincount(labels))
    assert calibration.temperature == pytest.approx(2.5, rel=0.06)
    assert np.abs(calibration.probabilities(skewed) - softmax(logits, axis=1)).mean() < 0.01


def test_rare_classes_of_one_size_share_an_offset(random):
    labels = np.repeat([0, 1, 2, 3], [200, 200, 5, 0])
    scores = random.normal(size=(405, 4)).astype(np.float32) + 2 * np.eye(4)[labels]
    offsets = fit_calibration(scores, labels, np.array([900, 900, 20, 20])).offsets
    assert offsets[2] == offsets[3] and offsets[0] != offsets[1]


def test_a_few_freak_images_do_not_flatten_the_rest(random):
    logits = random.normal(0, 2, (2000, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    logits[np.arange(3), labels[:3]] = -2000
    calibration = fit_calibration(logits.astype(np.float32), labels, np.bincount(labels))
    assert calibration.temperature == pytest.approx(1, rel=0.1)
