"""Add samples to a run that is open for writing. `classify` and `detect` both end here."""

from __future__ import annotations  # So that a notebook can show signatures that name pandas.

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from seston.common.errors import SestonError
from seston.common.progress import progress
from seston.counting.drift import drift_notes
from seston.exports.table import public_objects
from seston.inference.model import Model
from seston.inference.seen import read_seen
from seston.jobs.scorer import Scorer, Spread, Stretch
from seston.runs import audits
from seston.runs.resume import plan_work
from seston.runs.run import Run, is_run
from seston.runs.sheet import Sheet
from seston.runs.writer import RunWriter
from seston.sources.sample import Sample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Classified:
    path: Path | None
    samples: int
    objects: int
    """How many objects the output holds, from this call and earlier ones."""
    new_objects: int
    unreadable: list[str]
    """Each sample or picture that could not be scored, with the reason."""
    notes: list[str]
    _pieces: list[pa.Table] | None = field(default=None, repr=False)

    def table(self) -> pd.DataFrame:
        """The objects table, all in memory."""
        if self._pieces is not None:
            return pa.concat_tables(self._pieces).to_pandas()
        if self.path is None or not is_run(self.path):
            raise SestonError(f"The table is in {self.path}. Read it from there.")
        return pa.concat_tables(public_objects(Run(self.path))).to_pandas()


class Filling:
    def __init__(
        self,
        folder: Path,
        writer: RunWriter,
        model: Model | None,
        spread: Spread = Scorer.on_threads,
    ) -> None:
        """With no model, objects keep the scores that they were detected with."""
        self.notes: list[str] = []
        self._folder, self._writer, self._model = folder, writer, model
        self._spread, self.new_objects = spread, 0
        if model and (drawn := audits.drawn_hashes(folder)):
            seen = read_seen(model.folder)
            learnt = (value for value in drawn if seen.get(value) in ("train", "val", "copy"))
            audits.record_training(folder, model.card.identity, learnt)

    def add(self, samples: list[Sample]) -> None:
        run, writer = Run(self._folder), self._writer
        scorer = Scorer(self._model, Sheet.stored(self._folder), samples, run.is_measured)
        work, repeats = plan_work(run, samples, scorer.stamp)
        for item in work:
            writer.announce(item.sample, item.stamp, item.begins)
        writer.commit()
        stretches = (Stretch(w.sample, w.done, len(w.sample)) for w in work if w.left)
        try:
            with progress("Classifying", sum(item.left for item in work)) as advance:
                for batch in self._spread(scorer, stretches):
                    writer.add(batch)
                    self.new_objects += len(batch.objects)
                    advance(len(batch.objects) + len(batch.unreadable))
        except SestonError, OSError:
            writer.commit()
            raise
        writer.commit()
        for sample in (item.sample for item in work):
            self.notes += [f"{sample.name}: {r}" for r in sample.remarks if r != sample.failure]
        self.notes += repeats + scorer.cautions()

    def result(self) -> Classified:
        stored = [sample for sample in Run(self._folder).samples.values() if not sample.left_out]
        return Classified(
            path=self._folder,
            samples=len(stored),
            objects=sum(sample.scored for sample in stored),
            new_objects=self.new_objects,
            unreadable=[line for sample in stored for line in sample.unreadable_lines()],
            notes=self.notes + drift_notes(stored),
        )


def described(model: Model) -> dict[str, Any]:
    return {
        "name": model.name + " (careful)" * model.is_careful,
        "path": str(model.folder.absolute()),
        "identity": model.card.identity + " careful" * model.is_careful,
        "method": model.card.method,
        "classes": model.classes,
        "extra_columns": model.card.extra_columns,
        "abstains": model.card.trust is not None,
        "class_shares": model.card.trust and model.card.trust.class_shares,
    }


def matched_sheet(sheet: Sheet, folder: Path, names: list[str], overwrite: bool) -> Sheet:
    """Against the samples that the run will have, and before anything is written."""
    earlier = Run(folder).samples if sheet.rows and is_run(folder) and not overwrite else {}
    return sheet.matched_to({*earlier, *names})
