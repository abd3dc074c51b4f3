"""Arguments that mean the same in every command."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from seston.common.errors import SestonError

Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT...", help="Folders, searched to any depth, instrument files or images."
    ),
]
DATA = typer.Argument(
    metavar="DATA",
    help="Class folders, a table of labels, labelled instrument files, or images with boxes.",
)
DESCRIPTIONS = typer.Option(metavar="FILE", help="For clip: each class in words, as CSV or TOML.")
Data = Annotated[Path, DATA]
RunFolder = Annotated[
    Path, typer.Argument(metavar="RUN", help="A folder that classify or detect wrote.")
]
ModelFolder = Annotated[
    Path,
    typer.Option(
        "--model", "-m", metavar="MODEL", help="A folder that train wrote, or north-sea-flowcam."
    ),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace what seston wrote there before.")
]
Root = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Where the run's input folder is, if it has moved."),
]
Samples = Annotated[
    Path | None,
    typer.Option(metavar="SHEET", help="Times, places, volumes and pixel sizes, as CSV or Excel."),
]
Sample = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Only this sample, or these: 'D202407*'. May be repeated."),
]
Setup = Annotated[str | None, typer.Option(help="How films were made: flow, transect or fixed.")]
Careful = Annotated[bool, typer.Option("--careful", help="Look again at doubtful objects.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Measure = Annotated[bool, typer.Option("--measure", help="Add sizes and biovolume.")]
Taxa = Annotated[
    Path | None,
    typer.Option(metavar="TABLE", help="Names, merges and alert levels, as CSV or Excel."),
]
Minutes = Annotated[float | None, typer.Option(help="Time for a whole training run, 5 by default.")]
Steps = Annotated[int | None, typer.Option(help="Train this many steps instead, repeatably.")]
Recipe = Annotated[str | None, typer.Option(help="A TOML file, or default, photo or paper.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one recipe key.")
]
Weights = Annotated[
    str | None,
    typer.Option(metavar="FOLDER", help="Pretrained weights on disk, or 'random' for none."),
]
GroupBy = Annotated[
    str | None, typer.Option(help="What makes a group: a column, or a pattern in the file name.")
]


def output(metavar: str, help: str) -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=help)


def parse_settings(assignments: list[str]) -> dict[str, Any]:
    """Read `key=value` as TOML would, but let plain words go without quotes."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SestonError(f"--set takes KEY=VALUE, and '{assignment}' has no '='.")
        try:
            settings[key.strip()] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key.strip()] = value.strip()
    return settings
