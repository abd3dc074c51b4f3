import time

import pytest

from seston.page import learner
from seston.page.board import Board, Change, Viewer
from seston.page.catalogue import Catalogue
from seston.page.grid import Grid, Query
from seston.page.pool import Pool


@pytest.mark.parametrize("is_large", [False, True])
def test_only_a_large_run_shows_its_queue_before_the_refit(run, monkeypatch, is_large):
    catalogue, ana = Catalogue(run, None), Viewer("Ana", is_blind=False)
    monkeypatch.setattr(learner, "MOST_OBJECTS", len(catalogue) - is_large)
    board, pool = Board(catalogue), Pool(catalogue)
    grid = Grid(catalogue, board, pool)
    with pool.filling():
        while not pool.is_ready and not pool.problem:
            time.sleep(0.05)

    def scores():
        return {card["row"]: card["score"] for card in grid.page(ana, Query())["cards"]}

    before = scores()
    board.decide(ana, [Change(row, 0, board.classes[row % 2]) for row in range(4)])
    after = scores()
    assert after.keys() == before.keys() - set(range(4))
    assert (after.items() <= before.items()) == is_large
