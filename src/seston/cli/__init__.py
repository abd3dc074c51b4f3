"""The command line: parse, call, print."""

import io
import sys

from seston.cli.commands import app
from seston.common.errors import SestonError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console may lack some of a name's letters.
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except SestonError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}.")
