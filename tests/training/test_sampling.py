import numpy as np
import pytest

from seston.datasets.copies import orientations
from seston.training.augment import augment
from seston.training.budget import Budget, Schedule
from seston.training.recipe import Settings
from seston.training.sampler import Sampler


def settings(**keys):
    return Settings(input_size=16, epochs=1, learning_rate=1, **keys)


@pytest.mark.parametrize(("kind", "views"), [("all", 8), ("flips", 4), ("mirror", 2), ("none", 1)])
def test_orientations(random, kind, views):
    square = random.integers(0, 256, (16, 16, 3), np.uint8)
    seen = {augment(square, settings(orientations=kind), random).tobytes() for _ in range(99)}
    assert len(seen) == views and seen <= {view.tobytes() for view in orientations(square)}


def test_brightness_and_contrast_vary_by_their_strengths(random):
    square = np.tile(np.array([80, 120], np.uint8)[:, None, None], (8, 16, 3))
    changed = [augment(square, settings(brightness=0.2, contrast=0.5), random) for _ in range(300)]
    means, spreads = np.mean(changed, axis=(1, 2, 3)), np.std(changed, axis=(1, 2, 3))
    assert (means.min(), means.max()) == pytest.approx((80, 120), abs=1.5)
    assert (spreads.min(), spreads.max()) == pytest.approx((10, 30), abs=1.5)


def test_balance_evens_out_classes(random):
    labels = np.repeat([0, 1], [990, 10])
    sampler = Sampler(labels, settings(balance=1))
    drawn = np.concatenate([sampler.next_batch(random) for _ in range(100)])
    assert labels[drawn].mean() == pytest.approx(0.5, abs=0.03)


def test_learnt_images_are_drawn_less_often_but_still_drawn(random):
    sampler = Sampler(np.zeros(1000, int), settings(easy_share=0.1))
    sampler.observe(np.arange(500), np.ones(500))
    drawn = np.concatenate([sampler.next_batch(random) for _ in range(100)])
    assert np.mean(drawn < 500) == pytest.approx(1 / 11, abs=0.02)


def test_the_budget_covers_what_came_before_and_what_follows():
    budget = Budget(seconds=300, steps=None, started=Budget(300, None).started - 40)
    assert budget.seconds_for_training(reserved=20) == pytest.approx(240, abs=5)
    assert Schedule(steps=1000, seconds=100, step=10, elapsed=50).done == 0.5
    assert Schedule(steps=20, seconds=100, step=15, elapsed=50).done == 0.75
