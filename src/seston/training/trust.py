"""Learn from validation pictures when a model is to be believed, and how it counts best."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from seston.common.parallel import ordered_map
from seston.counting.beliefs import Beliefs
from seston.datasets.copies import Indices
from seston.inference.card import NOVELTY_GRAPH, Graph, ModelCard, Trust
from seston.inference.engine import Engine, Floats
from seston.inference.model import Model
from seston.inference.novelty import optics
from seston.runs.writer import top_scores
from seston.training.allowance import part_with_every_class
from seston.training.batches import Lesson
from seston.training.familiarity import Described, write_novelty
from seston.training.second_opinion import keep_teacher

MIN_VALIDATION_IMAGES = 10

_LEAST_CHANCE = 2 / 3
"""A label is doubtful where validation pictures with its score are right less often than this."""
_SHIFT_SPREAD = 0.5

_TRIAL_SAMPLES, _TRIAL_OBJECTS = 40, 500
_LEAST_GAIN = 0.05


def fit_trust(
    card: ModelCard,
    engine: Engine,
    folder: Path,
    training: Lesson,
    validation: Lesson,
    most: int,
    teacher: Model | None = None,
) -> ModelCard:
    """`most` is how many training pictures to remember. `teacher` has scored `validation`."""
    places = part_with_every_class(np.arange(len(training.rows)), training.labels, most)
    remembered = Lesson(training.examples, training.rows[places], training.labels[places])
    scores, held_out = _described(engine, validation)
    write_novelty(folder / NOVELTY_GRAPH, _described(engine, remembered)[1], held_out)
    probabilities, opinion = card.calibration.probabilities(scores), None
    if teacher and validation.teacher is not None:
        opinion, probabilities = keep_teacher(teacher, folder, probabilities, validation.teacher)
    shares = (probabilities.sum(axis=0) + 0.5) / (len(scores) + 0.5 * len(card.classes))
    helps = adjusting_helps(probabilities, validation.labels, shares.astype(float))
    trust = Trust(
        doubtful_below=doubt_thresholds(probabilities, validation.labels).round(4).tolist(),
        class_shares=shares.tolist() if helps else None,
        novelty=Graph.of(folder / NOVELTY_GRAPH, engine.batch_size),
    )
    return card.model_copy(update={"trust": trust, "second_opinion": opinion})


def doubt_thresholds(probabilities: Floats, labels: Indices) -> NDArray[np.float64]:
    """For each class. One with few validation pictures follows the others."""
    guesses, classes = probabilities.argmax(axis=1), probabilities.shape[1]
    claims, is_right = logit(probabilities.max(axis=1).clip(0.01, 0.99)), guesses == labels

    def cost(shifts: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        chances = expit(claims + shifts[guesses] + shifts[-1])
        errors = chances - is_right
        gradient = np.append(np.bincount(guesses, errors, classes), errors.sum())
        surprise = -np.log(np.where(is_right, chances, 1 - chances)).sum()
        pull = shifts / _SHIFT_SPREAD**2
        return surprise + pull @ shifts / 2, gradient + pull

    shifts = minimize(cost, np.zeros(classes + 1), jac=True, method="L-BFGS-B").x
    return expit(logit(_LEAST_CHANCE) - shifts[:-1] - shifts[-1])


def adjusting_helps(probabilities: Floats, labels: Indices, shares: NDArray[np.float64]) -> bool:
    """Whether it beats counting predictions, on samples with other mixes of these pictures."""
    random, classes = np.random.default_rng(0), len(shares)
    beliefs, members = Beliefs(*top_scores(probabilities)), np.bincount(labels)[labels]
    errors = np.zeros(2)
    for mix in random.dirichlet(np.full(classes, 0.5), _TRIAL_SAMPLES):
        odds = mix[labels] / members
        rows = random.choice(len(labels), _TRIAL_OBJECTS, p=odds / odds.sum())
        own, truth = beliefs.only(rows), np.bincount(labels[rows], minlength=classes)
        for at, estimate in enumerate([own.adjusted(0 * rows, shares), own.best_only()]):
            errors[at] += np.abs(estimate.matrix(classes).sum(axis=0) - truth).sum()
    return bool(errors[0] < (1 - _LEAST_GAIN) * errors[1])


def _described(engine: Engine, lesson: Lesson) -> tuple[Floats, Described]:
    def describe(rows: Indices) -> tuple[Floats, ...]:
        squares, sizes = lesson.examples.squares[rows], lesson.examples.sizes[rows]
        return *engine.run(squares, sizes)[:2], optics(squares, sizes)

    batches = ordered_map(describe, lesson.plain_batches())
    scores, features, looks = map(np.concatenate, zip(*batches, strict=True))
    return scores, Described(features, looks, lesson.labels)
