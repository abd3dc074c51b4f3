import numpy as np

from seston.detection.boxes import Detections
from seston.evaluation.boxes import Judged, Trial
from seston.evaluation.findings import box_findings

DRAWN, ELSEWHERE = [0, 0, 10, 10], [50, 50, 60, 60]


def disputes(*found_in_each):
    images = [
        Judged(
            "",
            np.array([[0, *DRAWN]], np.float32),
            Detections(np.float32(found).reshape(-1, 4), np.full((len(found), 1), 0.9)),
            [],
        )
        for found in found_in_each
    ]
    findings = box_findings(Trial(images, ["cell"]), list(range(len(images))))
    return {finding.row: finding.detail for finding in findings}


def test_a_detector_disputes_undrawn_and_unseen_boxes():
    assert disputes([DRAWN], [DRAWN, ELSEWHERE], []) == {
        1: "1 may be missing, and 0 wrong",
        2: "0 may be missing, and 1 wrong",
    }


def test_a_detector_that_misses_most_boxes_disputes_none():
    assert disputes([DRAWN, ELSEWHERE], [], []) == {}
