"""The review page and its server."""

import getpass
import socket
import webbrowser
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from seston.common.errors import SestonError
from seston.common.files import PathLike
from seston.common.progress import say


def review(
    data: PathLike,
    output: PathLike | None = None,
    *,
    reviewer: str | None = None,
    blind: bool = False,
    unlabelled: bool = False,
    sample: str | Iterable[str] = (),
    root: PathLike | None = None,
    port: int = 0,
    browser: bool = True,
) -> Path:
    """Serve the review page on this computer alone, until Ctrl-C. Return the run.

    `data` is a run, a labelled set or a folder. Decisions on the last two are kept in a run at
    `output`, by default beside them. `unlabelled` says that a folder's subfolders are no classes.
    `sample` limits the page to some samples.
    """
    import uvicorn

    from seston.jobs.reviewable import as_run
    from seston.page.catalogue import Catalogue
    from seston.page.pool import Pool
    from seston.page.server import make_app

    run = as_run(Path(data), Path(output) if output else None, unlabelled)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise SestonError(f"Port {port} cannot be used ({error}). Choose another.") from error
    with listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        catalogue = Catalogue(run, Path(root) if root else None, sample)
        pool = Pool(catalogue)
        app = make_app(catalogue, pool, port, reviewer or getpass.getuser(), blind)
        say(f"Reviewing {run} at http://127.0.0.1:{port}/ . Press Ctrl-C to stop.")
        if browser:
            webbrowser.open(f"http://127.0.0.1:{port}/")
        with pool.filling():
            uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
    return run
