"""`seston dataset check`, `merge` and `split`."""

from pathlib import Path
from typing import Annotated

import typer

import seston
from seston.cli import options
from seston.cli.options import output
from seston.cli.printing import print_table

app = typer.Typer(
    no_args_is_help=True,
    help="Check, merge and split labelled sets.",
    epilog="Example: seston dataset check labelled",
)


@app.command(epilog="Example: seston dataset check labelled -o checked")
def check(
    data: options.Data,
    folder: Annotated[Path | None, output("DIR", "Where to write. DATA.review by default.")] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Train detectors for this long, to check boxes.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find blur, copies, leaks, tiny classes and doubtful labels."""
    result = seston.dataset.check(data, folder, minutes=minutes, overwrite=overwrite)
    for kind, count in result.findings["finding"].value_counts().items():
        typer.echo(f"{kind}: {count:,}")
    typer.echo(f"Wrote {result.path / 'findings.html'} and findings.csv. Nothing was changed.")
    typer.echo(f"Next: seston review {result.path}")


@app.command(epilog="Example: seston dataset merge ours theirs.zip run --taxa names.csv -o all")
def merge(
    sets: Annotated[list[Path], typer.Argument(metavar="DATA...", help="Labelled sets and runs.")],
    folder: Annotated[Path, output("DIR", "Where to write the joined set.")],
    taxa: options.Taxa = None,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="Take a run's unreviewed labels too.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Join labelled sets, keeping each image's source and group."""
    result = seston.dataset.merge(
        sets, folder, taxa=taxa, predictions=predictions, overwrite=overwrite
    )
    for reason, count in result.left_out["reason"].value_counts().items():
        typer.echo(f"Left out, and listed in left_out.csv: {count:,} ({reason}).")
    for rarer, commoner in result.suggestions.to_numpy():
        typer.echo(f"'{rarer}' may be '{commoner}'. If so, map it with --taxa.")
    typer.echo(f"Wrote {len(result.table):,} images to {folder}, with report.html.")
    typer.echo(f"Next: seston dataset split {folder} -o split.csv")


@app.command(epilog="Example: seston dataset split labelled -o split.csv")
def split(
    data: options.Data,
    target: Annotated[Path, output("PATH", "A .csv file, or a folder.")],
    folds: Annotated[int | None, typer.Option(help="Number folds, in place of splits.")] = None,
    group_by: options.GroupBy = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write grouped, stratified splits or folds."""
    table = seston.dataset.split(data, target, folds=folds, group_by=group_by, overwrite=overwrite)
    print_table(table["fold" if folds else "split"].value_counts().sort_index().reset_index())
    typer.echo(f"Wrote {target}." + f" Next: seston train {target} -o MODEL" * (not folds))
