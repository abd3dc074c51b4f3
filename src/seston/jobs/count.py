"""Count a run's objects by sample and label."""

from functools import partial
from pathlib import Path

import pandas as pd

from seston.common.errors import SestonError, some
from seston.common.files import PathLike, write_text
from seston.common.progress import say
from seston.common.tables import check_table_target, is_table_path, write_frame
from seston.counting.counts import COLUMNS, counts_table
from seston.counting.drift import drift_notes
from seston.counting.pooling import check_period, period_names, pooled
from seston.counting.tally import Tally
from seston.jobs.describe import described_run
from seston.reports.counts import count_report
from seston.runs import schema
from seston.runs.typed_table import Typed


def count(
    run: PathLike,
    output: PathLike | None = None,
    *,
    samples: Typed | None = None,
    taxa: Typed | None = None,
    whole: bool = False,
    setup: str | None = None,
    by: str | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Return the counts table, and refresh `counts.csv` and `report.html` in the run.

    `output` names a `.csv` or `.parquet` file for another copy of the table. `samples` and `taxa`
    are tables, which the run keeps. `whole` declares that nothing was filtered out of its present
    samples. `setup` is its films' set-up. `by` pools each series by `day`, `week` or `month`.

    A file that another program holds open is skipped, and listed in `attrs["not_refreshed"]`.
    """
    folder, target = Path(run), None if output is None else Path(output)
    if by:
        check_period(by := by.lower())
    if target and not is_table_path(target):
        raise SestonError(f"{target} does not end in .csv or .parquet. Name the counts' file.")
    if target and target.resolve() != (folder / schema.counts_name(by)).resolve():
        check_table_target(target, COLUMNS, overwrite)

    opened = described_run(folder, samples, taxa, whole, setup)
    tally = Tally.of(opened)
    tables = {None: counts_table(tally)} | ({by: _pooled_counts(tally, by)} if by else {})
    for note, names in tally.waters.groupby("note", sort=False)["sample"]:
        if note:
            say(f"{note} Samples: {some(names, 3)}.")
    for note in tally.audit_notes + drift_notes(opened.samples.values()):
        say(note)
    if target:
        write_frame(target, tables[by])
    report = count_report(opened, tally, tables[None], tables[by], by)
    writers = {schema.counts_name(p): partial(write_frame, frame=t) for p, t in tables.items()}
    stale = []
    for name, write in (writers | {schema.REPORT: partial(write_text, text=report)}).items():
        try:
            write(folder / name)
        except PermissionError:
            say(f"{folder / name} is open in another program or read-only, and is not refreshed.")
            stale.append(name)
    tables[by].attrs["not_refreshed"] = stale
    return tables[by]


def _pooled_counts(tally: Tally, by: str) -> pd.DataFrame:
    counts = counts_table(pooled(tally, by))
    return counts.assign(sample=period_names(counts["time"], by))
