"""Find what is wrong with a labelled set."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from seston.common.errors import SestonError
from seston.common.files import PathLike, write_text
from seston.common.progress import progress
from seston.common.tables import write_frame
from seston.datasets.boxes import read_boxed
from seston.datasets.boxes.boxed import BoxedSet
from seston.datasets.boxes.crops import cropped
from seston.datasets.copies import Indices
from seston.datasets.labelled import read_labelled
from seston.datasets.labelled_set import LabelledSet
from seston.datasets.survey import Survey
from seston.detection.detector import Detector
from seston.evaluation.boxes import run_trial
from seston.evaluation.findings import Finding, box_findings, label_findings, picture_findings
from seston.inference.card import SPLIT
from seston.inference.features import Reduction, features_of
from seston.inference.model import Model
from seston.inference.shipped import GENERAL_MODEL
from seston.jobs.reviewable import index_set
from seston.jobs.train import train
from seston.reports.datasets import findings_page
from seston.runs import schema
from seston.runs.run import is_run
from seston.sources.pictures import read_picture

_DETECTOR_FOLDS = 2


@dataclass(frozen=True)
class Checked:
    path: Path
    """A run, in which `review` offers each kind of finding as a queue."""
    findings: pd.DataFrame
    """`finding, path, label, detail, sample, object`. Disputed labels come surest first."""


def check(
    data: PathLike,
    output: PathLike | None = None,
    *,
    minutes: float | None = None,
    overwrite: bool = False,
) -> Checked:
    """Report blur, copies, conflicts, leaks, tiny classes and disputed labels. Nothing is deleted.

    With `minutes`, detectors are trained for that long in all, to dispute a set's boxes.
    """
    source = Path(data)
    folder = source if is_run(source) else Path(output) if output else schema.beside(source)
    labelled = (None if is_run(source) else read_boxed(source)) or read_labelled(source)
    if minutes and not isinstance(labelled, BoxedSet):
        raise SestonError(f"--minutes is for checking boxes, and {source} has none.")
    if isinstance(labelled, LabelledSet) and is_run(source):
        keys = list(zip(labelled.table["sample"], labelled.objects, strict=True))
    else:
        keys = index_set(folder, labelled, overwrite)
    readers = (
        labelled.readers
        if isinstance(labelled, LabelledSet)
        else [partial(read_picture, f) for f in labelled.files]
    )
    survey = Survey.of(readers)
    found = list(picture_findings(labelled.table, survey, isinstance(labelled, LabelledSet)))
    if isinstance(labelled, LabelledSet):
        found += _disputed(labelled, survey.copies)
    else:
        crops = cropped(labelled, [""] * len(labelled))
        frames = crops.table["frame"].to_numpy()
        found += (f._replace(row=frames[f.row]) for f in _disputed(crops, survey.copies[frames]))
        found += _disputed_by_a_detector(source, labelled, minutes) if minutes else []
    rows = [finding.row for finding in found]
    table = pd.DataFrame(found, columns=list(Finding._fields))
    table[["path", "label"]] = labelled.table[["path", "label"]].to_numpy()[rows]
    table[["sample", "object"]] = np.array(keys, object)[rows]
    write_text(
        folder / schema.FINDINGS_PAGE, findings_page(labelled.name, len(labelled), table, readers)
    )
    table = table[["finding", "path", "label", "detail", "sample", "object"]]
    write_frame(folder / schema.FINDINGS, table)
    return Checked(folder, table)


def _disputed(labelled: LabelledSet, units: Indices) -> Iterator[Finding]:
    batches = []
    with progress("Comparing images", len(labelled)) as advance:
        for batch in features_of(Model(GENERAL_MODEL), labelled.readers):
            batches.append(batch.astype(np.float16))
            advance(len(batch))
    features = np.concatenate(batches, dtype=np.float32)
    return label_findings(labelled.table["label"], Reduction(features)(features), units)


def _disputed_by_a_detector(source: Path, boxed: BoxedSet, minutes: float) -> Iterator[Finding]:
    for fold in range(1, _DETECTOR_FOLDS + 1):
        with tempfile.TemporaryDirectory(prefix="seston-") as scratch:
            model = Path(scratch, "detector")
            train(source, model, minutes=minutes / _DETECTOR_FOLDS, fold=(fold, _DETECTOR_FOLDS))
            rows = np.flatnonzero(pd.read_csv(model / SPLIT)["split"] == "test").tolist()
            yield from box_findings(run_trial(Detector(model), boxed, rows), rows)
