"""Train a classifier on labelled images."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from seston.common.errors import SestonError, require_extra, unknown_choice
from seston.common.files import PathLike
from seston.common.outputs import OutputFolder
from seston.common.tables import write_table
from seston.datasets.labelled import Data, LabelledSet, read_labelled
from seston.datasets.splits import Split, group_names, make_split
from seston.evaluation.metrics import Scores, score_predictions, unknown_note
from seston.inference import card as files
from seston.inference.card import ModelCard
from seston.inference.engine import Engine
from seston.inference.seen import read_seen, write_seen
from seston.jobs.evaluate import Evaluated
from seston.reports.evaluation import FILES, write_evaluation
from seston.sources.pictures import hash_text
from seston.training.budget import Budget
from seston.training.examples import Examples, load_examples

_SPLITS = ("grouped", "random")
_MODEL_FILES = (files.CARD, files.FLOAT_GRAPH, files.WEIGHTS, files.SEEN, files.SPLIT, *FILES)


def train(
    data: Data,
    output: PathLike,
    *,
    method: str = "fast",
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    recipe: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    weights: PathLike | None = None,
    group_by: str | None = None,
    split: str = "grouped",
    overwrite: bool = False,
) -> Evaluated:
    """Train a model into the folder `output`, and return its scores on the test split.

    `minutes` (5 by default) covers the whole call. `steps` takes its place, and gives the same
    model for the same `seed`. `settings` changes single keys of the `recipe`.
    """
    budget = Budget.starting_now(minutes, steps)
    require_extra("train")
    _check_choices(split, group_by, seed)
    folder = OutputFolder(Path(output), "model", overwrite)
    folder.check(_MODEL_FILES)
    labelled = read_labelled(data)
    _check_classes(labelled.name, set(labelled.table["label"]))
    groups = group_names(labelled.table, group_by) if split == "grouped" else [""] * len(labelled)

    from seston.training.pipeline import train_classifier
    from seston.training.recipe import load_recipe

    overrides = dict(settings or {}) | ({"weights": str(weights)} if weights else {})
    chosen = load_recipe(method, recipe, overrides)
    side, fit = chosen.settings.input_size, chosen.settings.fit
    with folder.staging() as staged, load_examples(labelled, side, fit, staged) as examples:
        groups = [groups[row] for row in examples.rows]
        held = _tested_before(folder.path)
        parts = make_split(examples.table, examples.hashes, examples.copies, groups, held)
        _check_classes(labelled.name, set(examples.table["label"][parts.rows("train")]))
        card, engine = train_classifier(chosen, examples, parts, budget, seed, staged)
        scores, notes = _score(card, engine, examples, parts, labelled)
        card.write(staged)
        _write_split(staged, examples, parts, groups)
        write_evaluation(staged, card, scores, notes)
    return Evaluated(folder.path, scores, notes, examples.unreadable)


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


def _tested_before(model: Path) -> list[int]:
    """The test split of the model that is being replaced stays a test split."""
    with suppress(SestonError):
        return [value for value, part in read_seen(model).items() if part == "test"]
    return []


def _score(
    card: ModelCard, engine: Engine, examples: Examples, split: Split, labelled: LabelledSet
) -> tuple[Scores, list[str]]:
    bases = {
        "test": "Scored on the test split.",
        "val": "There is no test split. These scores are on validation images, and may flatter.",
        "train": "There are too few images to hold any out. These scores are on training images.",
    }
    part = next(part for part in bases if part in split.parts)
    rows = split.rows(part)
    scores = engine.run_on_all_cores(examples.squares, examples.sizes, rows)
    guesses = [card.classes[best] for best in card.calibration.probabilities(scores).argmax(axis=1)]
    truth = examples.table["label"][rows].tolist()
    sizes = ", ".join(f"{name} {len(split.rows(name)):,}" for name in reversed(bases))
    notes = [
        *labelled.notes,
        *[f"Unreadable, and so left out: {len(examples.unreadable):,}."]
        * bool(examples.unreadable),
        f"{split.statement} Images: {sizes}.",
        bases[part],
        *unknown_note(truth, card.classes),
    ]
    return score_predictions(truth, guesses), notes


def _write_split(folder: Path, examples: Examples, split: Split, groups: list[str]) -> None:
    columns = {
        "path": examples.table["path"].tolist(),
        "label": examples.table["label"].tolist(),
        "split": split.parts.tolist(),
        "group": groups,
        "picture_hash": list(map(hash_text, examples.hashes.tolist())),
    }
    write_table(folder / files.SPLIT, [pa.table(columns)])
    write_seen(folder, examples.hashes, split.parts)
