"""Train a classifier on labelled images, or a detector on images with boxes."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seston.common.devices import choose_device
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
from seston.datasets.splits import group_names
from seston.evaluation.boxes import BoxScores
from seston.evaluation.metrics import Scores
from seston.inference import card as files
from seston.inference.model import Model
from seston.inference.seen import write_seen
from seston.inference.shipped import model_folder
from seston.jobs.boxes import train_detector
from seston.jobs.classifiers import check_classes, train_classifier
from seston.jobs.load import load_classifier
from seston.reports.evaluation import FILES
from seston.runs.run import is_run
from seston.runs.typed_table import Typed
from seston.sources import Inputs, find_samples
from seston.training.budget import Budget

if TYPE_CHECKING:
    from seston.training.recipe import Recipe

_SPLITS = ("grouped", "random", "fresh")
_MODEL_FILES = (
    *(files.CARD, files.FLOAT_GRAPH, files.INT8_GRAPH, files.NOVELTY_GRAPH, files.PROBES),
    *(files.WEIGHTS, files.SEEN, files.SPLIT, files.HISTORY, *FILES),
    f"{files.TEACHER}/{files.CARD}",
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
    teacher: PathLike | Model | Iterable[PathLike | Model] | None = None,
    start: PathLike | None = None,
    unlabelled: Inputs | None = None,
    samples: Typed | None = None,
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

    `teacher` is one model or several to learn from, and `start` one whose weights to begin with.
    `unlabelled` images are learnt from afterwards, for as long again.

    `fold=(2, 5)` tests on the second of five folds. `score_all` scores the whole test split even
    if that runs over the minutes. A run's audited objects are left out, unless `with_audits`.
    """
    budget = Budget.starting_now(minutes, steps)
    require_extra("train")
    _check_choices(split, group_by, seed)
    device = choose_device(device)
    folder = OutputFolder(Path(output), "model", overwrite)
    folder.check(_MODEL_FILES)
    source = Path(data) if isinstance(data, str | os.PathLike) else None
    if source and source.resolve() == folder.path.resolve():
        raise SestonError(f"{output} is the data itself. Give -o a folder for the model.")
    # A run may hold both reviewed boxes and labelled objects. The method then says which is meant.
    wants_objects = method not in (None, "detector") and source and is_run(source)
    boxed = None if wants_objects else read_boxed(data)
    labelled = boxed or (None if data is None else read_labelled(data, samples, with_audits))
    if isinstance(labelled, LabelledSet):
        labelled = labelled.without_unclassified()
    given = None if descriptions is None else read_descriptions(descriptions)

    from seston.networks import DETECTOR
    from seston.training.hardware import Team
    from seston.training.pipeline import Request
    from seston.training.recipe import load_recipe
    from seston.training.self_training import unlabelled_set
    from seston.training.starting import starting_keys

    overrides = dict(settings or {}) | ({"weights": str(weights)} if weights else {})
    if boxed and ((method or DETECTOR).lower() != DETECTOR or teacher or start or unlabelled):
        raise SestonError(
            f"{boxed.name} has boxes, so it trains a detector. Leave out --method, --teacher, "
            "--from and --unlabelled."
        )
    if start:
        method, overrides = starting_keys(model_folder(start), method, overrides)
    method = (method or (DETECTOR if boxed else "fast")).lower()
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
        request = Request(chosen, budget, seed, Team(device))
        return Trained(
            folder.path, *train_detector(request, labelled, groups, folder, fold, score_all)
        )
    check_classes(labelled.name, set(labelled.table["label"]))
    words = _descriptions_for(labelled, given) if chosen.reads_descriptions else {}
    team = Team(device)
    masters = [teacher] if isinstance(teacher, str | os.PathLike | Model) else teacher or []
    request = Request(
        chosen,
        budget,
        seed,
        team,
        words,
        [load_classifier(master, str(team.device)) for master in masters],
        model_folder(start) if start else None,
        unlabelled_set(find_samples(unlabelled)) if unlabelled else None,
    )
    return Trained(
        folder.path, *train_classifier(request, labelled, groups, folder, fold, score_all)
    )


def _from_descriptions(
    recipe: Recipe, descriptions: dict[str, str] | None, folder: OutputFolder
) -> Trained:
    from seston.training.from_words import zero_shot

    if descriptions is None:
        raise SestonError("Give DATA to train on, or --method clip with --descriptions FILE.")
    check_classes("The descriptions file", set(descriptions))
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
