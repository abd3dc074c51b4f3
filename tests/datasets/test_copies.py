import numpy as np
from helpers import encoded

from seston.datasets.copies import copy_sets, orientations, thumbnail
from seston.datasets.specimens import KINDS, draw_specimen
from seston.sources.pictures import decode, picture_hash


def sets_of(pictures):
    return copy_sets(
        np.array([picture_hash(p) for p in pictures], np.uint64),
        np.array([p.shape[:2] for p in pictures]),
        np.stack([thumbnail(p) for p in pictures]),
    )


def test_turned_flipped_and_resaved_copies_are_found(random):
    originals = [draw_specimen(kind, random) for kind in KINDS]
    views = [view.copy() for picture in originals for view in orientations(picture)]
    resaved = [decode(encoded(view, "JPEG", quality=75)) for view in views]
    found = sets_of(views + resaved).reshape(2, len(KINDS), 8)
    assert (found == found[0, :, :1]).all()
    assert len(np.unique(found)) == len(KINDS)


def test_similar_objects_are_not_copies(random):
    pictures = [draw_specimen("centric diatom", random) for _ in range(150)]
    pictures += [random.normal(200, 4, (40, 40, 3)).astype(np.uint8) for _ in range(30)]
    assert len(np.unique(sets_of(pictures))) == len(pictures)
