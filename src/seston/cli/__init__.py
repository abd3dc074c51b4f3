"""The command line: parse, call, print."""

import io
import sys

from seston.cli.commands import app
from seston.common.errors import SestonError, explained


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console may lack some of a name's letters.
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except (SestonError, OSError) as error:
        sys.exit(f"Error: {explained(error)}")
