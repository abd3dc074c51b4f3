"""Give a run the user's sample sheet and taxa table."""

from pathlib import Path

from seston.runs.decisions import decided_labels
from seston.runs.run import Run
from seston.runs.sheet import Sheet
from seston.runs.taxa import Taxa
from seston.runs.typed_table import Typed


def described_run(
    folder: Path,
    samples: Typed | None,
    taxa: Typed | None,
    whole: bool = False,
    setup: str | None = None,
) -> Run:
    """Open the run with them in place. Neither is stored unless both are sound."""
    run = Run(folder)
    sheet = Sheet.read(samples).matched_to(run.samples)
    if taxa is not None:
        Taxa.read(taxa).keep(folder, [*run.classes, *decided_labels(folder)])
    if whole:
        doubted = [name for name, sample in run.samples.items() if not sample.facts.whole]
        Sheet({name: {"whole": True} for name in doubted}, "--whole").keep(folder)
    if setup:
        Sheet.of_setup(
            [name for name, sample in run.samples.items() if sample.has_film], setup
        ).keep(folder)
    sheet.keep(folder)
    return Run(folder) if whole or setup or sheet.rows else run
