"""Train a classifier on labelled images, or a detector on images with boxes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seston.common.devices import choose_device, is_leader
from seston.common.errors import SestonError, require_extra, unknown_choice
from seston.common.files import PathLike
from seston.common.outputs import OutputFolder
from seston.common.progress import say
from seston.datasets.boxes import read_boxed
from seston.datasets.descriptions import (
    Descriptions,
    describe,
    read_descriptions,
    shipped_descriptions,
)
from seston.datasets.labelled import Data, read_labelled
from seston.datasets.labelled_set import LabelledSet
from seston.datasets.splits import (
    group_names,
    make_fold,
    make_split,
    only_reviewed_held_out,
    without_known,
)
from seston.evaluation.boxes import BoxScores
from seston.evaluation.metrics import Scores, score_predictions
from seston.evaluation.predictions import predict
from seston.inference import card as files
from seston.inference.model import Model
from seston.inference.seen import read_seen, write_seen
from seston.jobs.boxes import train_detector
from seston.jobs.evaluate import caveats
from seston.jobs.held_out import rows_to_score, tested_before, write_split
from seston.jobs.load import load_classifier
from seston.reports.evaluation import FILES, write_evaluation
from seston.runs.run import is_run
from seston.runs.typed_table import Typed
from seston.training.budget import Budget
from seston.training.examples import load_examples

if TYPE_CHECKING:
    from seston.training.pipeline import Request
    from seston.training.recipe import Recipe

_SPLITS = ("grouped", "random", "fresh")
_MODEL_FILES = (
    *(
        files.CARD,
        files.FLOAT_GRAPH,
        files.INT8_GRAPH,
        files.NOVELTY_GRAPH,
        files.PROBES,
        files.WEIGHTS,
    ),
    *(files.SEEN, files.SPLIT, files.HISTORY, *FILES),
)


@dataclass(frozen=True)
class Trained:
    path: Path
    scores: Scores | BoxScores | None = None
    """On the test split. A model made from descriptions alone has none."""
    notes: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def train(
    data: Data | None,
    output: PathLike,
    *,
    method: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    recipe: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    weights: PathLike | None = None,
    descriptions: Descriptions | None = None,
    teacher: PathLike | Model | None = None,
    samples: "Typed | None" = None,
    group_by: str | None = None,
    split: str = "grouped",
    fold: tuple[int, int] | None = None,
    score_all: bool = False,
    with_audits: bool = False,
    device: str = "auto",
    overwrite: bool = False,
) -> Trained:
    """Train a model into the folder `output`, or finish one that was cut short.

    Data with boxes trains a detector. For other data, `method` is `fast` by default.

    `minutes` (5 by default) covers the whole call. `steps` takes its place, and gives the same
    model for the same `seed`. `settings` changes single keys of the `recipe`. With no `data`,
    the method `clip` makes a zero-shot model of the classes in `descriptions`.

    `fold=(2, 5)` tests on the second of five folds. `score_all` scores the whole test split even
    if that runs over the minutes. A run's audited objects are left out, unless `with_audits`.
    """
    budget = Budget.starting_now(minutes, steps)
    require_extra("train")
    _check_choices(split, group_by, seed)
    device = choose_device(device)
    folder = OutputFolder(Path(output), "model", overwrite)
    folder.check(_MODEL_FILES)
    # A run may hold both reviewed boxes and labelled objects. The method then says which is meant.
    wants_objects = (
        method not in (None, "detector")
        and isinstance(data, str | os.PathLike)
        and is_run(Path(data))
    )
    boxed = None if wants_objects else read_boxed(data)
    labelled = boxed or (None if data is None else read_labelled(data, samples, with_audits))
    if isinstance(labelled, LabelledSet):
        labelled = labelled.without_unclassified()
    given = None if descriptions is None else read_descriptions(descriptions)

    from seston.networks import DETECTOR
    from seston.training.hardware import Team
    from seston.training.pipeline import Request
    from seston.training.recipe import load_recipe

    overrides = dict(settings or {}) | ({"weights": str(weights)} if weights else {})
    method = (method or (DETECTOR if boxed else "fast")).lower()
    if boxed and (method != DETECTOR or teacher):
        raise SestonError(
            f"{boxed.name} has boxes, so it trains a detector. Leave out --method and --teacher."
        )
    if method == DETECTOR and not boxed:
        raise SestonError("A detector needs boxes: give DATA in YOLO, COCO, VOC or CSIRO's format.")
    chosen = load_recipe(method, recipe, overrides)
    if given and not chosen.reads_descriptions:
        raise SestonError(f"The method {method} reads no descriptions. Use --method clip.")
    if labelled is None:
        return _from_descriptions(chosen, given, folder)
    if split == "fresh":
        labelled.table["split"] = ""
    groups = [""] * len(labelled) if split == "random" else group_names(labelled.table, group_by)
    if minutes is None and not chosen.settings.timed:
        budget = Budget(seconds=None, steps=steps)
    if not isinstance(labelled, LabelledSet):
        request = Request(chosen, budget, seed, {}, None, Team(device))
        return Trained(
            folder.path, *train_detector(request, labelled, groups, folder, fold, score_all)
        )
    _check_classes(labelled.name, set(labelled.table["label"]))
    words = _descriptions_for(labelled, given) if chosen.reads_descriptions else {}
    team = Team(device)
    master = load_classifier(teacher, str(team.device)) if teacher else None
    request = Request(chosen, budget, seed, words, master, team)
    return _from_images(request, labelled, groups, folder, fold, score_all)


def _from_images(
    request: "Request",
    labelled: LabelledSet,
    groups: list[str],
    folder: OutputFolder,
    fold: tuple[int, int] | None,
    score_all: bool,
) -> Trained:
    from seston.training.pipeline import Training

    training = Training(request, labelled, folder.path, folder.overwrite)
    for note in training.notes:
        say(note)
    inherited = read_seen(request.teacher.folder) if request.teacher else {}
    settings, beside = training.recipe.settings, training.checkpoint.path.parent
    beside.mkdir(parents=True, exist_ok=True)
    with load_examples(labelled, settings.input_size, settings.fit, beside) as examples:
        own_groups = [groups[row] for row in examples.rows]
        pictures = examples.table, examples.hashes, examples.copies, own_groups
        split = (
            make_fold(*pictures, fold)
            if fold
            else make_split(*pictures, tested_before(folder.path))
        )
        split = only_reviewed_held_out(split, examples.table)
        split = without_known(split, examples.hashes, examples.copies, inherited)
        _check_classes(labelled.name, set(examples.table["label"][split.rows("train")]))
        training.learn(examples, split)
        if not is_leader():
            return Trained(folder.path)
        with folder.staging() as staged:
            training.write(staged).write(staged)
            write_split(staged, examples.table, examples.hashes, split, own_groups)
            write_seen(staged, zip(examples.hashes.tolist(), split.parts, strict=True), inherited)
            rows, notes = rows_to_score(split, None if score_all else training.time_to_score)
            model = Model(staged)
            predictions, lost = predict(
                model, labelled, np.take(examples.rows, rows).tolist(), groups
            )
            unreadable = examples.unreadable + lost
            notes = labelled.notes + notes + caveats(predictions, unreadable)
            scores = score_predictions(predictions)
            write_evaluation(staged, model, predictions, scores, training.notes + notes)
    training.checkpoint.remove()
    return Trained(folder.path, scores, notes, unreadable)


def _from_descriptions(
    recipe: "Recipe", descriptions: dict[str, str] | None, folder: OutputFolder
) -> Trained:
    from seston.training.from_words import zero_shot

    if descriptions is None:
        raise SestonError("Give DATA to train on, or --method clip with --descriptions FILE.")
    _check_classes("The descriptions file", set(descriptions))
    with folder.staging() as staged:
        zero_shot(recipe, descriptions, staged).write(staged)
        write_seen(staged, [], {})
    return Trained(folder.path, notes=["The model has seen no images. Evaluate it before use."])


def _descriptions_for(labelled: LabelledSet, given: dict[str, str] | None) -> dict[str, str]:
    found = describe(sorted(set(labelled.table["label"])), given or shipped_descriptions())
    if found and not given:
        say(f"Using seston's own model-written descriptions for {len(found)} classes.")
    return found


def _check_choices(split: str, group_by: str | None, seed: int) -> None:
    if split not in _SPLITS:
        raise unknown_choice("kind of split", split, _SPLITS)
    if split == "random" and group_by:
        raise SestonError("--split random ignores groups. Give it or --group-by, not both.")
    if not 0 <= seed < 2**63:
        raise SestonError(f"--seed cannot be {seed}. Give a whole number from 0 up.")


def _check_classes(name: str, classes: set[str]) -> None:
    if len(classes) < 2:
        found = f"only the class '{classes.pop()}'" if classes else "nothing"
        raise SestonError(
            f"{name} has {found} to train on. A classifier needs two classes or more."
        )
