"""The command line: parse, call, print."""

import atexit
import gc
import io
import sys

from seston.common.errors import SestonError, explained

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    # Collecting garbage among the libraries' own objects takes a fifth of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_last_collection)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console may lack some of a name's letters.
            stream.reconfigure(errors="backslashreplace")
    try:
        from seston.cli.commands import app

        app()
    except KeyboardInterrupt:  # Typer does the same, once it has loaded.
        sys.exit(130)
    except (SestonError, OSError) as error:
        sys.exit(f"Error: {explained(error)}")


def _skip_last_collection() -> None:
    if "torch" not in sys.modules:  # Its compiler prints whatever is left as a leak.
        gc.freeze()
