"""The commands that find and label objects."""

from pathlib import Path
from typing import Annotated

import typer

import seston
from seston.cli import options
from seston.cli.options import output
from seston.cli.printing import fail_if_any, print_samples

app = typer.Typer()


@app.command(epilog="Example: seston inspect cruise")
def inspect(
    inputs: options.Inputs,
    samples: options.Samples = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
) -> None:
    """List the samples that classify would find."""
    table = seston.inspect(inputs, samples=samples)
    if as_json:
        typer.echo(
            table.to_json(orient="records", date_format="iso", double_precision=15, indent=2)
        )
    else:
        print_samples(table)
        typer.echo("Next: seston classify INPUT -m MODEL -o RUN", err=True)
    unlisted = table[(table["status"] == "failed") & (table["objects"] == 0)]
    fail_if_any([f"{row.sample}: {row.note}" for row in unlisted.itertuples()])


@app.command(epilog="Example: seston classify cruise -m model -o run")
def classify(
    inputs: options.Inputs,
    model: options.ModelFolder,
    target: Annotated[Path, output("RUN", "A run folder, or a .csv or .parquet file.")],
    samples: options.Samples = None,
    measure: options.Measure = False,
    careful: options.Careful = False,
    root: options.Root = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Follow the folders, and keep the counts fresh.")
    ] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, or 'local'.")
    ] = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Label every object in folders, instrument files, images or an earlier run."""
    result = seston.classify(
        inputs,
        model,
        target,
        samples=samples,
        measure=measure,
        careful=careful,
        overwrite=overwrite,
        root=root,
        watch=watch,
        cluster=cluster,
        device=device,
    )
    for note in result.notes:
        typer.echo(note)
    typer.echo(
        f"Classified {result.new_objects:,} objects. "
        f"{target} holds {result.objects:,}, in {result.samples:,} sample(s)."
    )
    if target.is_dir():
        typer.echo(f"Next: seston count {target}")
    fail_if_any(result.unreadable)


@app.command(epilog="Example: seston detect film.mp4 --setup flow -o run")
def detect(
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Videos, folders, camera:0 or a stream's address."),
    ],
    run: Annotated[Path, output("RUN", "The run folder to write.")],
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", metavar="DETECTOR", help="Without one, motion is detected."),
    ] = None,
    classifier: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Label each track from its crops.")
    ] = None,
    setup: options.Setup = None,
    samples: options.Samples = None,
    sequence: Annotated[
        bool, typer.Option("--sequence", help="A folder's stills follow each other: track them.")
    ] = False,
    fps: Annotated[float | None, typer.Option(help="A sequence's frames a second.")] = None,
    seconds: Annotated[float | None, typer.Option(help="How long to read a live source.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The score from which a box starts a track.")
    ] = None,
    measure: options.Measure = False,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Draw the tracks on the video, in RUN/annotated.")
    ] = False,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Find and track the organisms in video, stills or a live source."""
    result = seston.detect(
        inputs,
        run,
        model=model,
        classifier=classifier,
        setup=setup,
        samples=samples,
        sequence=sequence,
        fps=fps,
        seconds=seconds,
        threshold=threshold,
        measure=measure,
        device=device,
        overwrite=overwrite,
    )
    for note in result.notes:
        typer.echo(note)
    kind = "objects" if model or classifier else "moving objects"
    typer.echo(f"{run} holds {result.objects:,} {kind}, in {result.samples:,} sample(s).")
    if annotate and result.objects:
        typer.echo(f"Wrote {seston.export(run, 'video', run / 'annotated', overwrite=True).path}.")
    typer.echo(f"Next: seston {'count' if model or classifier else 'review'} {run}")
    fail_if_any(result.unreadable)
