"""From labelled examples to the contents of a model folder."""

import math
import time
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from seston.common.devices import CPU
from seston.common.errors import SestonError
from seston.common.progress import say
from seston.datasets.copies import Indices
from seston.datasets.labelled_set import LabelledSet
from seston.datasets.splits import Split, random_part
from seston.inference.card import HISTORY, ModelCard
from seston.inference.model import Model
from seston.networks.base import Network
from seston.training.allowance import Allowance, part_with_every_class
from seston.training.batches import Lesson, check_cacheable
from seston.training.budget import Budget
from seston.training.calibration import fit_calibration
from seston.training.checkpoint import Checkpoint
from seston.training.course import ClassCourse
from seston.training.deploy import calibrate_and_quantise, deploy
from seston.training.distil import ask_teachers, teacher_columns
from seston.training.examples import Examples
from seston.training.hardware import Team
from seston.training.history import History
from seston.training.loop import Trainer
from seston.training.machine import choose_settings, prepare_processor
from seston.training.recipe import Recipe
from seston.training.second_opinion import quick_teacher
from seston.training.self_training import SelfTrainingCourse, unlabelled_lesson
from seston.training.starting import take_weights
from seston.training.trust import MIN_VALIDATION_IMAGES, fit_trust

_LEAST_STEPS = 200
"""A few dozen epochs of a tiny set would be too few updates to learn anything."""

_FEW_PER_CLASS = 20
_SHARE_FOR_THE_TEACHER = 0.4
_UNLABELLED_EPOCHS = 20


@dataclass(frozen=True)
class Request:
    recipe: Recipe
    budget: Budget
    seed: int
    team: Team
    descriptions: Mapping[str, str] = field(default_factory=dict)
    teachers: Sequence[Model] = ()
    start: Path | None = None
    unlabelled: LabelledSet | None = None

    @property
    def ancestors(self) -> list[Path]:
        return [*(teacher.folder for teacher in self.teachers), *filter(None, [self.start])]

    def identity(self) -> list[object]:
        limits = self.budget.seconds, self.budget.steps
        return [
            self.recipe.method,
            self.recipe.as_dict(),
            limits,
            self.seed,
            self.descriptions,
            [ModelCard.read(folder).identity for folder in self.ancestors],
        ]


class Training:
    """One model in the making. Whatever can be refused is refused before any image is read."""

    def __init__(
        self, request: Request, labelled: LabelledSet, model: Path, overwrite: bool
    ) -> None:
        prepare_processor()
        self._request = request
        self._labelled = labelled
        self.unlabelled_hashes: list[int] = []
        self.checkpoint = Checkpoint(model, request.identity(), overwrite)
        classes = _classes(labels := labelled.table.query("split in ['', 'train']")["label"])
        for teacher in request.teachers:
            teacher_columns(teacher, classes)
        if self.checkpoint.facts:
            self._choices = self.checkpoint.facts["plan"]["choices"]
        else:
            task = request.recipe, classes, request.descriptions
            self._choices = request.team.agreed(
                choose_settings(*task, len(labelled), request.budget, request.team.device)
            )
        self.recipe = request.recipe.changed(**self._choices)
        self._kept_teacher = None
        if "if_teacher_is_kept" in self.recipe.cases and (kept := quick_teacher(request.teachers)):
            self._kept_teacher, self.recipe = kept, self.recipe.for_case("if_teacher_is_kept")
        if labels.value_counts().mean() <= _FEW_PER_CLASS:
            self.recipe = self.recipe.for_case("if_few")
        self._build(classes)

    def learn(self, examples: Examples, split: Split) -> None:
        settings, budget = self.recipe.settings, self._request.budget
        self._resume_only_on(examples, split)
        if (classes := _classes(examples.table["label"][split.rows("train")])) != self._classes:
            self._build(classes)
        labels = pd.Index(classes).get_indexer(examples.table["label"])
        facts = self.checkpoint.facts
        self._allowance = (
            Allowance(**facts["plan"]["allowance"])
            if facts
            else self._request.team.agreed(Allowance.within(budget, self._network, settings, split))
        )
        rows = part_with_every_class(split.rows("train"), labels, self._allowance.train)
        self._training = Lesson(examples, rows, labels[rows])
        self._validation = _validation(examples, split, labels, self._allowance.val)
        self._story = {"split": split.kind, "split_statement": split.statement, "steps": 0}
        self._history = History()
        if budget.steps == 0 or not any(p.requires_grad for p in self._network.parameters()):
            say("Nothing is trained: the model is used as it comes.")
            return
        say(self._what_was_chosen(len(split.rows("train"))))
        curve = _validation(examples, split, labels, self._allowance.curve)
        if not (pictures := self._request.unlabelled):
            self._fit(curve)
            return
        if not len(self._validation.rows):
            raise SestonError("--unlabelled needs validation images, to see that it does no harm.")
        known, scratch = examples.hashes.tolist(), self.checkpoint.path.parent
        began = time.monotonic()
        with unlabelled_lesson(pictures, examples.preprocessing, known, scratch) as unlabelled:
            # Reading them must not shorten the training that they are compared with.
            budget = replace(budget, started=budget.started + time.monotonic() - began)
            self._request = replace(self._request, budget=budget)
            self._fit(curve)
            self._self_train(curve, unlabelled)

    def write(self, folder: Path) -> ModelCard:
        """Write the weights, graphs and history, and return the card that describes them."""
        self._history.write(folder / HISTORY)
        counts = np.bincount(self._training.labels) * bool(self._story["steps"])
        request = self._request
        story = self._story | {
            "seed": self._request.seed,
            "chosen_for_the_machine": self._choices,
            "descriptions": dict(self._request.descriptions),
            "teachers": [_credit(teacher.folder) for teacher in request.teachers],
            "from": request.start and _credit(request.start),
        }
        deployed = deploy(
            self._network,
            self.recipe,
            self._training.examples.preprocessing,
            dict(zip(self._classes, counts.tolist(), strict=True)),
            story,
            folder,
            check_on=self._training,
        )
        lessons = self._training, self._validation
        card, engine = calibrate_and_quantise(deployed, folder, *lessons, self.recipe.settings.int8)
        if not counts.any():
            return card
        if len(self._validation.rows) < MIN_VALIDATION_IMAGES:
            say("With so few validation images, the model cannot leave anything unclassified.")
            return card
        remembered = self._allowance.remembered
        return fit_trust(card, engine, folder, *lessons, remembered, self._kept_teacher)

    @property
    def notes(self) -> list[str]:
        return self._network.notes

    @property
    def time_to_score(self) -> int:
        """How many held-out images the budget has room for."""
        return self._allowance.test or self._allowance.val

    def _build(self, classes: list[str]) -> None:
        torch.manual_seed(self._request.seed)
        self._classes = classes
        self._network: Network = self.recipe.build(classes, self._request.descriptions)
        if self._request.start:
            take_weights(self._network, classes, self._request.start)
        if self.recipe.settings.cache:
            check_cacheable(self._network, self.recipe.settings)

    def _resume_only_on(self, examples: Examples, split: Split) -> None:
        texts = "\n".join([*examples.table["label"], *split.parts]).encode()
        self.checkpoint.require_same("images", examples.hashes.tobytes() + texts)

    def _fit(self, curve: Lesson) -> None:
        request, settings, training = self._request, self.recipe.settings, self._training
        if request.teachers:
            seconds = _SHARE_FOR_THE_TEACHER * request.budget.seconds_for_training(reserved=0)
            self._ask(request.teachers, training, seconds)
        if self._kept_teacher and len(self._validation.rows):
            self._ask([self._kept_teacher], self._validation, math.inf)
        course = ClassCourse(training, curve, settings)
        trainer = Trainer(self._network, settings, course, request.seed, request.team)
        steps = math.ceil(settings.epochs * len(training.rows) / settings.batch_size)
        steps = steps if request.budget.seconds is None else max(steps, _LEAST_STEPS)
        plan = {"choices": self._choices, "allowance": asdict(self._allowance)}
        self._story["steps"] = trainer.fit(
            request.budget, steps, self._allowance.reserved, self.checkpoint, plan
        )
        self._history = trainer.history

    def _ask(self, teachers: Sequence[Model], lesson: Lesson, seconds: float) -> None:
        rows = np.array(lesson.examples.rows)[lesson.rows]
        lesson.teacher = ask_teachers(teachers, self._labelled, rows, self._classes, seconds)

    def _self_train(self, curve: Lesson, unlabelled: Lesson) -> None:
        """After a whole training without them, which stands if they do no good."""
        request, settings = self._request, self.recipe.settings
        before, weights = self._validation_accuracy(), deepcopy(self._network.state_dict())
        budget = replace(request.budget, started=time.monotonic())
        later = self.checkpoint.next_stage(unlabelled.examples.hashes.tobytes())
        course = SelfTrainingCourse(self._training, curve, unlabelled, settings)
        trainer = Trainer(self._network, settings, course, request.seed + 1, request.team)
        steps = max(_LEAST_STEPS, _UNLABELLED_EPOCHS * len(unlabelled.rows) // settings.batch_size)
        say(f"Going on with {len(unlabelled.rows):,} unlabelled images.")
        trainer.fit(budget, steps, self._allowance.reserved, later, {})
        after = self._validation_accuracy()
        verdict = "kept" if after >= before else "undone"
        self._story["unlabelled"] = {"images": len(unlabelled.rows), "is_kept": after >= before}
        say(
            f"They took validation accuracy from {before:.1%} to {after:.1%}, so that is {verdict}."
        )
        if after >= before:
            self.unlabelled_hashes = unlabelled.examples.hashes[unlabelled.rows].tolist()
        else:
            self._network.load_state_dict(weights)

    def _validation_accuracy(self) -> float:
        """As calibrated."""
        labels = self._validation.labels
        scores = self._validation.scores(self._network, torch.device(CPU))
        calibration = fit_calibration(scores, labels, np.bincount(self._training.labels))
        return float(np.mean(calibration.logits(scores).argmax(axis=1) == labels))

    def _what_was_chosen(self, available: int) -> str:
        settings, used = self.recipe.settings, len(self._training.rows)
        millions = [(p.numel() / 1e6, p.requires_grad) for p in self._network.parameters()]
        return (
            f"Training {self.recipe.method} on {used:,}{f' of {available:,}' * (used < available)} "
            f"images in {len(self._classes)} classes, at {settings.input_size} px"
            f"{', from cached features' * settings.cache}. Of its "
            f"{sum(size for size, _ in millions):.3g} million parameters, "
            f"{sum(size for size, learns in millions if learns):.3g} million learn."
        )


def _credit(model: Path) -> dict[str, str]:
    return {"name": model.resolve().name, "identity": ModelCard.read(model).identity}


def _classes(labels: pd.Series) -> list[str]:
    return sorted(set(labels), key=str.casefold)


def _validation(examples: Examples, split: Split, labels: Indices, most: int) -> Lesson:
    rows = split.rows("val")
    rows = random_part(rows[labels[rows] >= 0], most)
    return Lesson(examples, rows, labels[rows])
