"""Run a study's variants, and compare them in one table."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from seston.common.errors import SestonError, require_extra, unknown_choice
from seston.common.files import PathLike
from seston.common.outputs import check_writable
from seston.common.progress import say
from seston.datasets.boxes import read_boxed
from seston.datasets.boxes.boxed import BoxedSet
from seston.datasets.labelled import read_labelled
from seston.datasets.labelled_set import LabelledSet
from seston.datasets.splits import group_names
from seston.detection.detector import Detector
from seston.evaluation.comparison import Comparison, DetectorComparison, Outcome, compare_outcomes
from seston.evaluation.outside import OutsidePredictions
from seston.evaluation.study import Arguments, Study
from seston.evaluation.study_folder import StudyFolder
from seston.inference.card import REPORT
from seston.inference.labelled import score_labelled
from seston.inference.model import Model
from seston.jobs.classifiers import check_classes
from seston.jobs.train import train
from seston.reports.comparison import FILES, write_comparison, write_detector_comparison
from seston.reports.evaluation import read_predictions

_TIMED_IMAGES = 2048
_TIMED_FRAMES = 16
_TIMED_SECONDS = 2


@dataclass(frozen=True)
class Compared:
    path: Path
    comparison: Comparison | DetectorComparison
    unreadable: list[str]
    models: dict[str, list[Path]]
    """Each trained variant's model folders, by seed or fold."""

    @property
    def table(self) -> pd.DataFrame:
        return self.comparison.summary

    def model(self, variant: str) -> Path:
        """The folder of that variant's first model."""
        if variant not in self.models:
            raise unknown_choice("trained variant", variant, self.models)
        return self.models[variant][0]


def compare(
    study: PathLike,
    output: PathLike,
    *,
    data: PathLike | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    recipe: str | None = None,
    weights: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Compared:
    """Train each variant over the study's seeds or folds, reusing the runs that are finished.

    The other arguments are those of `train`. They take the place of the study's own, for every
    variant, and so cut a study down.
    """
    plan = Study.read(Path(study))
    if not (source := data or plan.data):
        raise SestonError(f"{study} names no data. Give a labelled set with --data.")
    labelled = read_boxed(source) or read_labelled(source)
    if isinstance(labelled, BoxedSet) and any(variant.predictions for variant in plan.variant):
        raise SestonError(
            "Detectors cannot be compared with a table of predictions. Remove that variant."
        )
    overrides = Arguments(
        minutes=minutes,
        steps=steps,
        recipe=recipe,
        weights=str(weights) if weights else None,
        settings=dict(settings or {}),
    )
    outside = {
        v.name: OutsidePredictions(Path(v.predictions), labelled.table)
        for v in plan.variant
        if v.predictions
    }
    trained = {v.name: plan.arguments(v, overrides) for v in plan.variant if not v.predictions}
    _check_recipes(trained, "detector" if isinstance(labelled, BoxedSet) else "fast")
    check_writable(Path(output, REPORT))
    if trained and isinstance(labelled, LabelledSet):
        check_classes(labelled.name, set(labelled.table["label"]))
    folder = StudyFolder(Path(output), labelled, FILES, overwrite)
    requests = {
        (name, run): arguments | repeat
        for run, repeat in plan.repeats.items()
        for name, arguments in trained.items()
    }
    lacking = [run for run, request in requests.items() if not folder.has(*run, request)]
    for number, (name, run) in enumerate(lacking, start=1):
        say(f"Run {number} of {len(lacking)}: {name}, {run}.")
        model = folder.model(name, run)
        result = train(
            source, model, **requests[name, run], score_all=True, device=device, overwrite=True
        )
        speed = (
            _frame_rate(model, labelled)
            if isinstance(labelled, BoxedSet)
            else _speed(model, labelled)
        )
        folder.record(name, run, requests[name, run], speed, result.unreadable)

    models = {name: [folder.model(name, run) for run in plan.repeats] for name in trained}
    if isinstance(labelled, BoxedSet):
        runs = pd.DataFrame(
            {"variant": n, "run": r} | folder.scores(n, r) | folder.costs(n, r) for n, r in requests
        )
        detectors = DetectorComparison.of(runs)
        write_detector_comparison(folder.path, plan.title, detectors)
        return Compared(folder.path, detectors, [], models)
    outcomes = {name: _outcome(folder, name, plan) for name in trained}
    tests = next(iter(outcomes.values())).tables if outcomes else _own_test(plan, labelled, outside)
    for name, predictions in outside.items():
        outcomes[name] = _outside_outcome(name, predictions, tests, bool(plan.folds))
    ordered = [outcomes[variant.name] for variant in plan.variant]
    comparison = compare_outcomes(ordered, plan.baseline or ordered[0].name, bool(plan.folds))
    write_comparison(folder.path, plan.title, comparison, ordered)
    return Compared(folder.path, comparison, folder.unreadable(requests), models)


def _check_recipes(trained: Mapping[str, dict[str, Any]], method: str) -> None:
    """A slip in the last variant should not wait for all the others to train."""
    for name, arguments in trained.items():
        require_extra("train")
        from seston.training.recipe import load_recipe

        try:
            load_recipe(
                arguments.get("method", method).lower(),
                arguments.get("recipe"),
                arguments["settings"],
            )
        except SestonError as error:
            raise SestonError(f"In the variant '{name}': {error}") from error


def _speed(folder: Path, labelled: LabelledSet) -> float:
    """Images a second from file to scores, on all cores."""
    model = Model(folder)
    rows = labelled.table.sample(_TIMED_IMAGES, replace=True, random_state=0).index.tolist()
    count = 2 * model.pictures_per_task
    while True:
        started = time.perf_counter()
        for _ in score_labelled(model, labelled, rows[:count]):
            pass
        seconds = time.perf_counter() - started
        if count >= len(rows) or 2 * seconds > _TIMED_SECONDS:
            return count / seconds
        count *= 2


def _frame_rate(folder: Path, boxed: BoxedSet) -> float:
    """Images a second from file to boxes, on all cores."""
    detector, files = Detector(folder), boxed.files[:_TIMED_FRAMES]
    detector.detect(files[0])
    started = time.perf_counter()
    detector.detect(files)
    return len(files) / (time.perf_counter() - started)


def _outcome(folder: StudyFolder, name: str, plan: Study) -> Outcome:
    models = {run: folder.model(name, run) for run in plan.repeats}
    costs = pd.DataFrame(folder.costs(name, run) for run in models).median().to_dict()
    reports = {run: (m / REPORT).relative_to(folder.path).as_posix() for run, m in models.items()}
    return Outcome(name, {run: read_predictions(m) for run, m in models.items()}, costs, reports)


def _own_test(
    plan: Study, labelled: LabelledSet, outside: Mapping[str, OutsidePredictions]
) -> dict[str, pd.DataFrame]:
    """With nothing trained here, the test is the data's own, or else all that was predicted."""
    if plan.folds:
        raise SestonError("Folds need a variant that is trained here. Remove the key 'folds'.")
    table = labelled.table.assign(group=group_names(labelled.table, plan.group_by))
    is_test = table["split"] == "test"
    predicted = set().union(*(predictions.images for predictions in outside.values()))
    test = table[is_test if is_test.any() else table["path"].isin(predicted)]
    return {"given": test[["path", "label", "group"]]}


def _outside_outcome(
    name: str, predictions: OutsidePredictions, tests: dict[str, pd.DataFrame], has_folds: bool
) -> Outcome:
    if has_folds:
        return Outcome(name, {run: predictions.on(test)[0] for run, test in tests.items()})
    tables = predictions.on(next(iter(tests.values())))
    return Outcome(name, {f"given{n}": table for n, table in enumerate(tables, start=1)})
