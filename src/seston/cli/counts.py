"""The commands that turn a run into counts."""

from pathlib import Path
from typing import Annotated

import typer

import seston
from seston.cli import options
from seston.cli.options import output
from seston.cli.printing import fail_if_any, print_totals
from seston.common.errors import SestonError

app = typer.Typer()


@app.command(epilog="Example: seston count run -o counts.csv")
def count(
    run: options.RunFolder,
    target: Annotated[Path | None, output("FILE", "Also write a .csv or .parquet here.")] = None,
    samples: options.Samples = None,
    taxa: options.Taxa = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Declare that nothing was filtered out of its exports.")
    ] = False,
    setup: options.Setup = None,
    by: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="Pool each series by day, week or month.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Count a run's objects by sample and label, with a report."""
    from seston.runs.schema import REPORT, counts_name

    counts = seston.count(
        run,
        target,
        samples=samples,
        taxa=taxa,
        whole=whole,
        setup=setup,
        by=by,
        overwrite=overwrite,
    )
    print_totals(counts)
    table = target or run / counts_name(by and by.lower())
    stale = [run / name for name in counts.attrs["not_refreshed"]]
    if written := [str(path) for path in (table, run / REPORT) if path not in stale]:
        typer.echo(f"Wrote {' and '.join(written)}.")
    if table in stale:
        raise SestonError(f"{table} lacks these counts. Close it and repeat, or give -o FILE.")
    lacks_intervals = counts["low"].isna() & counts["count"].notna() & (counts["method"] != "MaxN")
    if lacks_intervals.any():
        typer.echo(f"Next, to correct the counts and get intervals: seston audit {run} -n 200")
    else:
        typer.echo(f"Next, to share them: seston export {run} --to FORMAT -o PATH")


@app.command(epilog="Example: seston audit run -n 200 --taxon Dinophysis")
def audit(
    run: options.RunFolder,
    n: Annotated[
        int | None, typer.Option("-n", help="How many to draw. Without it, list the unanswered.")
    ] = None,
    target: Annotated[Path | None, output("FILE", "A .csv file to fill in and import.")] = None,
    taxon: Annotated[
        list[str] | None, typer.Option(help="A class of concern, to favour. May be repeated.")
    ] = None,
    sample: options.Sample = None,
    seed: Annotated[int | None, typer.Option(help="Makes the draw repeatable.")] = None,
) -> None:
    """Draw objects to check, which corrects the counts and gives them intervals."""
    drawn = seston.audit(run, n, target, taxon=taxon or (), sample=sample or (), seed=seed)
    typer.echo(f"To check: {len(drawn):,} objects in {drawn['sample'].nunique():,} sample(s).")
    if target:
        typer.echo(f"Wrote {target}. Fill in its labels, from the top.")
        typer.echo(f"Next: seston review {run} --import {target}")
    else:
        typer.echo(f"Next: seston {'review' if len(drawn) else 'count'} {run}")


@app.command(epilog="Example: seston review run --reviewer Ana --blind")
def review(
    data: Annotated[
        Path, typer.Argument(metavar="RUN_OR_DATA", help="A run, a labelled set or a folder.")
    ],
    folder: Annotated[
        Path | None, output("RUN", "Where decisions on DATA are kept. DATA.review by default.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option("--import", help="Take labels from a table or sorted folders, and stop."),
    ] = None,
    reviewer: Annotated[
        str | None, typer.Option(help="Who decides. Your login by default.")
    ] = None,
    blind: Annotated[bool, typer.Option("--blind", help="Hide other people's labels.")] = False,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="DATA's folders are samples, not classes.")
    ] = False,
    sample: options.Sample = None,
    root: options.Root = None,
    port: Annotated[int, typer.Option(help="A free one by default.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Label and check objects in the browser, or import labels."""
    if labels is None:
        run = seston.review(
            data,
            folder,
            reviewer=reviewer,
            blind=blind,
            unlabelled=unlabelled,
            sample=sample or (),
            root=root,
            port=port,
            browser=browser,
        )
        typer.echo(f"Your decisions are in {run}. Next: seston count {run}, or train on it.")
        return
    from seston.jobs.reviewable import as_run

    run = as_run(data, folder, unlabelled)
    result = seston.import_labels(run, labels, reviewer=reviewer)
    if result.new_classes:
        typer.echo(f"New classes: {', '.join(result.new_classes)}.")
    typer.echo(f"Recorded {result.decisions:,} decisions. Next: seston count {run}")
    fail_if_any(result.unmatched, "could not be imported")


@app.command(epilog="Example: seston export run --to folders -o sorted")
def export(
    run: options.RunFolder,
    to: Annotated[
        str,
        typer.Option(
            metavar="FORMAT", help="csv, folders, ecotaxa, ifcb-h5, dwca, coco, mot or video."
        ),
    ],
    target: Annotated[Path, output("PATH", "The file or folder to write.")],
    samples: options.Samples = None,
    taxa: options.Taxa = None,
    metadata: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For dwca: the data set's title and more.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", metavar="MODEL", help="For ifcb-h5, if the model has moved."),
    ] = None,
    root: options.Root = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a run's objects as a table, sorted images, or for EcoTaxa, a Dashboard or OBIS."""
    result = seston.export(
        run,
        to,
        target,
        samples=samples,
        taxa=taxa,
        metadata=metadata,
        model=model,
        root=root,
        overwrite=overwrite,
    )
    for note in result.notes:
        typer.echo(note)
    typer.echo(f"Wrote {result.objects:,} objects to {result.path}.")
    fail_if_any(result.problems, "could not be exported")
