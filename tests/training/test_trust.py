import numpy as np
import pytest
from scipy.special import softmax

from seston.training.trust import adjusting_helps, doubt_thresholds


def calibrated(random, skill):
    labels = random.integers(3, size=6000)
    signals = skill * np.eye(3)[labels] + random.normal(size=(6000, 3))
    return softmax(skill * signals, axis=1).astype(np.float32), labels


def test_a_class_that_is_claimed_too_readily_needs_a_higher_score(random):
    probabilities, labels = calibrated(random, 1.5)
    assert doubt_thresholds(probabilities, labels) == pytest.approx([2 / 3] * 3, abs=0.04)
    eager = softmax(np.log(probabilities) + np.array([1.5, 0, 0]), axis=1)
    thresholds = doubt_thresholds(eager, labels)
    assert thresholds[0] > 0.8 and thresholds[1] < 0.6


@pytest.mark.parametrize(("skill", "helps"), [(1.5, True), (10, False)])
def test_counts_are_adjusted_only_where_that_helps(random, skill, helps):
    assert adjusting_helps(*calibrated(random, skill), np.full(3, 1 / 3)) == helps
