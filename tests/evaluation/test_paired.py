"""False alarms and power, by simulation."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, binomtest

from seston.evaluation import paired
from seston.evaluation.intervals import headline_intervals

TRIALS = 600
MOST_FALSE_ALARMS = binom.ppf(0.99, TRIALS, paired.ALPHA)


def simulate(random, runs, group_size, seed_spread, gain=0.0, images=400):
    """Two variants that share the images' difficulty, and have their own quirks and seeds."""
    units = np.arange(images) // group_size
    difficulty = random.normal(2, 1.5, images)
    marks = []
    for skill in (gain, 0):
        quirks = random.normal(0, 1, units.max() + 1)[units]
        odds = difficulty + quirks + skill + random.normal(0, seed_spread, (runs, 1))
        marks.append(random.random(odds.shape) < expit(odds))
    return *marks, units


@pytest.mark.parametrize(
    ("runs", "group_size", "seed_spread"),
    [(1, 1, 0), (1, 25, 0), (3, 1, 0), (3, 25, 0.3), (3, 1, 1), (10, 50, 0.1)],
)
def test_equal_variants_rarely_look_different(random, runs, group_size, seed_spread):
    trials = (
        paired.over_seeds(*simulate(random, runs, group_size, seed_spread)) for _ in range(TRIALS)
    )
    assert sum(trial.p_value < paired.ALPHA for trial in trials) <= MOST_FALSE_ALARMS


def test_equal_variants_rarely_look_different_over_folds(random):
    alarms = 0
    for _ in range(TRIALS):
        first, second, _ = zip(
            *(simulate(random, 1, 20, 0.3, images=100) for _ in range(5)), strict=True
        )
        result = paired.over_folds(
            np.concatenate(first), np.concatenate(second), np.arange(500) // 20
        )
        alarms += result.p_value < paired.ALPHA
    assert alarms <= MOST_FALSE_ALARMS


@pytest.mark.parametrize("runs", [1, 3])
def test_a_real_difference_is_found(random, runs):
    trials = [paired.over_seeds(*simulate(random, runs, 1, 0.05, 0.6, 2000)) for _ in range(50)]
    assert np.mean([t.p_value < paired.ALPHA and t.difference > 0 for t in trials]) > 0.9


def test_single_runs_get_mcnemars_exact_test():
    first, second = np.ones((2, 1, 366), bool)
    first[0, :3], second[0, 2:10] = False, False
    assert paired.over_seeds(first, second, np.arange(366)) == pytest.approx(
        (5 / 366, binomtest(7, 9).pvalue)
    )


def test_holms_adjustment():
    assert paired.holm([0.04, 0.01, 0.9, 0.03]) == pytest.approx([0.09, 0.04, 0.9, 0.09])


def test_intervals_widen_when_mistakes_come_in_groups():
    true = np.arange(1000) % 4
    guessed = np.where(np.arange(1000) < 100, (true + 1) % 4, true)
    alone, grouped = (
        headline_intervals(true, guessed, np.arange(1000) // size) for size in (1, 50)
    )
    assert alone["accuracy"] == pytest.approx((0.88, 0.918), abs=0.004)
    assert all(np.ptp(grouped[name]) > 4 * np.ptp(alone[name]) for name in alone)


def test_a_perfect_score_still_has_an_interval():
    labels = np.arange(20) % 2
    assert headline_intervals(labels, labels, np.arange(20))["accuracy"] == pytest.approx(
        (0.839, 1), abs=1e-3
    )
