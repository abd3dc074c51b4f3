import cv2
import numpy as np
import pandas as pd
import pytest
from films import BOX, idf1, tracked

from seston.detection.camera import Shifts
from seston.detection.tracks import Track
from seston.sources.footage.base import Frame

SHAPE = 400, 600


def walkers(frames=50):
    """Two that cross each other, and one that passes by."""
    paths = {0: (50, 100, 8, 2), 1: (450, 100, -8, 2), 2: (100, 300, 5, 0)}
    rows = [
        (frame, number, x + u * frame, y + v * frame)
        for frame in range(frames)
        for number, (x, y, u, v) in paths.items()
    ]
    table = pd.DataFrame(rows, columns=["frame", "object", "left", "top"], dtype=float)
    return table.assign(right=table["left"] + 20, bottom=table["top"] + 20)


def test_identities_survive_a_crossing_and_a_gap():
    truth = walkers()
    found = tracked(truth[~truth["frame"].between(20, 28)], SHAPE)
    assert found["object"].nunique() == 3 and idf1(truth, found) == 1


def test_doubtful_boxes_extend_a_track_but_never_start_one():
    truth = walkers()
    scores = np.where((truth["object"] == 2) | (truth["frame"] > 10), 0.2, 0.9)
    found = tracked(truth.assign(score=scores), SHAPE)
    assert idf1(truth[truth["object"] < 2], found) == 1


def test_a_second_box_on_one_animal_and_a_flash_are_not_animals():
    truth = walkers().assign(score=0.9)
    doubles = truth.assign(left=truth["left"] + 2, score=0.6)
    flash = pd.DataFrame([[7, 500, 350, 520, 370, 0.9]], columns=["frame", *BOX, "score"])
    assert tracked(pd.concat([truth, doubles, flash]), SHAPE)["object"].nunique() == 3


@pytest.mark.parametrize(("together_until", "animals"), [(50, 1), (15, 2)])
def test_a_second_box_that_began_apart_counts_only_if_it_leaves(together_until, animals):
    first = walkers().query("object == 2").assign(score=0.9)
    second = first.assign(score=0.8)
    apart = 3 + 7 * (first["frame"] == 0) + (first["frame"] - together_until).clip(lower=0)
    second[["top", "bottom"]] += apart.to_numpy()[:, None]
    assert tracked(pd.concat([first, second]), SHAPE)["object"].nunique() == animals


def test_tracks_follow_a_jolting_camera(random):
    scene = cv2.resize(
        random.integers(0, 255, (60, 80), np.uint8), (800, 600), interpolation=cv2.INTER_CUBIC
    )
    offsets, camera = np.repeat(random.integers(0, 80, (10, 2)), 5, axis=0), Shifts()
    shifts = [camera.next(scene[y : y + 400, x : x + 600]) for x, y in offsets]
    truth = walkers()
    truth[BOX] += np.tile(60 - offsets[truth["frame"].astype(int)], 2)
    assert idf1(truth, tracked(truth, SHAPE, shifts=shifts)) > 0.95
    assert idf1(truth, tracked(truth, SHAPE)) < 0.7


@pytest.mark.parametrize(("sharp_at", "best"), [(30, 30), (0, 20)])
def test_the_best_crop_is_the_sharpest_whole_one(random, sharp_at, best):
    track, pattern, frames = Track(np.zeros(1)), random.integers(0, 255, (40, 90, 3), np.uint8), {}
    for left, blur in [(0, 9), (10, 9), (20, 3), (30, 9), (40, 9)]:
        frames[left] = pattern if left == sharp_at else cv2.blur(pattern, (blur, blur))
        track.see(
            Frame(left, left, lambda left=left: frames[left]), [left, 10, left + 20, 30], 1, True
        )
    assert np.array_equal(track.crops[0].pixels, frames[best][7:34, best - 3 : best + 24])
