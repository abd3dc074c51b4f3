import numpy as np
import pytest

from seston.detection.boxes import Detections
from seston.evaluation.boxes import Judged, Trial, best_threshold, score_boxes


def test_scores_by_hand():
    """Of two true boxes, one is found at an overlap of 0.62, then doubled; the other is missed."""
    truth = np.float32([[0, 0, 0, 100, 100], [0, 200, 0, 300, 100]])
    found = Detections(
        np.float32([[0, 0, 62, 100], [0, 0, 61, 100]]), np.float32([[0.9, 0], [0.6, 0]])
    )
    trial = Trial([Judged("a", truth, found, [])], ["fish", "absent"])
    scores = score_boxes(trial, threshold=0.5).overall
    assert scores["map50"] == pytest.approx(51 / 101) and scores["map"] == pytest.approx(
        0.3 * 51 / 101
    )
    assert scores["f2"] == pytest.approx(7 / 11 * 5 / (5 + 4 + 1))
    assert (scores["precision"], scores["recall"]) == (0.5, 0.5)
    assert 0.6 < best_threshold(trial) < 0.9


def test_a_box_of_another_class_is_no_match():
    found = Detections(np.float32([[0, 0, 10, 10]] * 2), np.float32([[0, 0.9], [0.6, 0]]))
    assert Judged("a", np.float32([[0, 0, 0, 10, 10]]), found, []).matches().tolist() == [-1, 0]
