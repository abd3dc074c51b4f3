"""Class score files for the IFCB Dashboard, in its version 3 layout."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

import h5py
import numpy as np
import pandas as pd

from seston.common.errors import SestonError, some
from seston.common.outputs import OutputFolder
from seston.common.parallel import ordered_map
from seston.common.progress import progress
from seston.exports.request import Exported, Request
from seston.inference.card import CARD
from seston.inference.engine import Floats
from seston.inference.model import Model
from seston.inference.shipped import model_folder
from seston.runs.decisions import decided_labels
from seston.runs.originals import Originals
from seston.runs.overrides import Overrides
from seston.runs.run import StoredSample
from seston.sources.ifcb import IfcbBin
from seston.sources.ifcb.names import BinName, parse_name
from seston.sources.pictures import Pixels, Reader
from seston.sources.sample import Object

type Row = dict[str, Any]


def write_class_files(request: Request) -> Exported:
    """A run keeps only each object's best scores, so the model computes them all again."""
    run = request.run
    bins = [s for s in run.samples.values() if s.format == IfcbBin.format and not s.left_out]
    if not bins:
        raise SestonError(f"{run.folder} holds no IFCB bins, which are all that ifcb-h5 is for.")
    output = OutputFolder(request.target, "class files", request.overwrite)
    model, overrides = _model(request), Overrides(run.folder)
    originals, rename = Originals(run, request.root), overrides.taxa.rename
    labels = pd.Index(map(rename, [*model.classes, *decided_labels(run.folder)])).unique()
    merge = np.eye(len(labels), dtype=np.float32)[labels.get_indexer(map(rename, model.classes))]
    finished, written = [sample for sample in bins if sample.status != "failed"], 0
    with output.staging() as staged, progress("Exporting", len(finished)) as advance:
        for sample in finished:
            pieces = map(overrides.apply, run.objects(Overrides.COLUMNS, [sample]))
            rows, scores = _score(model, sample, originals.each(pieces))
            scores = scores @ merge
            for at, row in enumerate(rows):
                if row["validated"]:
                    scores[at] = labels == row["label"]
            numbers = [int(row["object"].rpartition("_")[2]) for row in rows]
            if name := parse_name(sample.name):
                _write(staged, name, model.name, _ascii(labels.tolist()), numbers, scores)
            written += len(rows)
            advance(1)
    skipped = run.samples.keys() - {sample.name for sample in finished}
    notes = [f"These are not finished IFCB bins, and have no file: {some(sorted(skipped))}."]
    return Exported(request.target, written, originals.problems, notes * bool(skipped))


def _model(request: Request) -> Model:
    recorded = request.run.settings["model"]
    folder = model_folder(request.model or recorded["path"])
    if (
        not (folder / CARD).exists()
        or (model := Model(folder)).card.identity != request.run.model_identity
    ):
        raise SestonError(
            f"{folder} is not the model that made this run, {recorded['name']}. Give that with -m."
        )
    return model.careful() if "careful" in recorded["identity"].split() else model


def _score(
    model: Model, sample: StoredSample, fetched: Iterable[tuple[Row, Object, Pixels]]
) -> tuple[list[Row], Floats]:
    rows = []

    def readers() -> Iterator[Reader]:
        for row, _, pixels in fetched:
            rows.append(row)
            yield partial(np.asarray, pixels)

    score = partial(model.score, microns_per_pixel=sample.facts.microns_per_pixel)
    scored = chain([score([])], ordered_map(score, batched(readers(), model.pictures_per_task)))
    return rows, np.concatenate([batch.probabilities for batch in scored])


def _ascii(labels: list[str]) -> list[str]:
    """The Dashboard reads only ASCII. Accents go, unless that would make two labels alike."""
    decomposed = (unicodedata.normalize("NFKD", label) for label in labels)
    plain = ["".join(c for c in text if not unicodedata.combining(c)) for text in decomposed]
    chosen = plain if len(set(plain)) == len(labels) else labels
    return ["".join(c if c.isascii() else quote(c) for c in label) for label in chosen]


def _write(
    folder: Path, name: BinName, model: str, labels: list[str], numbers: list[int], scores: Floats
) -> None:
    path = folder / f"D{name.time:%Y}" / f"D{name.time:%Y_%j}" / f"{name.text}_class.h5"
    path.parent.mkdir(parents=True, exist_ok=True)
    datasets = {
        "output_scores": scores.astype(np.float16),
        "output_classes": scores.argmax(axis=1).astype(np.float16),
        "class_labels": np.array(labels, h5py.string_dtype()),
        "roi_numbers": np.array(
            numbers, np.uint16 if max(numbers, default=0) < 2**16 else np.uint32
        ),
    }
    with h5py.File(path, "w") as file:
        file.create_dataset("metadata", data=h5py.Empty("f")).attrs.update(
            version="v3", model_id=model, timestamp=f"{name.time:%Y%m%dT%H%M%S}", bin_id=name.text
        )
        for key, values in datasets.items():
            file.create_dataset(key, data=values, compression="gzip")
