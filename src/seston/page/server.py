"""The page's requests. They name objects by row, so no request can name a file."""

import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from seston.common.errors import SestonError
from seston.datasets.descriptions import describe, shipped_descriptions
from seston.page.board import NONE, Board, Change, Conflict, Viewer
from seston.page.catalogue import AUDIT, Catalogue
from seston.page.frames import DrawnBox, Frames, Label, Place
from seston.page.grid import Grid, Query
from seston.page.pool import Pool
from seston.reports.html import thumbnail_url

_ZOOMED_SIDE = 1200
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Ask(BaseModel):
    session: str = ""
    reviewer: Label
    blind: bool = False

    @property
    def viewer(self) -> Viewer:
        return Viewer(self.reviewer, self.blind)


class PageAsk(Ask, Query):
    pass


class PlaceAsk(Ask, Place):
    pass


class ClustersAsk(Ask):
    unfamiliar: bool = False


class ClassAsk(Ask):
    label: Label
    becomes: Label | None = None


class Decided(Ask):
    changes: list[tuple[int, int, Label | None]]
    """Each one's row, version and label."""


class Drawn(PlaceAsk):
    seen: str
    version: int
    boxes: list[DrawnBox]


def make_app(catalogue: Catalogue, pool: Pool, port: int, reviewer: str, blind: bool) -> FastAPI:
    run = catalogue.run.folder
    board, session = Board(catalogue), secrets.token_hex(8)
    grid, frames = Grid(catalogue, board, pool), Frames(catalogue, board)
    app = _guarded_app(port)

    def check(ask: Ask, *rows: int | None) -> None:
        # Rows may be numbered otherwise after a restart, and a decision would then go astray.
        if ask.session != session:
            raise SestonError("seston has been restarted since this page was opened. Reload it.")
        if not all(row is None or 0 <= row < len(catalogue) for row in rows):
            raise SestonError("This run has no such object.")

    @app.post("/api/hello")
    def hello() -> dict[str, Any]:
        return {"session": session, "run": run.resolve().name, "reviewer": reviewer, "blind": blind}

    @app.post("/api/state")
    def state(ask: Ask) -> dict[str, Any]:
        check(ask)
        board.refresh()
        labels = board.labels(ask.viewer)
        counts = np.bincount(labels[labels != NONE], minlength=len(board.classes)).tolist()
        return {
            "objects": len(catalogue),
            "in_run": catalogue.total,
            "classes": dict(zip(board.classes, counts, strict=False)),
            "samples": catalogue.samples[:2000],
            "queues": {kind: len(rows) for kind, rows in catalogue.queues.items()},
            "to_audit": int(np.sum(labels[list(catalogue.queues.get(AUDIT, []))] == NONE)),
            "unfamiliar": int(np.sum(labels[catalogue.is_unfamiliar] == NONE)),
            "is_cold": len(catalogue.run.classes) < 2 and not any(counts),
            "disputes": 0 if ask.blind else len(board.disputed),
            "agreement": [] if ask.blind else board.agreement(),
            "pool": {"is_ready": pool.is_ready, "done": pool.done, "problem": pool.problem},
        }

    @app.post("/api/page")
    def page(ask: PageAsk) -> Response:
        check(ask, ask.like)
        return JSONResponse(grid.page(ask.viewer, ask))

    @app.post("/api/decide")
    def decide(ask: Decided) -> list[dict[str, Any]]:
        changes = [Change(*change) for change in ask.changes]
        check(ask, *(change.row for change in changes))
        with board.lock:
            board.decide(ask.viewer, changes)
            grid.learner.refit_soon(ask.viewer)
            return [grid.standing(ask.viewer, change.row) for change in changes]

    @app.post("/api/class")
    def about_class(ask: ClassAsk) -> dict[str, Any]:
        check(ask)
        if ask.becomes:
            board.rename(ask.label, ask.becomes)
        description = describe([ask.label], shipped_descriptions()).get(ask.label)
        return {"description": description, "examples": grid.examples(ask.viewer, ask.label)}

    @app.post("/api/clusters")
    def clusters(ask: ClustersAsk) -> list[dict[str, Any]]:
        check(ask)
        return grid.clusters(ask.viewer, ask.unfamiliar)

    @app.post("/api/views")
    def views(ask: PlaceAsk) -> dict[str, Any]:
        check(ask, ask.row)
        item, pixels = catalogue.fetch(ask.row)
        pictures = [pixels, *(read() for read in item.views)]
        is_track = catalogue.run.samples[catalogue.key(ask.row)[0]].has_film
        return {"urls": [thumbnail_url(p, _ZOOMED_SIDE) for p in pictures], "is_track": is_track}

    @app.post("/api/frame")
    def frame(ask: PlaceAsk) -> dict[str, Any]:
        check(ask, ask.row)
        return frames.show(ask.viewer, ask)

    @app.post("/api/boxes")
    def boxes(ask: Drawn) -> dict[str, Any]:
        check(ask, ask.row)
        frames.decide(ask.viewer, ask, ask.seen, ask.version, ask.boxes)
        return frames.show(ask.viewer, ask)

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _guarded_app(port: int) -> FastAPI:
    """Other sites that are open in the browser must not reach it, under any name."""
    app = FastAPI(openapi_url=None)
    hosts = {f"{host}:{port}" for host in ("127.0.0.1", "localhost")}

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        host = request.headers.get("host")
        if host not in hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"error": "This page answers only to itself."}, 403)
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(SestonError)
    @app.exception_handler(OSError)
    def explain(_: Request, error: Exception) -> Response:
        return JSONResponse({"error": str(error)}, 409 if isinstance(error, Conflict) else 400)

    return app
