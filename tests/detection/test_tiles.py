import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seston.detection.boxes import Detections, areas
from seston.detection.tiles import OVERLAP, SIDE, joined, tiles


def seen_by(places, boxes):
    """What a perfect detector finds in each tile: the visible part of each box."""
    for tile in places:
        parts = np.float32(boxes).clip(tile[:2] * 2, tile[2:] * 2)
        parts = parts[areas(parts) > 0]
        yield Detections(parts, np.full((len(parts), 1), 0.9, np.float32))


@given(st.integers(1, 6000), st.integers(1, 6000))
def test_tiles_cover_the_frame_and_overlap(width, height):
    places = tiles(width, height)
    assert places[0][:2] == (0, 0) and places[-1][2:] == (width, height)
    assert all(max(t.right - t.left, t.bottom - t.top) <= SIDE for t in places)
    row = [tile for tile in places if tile.top == 0]
    assert all(row[at].right - row[at + 1].left >= OVERLAP - 1 for at in range(len(row) - 1))


@given(st.integers(500, 1200), st.integers(500, 1200), st.integers(8, 500), st.integers(8, 500))
def test_an_object_on_a_seam_counts_once_and_whole(left, top, width, height):
    box, places = [left, top, left + width, top + height], tiles(1800, 1800)
    assert joined(list(seen_by(places, [box])), places).boxes.tolist() == [box]


def test_neighbours_on_a_seam_stay_two():
    boxes, places = [[880, 100, 920, 140], [905, 100, 945, 140]], tiles(1800, 500)
    assert sorted(joined(list(seen_by(places, boxes)), places).boxes.tolist()) == boxes
