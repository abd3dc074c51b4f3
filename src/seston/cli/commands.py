"""Each command calls the public function of its name, which is imported only then."""

from pathlib import Path
from typing import Annotated

import typer

import seston
from seston.cli import counts, dataset, models, objects, options
from seston.cli.options import output
from seston.cli.printing import print_totals

app = typer.Typer(
    name="seston",
    no_args_is_help=True,
    epilog="Example: seston demo",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for commands in (objects, counts, models):
    app.add_typer(commands.app)
app.add_typer(dataset.app, name="dataset")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"seston {seston.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn images of aquatic life into counts that an ecologist can defend."""


@app.command(epilog="Example: seston demo -o my-demo")
def demo(
    folder: Annotated[Path, output("DIR", "Where to write.")] = Path("seston-demo"),
    overwrite: options.Overwrite = False,
) -> None:
    """Draw specimens, classify and count them, with no download."""
    result = seston.demo(folder, overwrite=overwrite)
    print_totals(result.counts)
    typer.echo(f"The model was right about {result.accuracy:.1%} of the drawn specimens.")
    typer.echo(f"Open {result.report} to see the counts.")
