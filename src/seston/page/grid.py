"""A page of the grid: which objects, in what order, and what each card shows."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from seston.common.errors import SestonError
from seston.common.parallel import ordered_map
from seston.datasets.copies import Indices
from seston.page.board import NONE, Board, Viewer
from seston.page.catalogue import AUDIT, Catalogue
from seston.page.learner import Learner, Proposals
from seston.page.pool import Pool
from seston.reports.html import thumbnail_url
from seston.runs.decisions import NOT_CLASSES

PAGE = 200

_THUMBNAIL_SIDE = 160
_EXAMPLES = 12


class Query(BaseModel):
    sample: str = ""
    label: str = ""
    state: Literal["open", "decided", "disputed", "outside the model", "all"] = "open"
    queue: str = ""
    cluster: int | None = None
    least_score: float = 0
    most_score: float = 1
    least_size: float = 0
    most_size: float = float("inf")
    sort: Literal["worth checking", "doubt", "certainty", "size", "source"] = "worth checking"
    like: int | None = None
    offset: Annotated[int, Field(ge=0)] = 0


class Grid:
    def __init__(self, catalogue: Catalogue, board: Board, pool: Pool) -> None:
        self._catalogue, self._board, self._pool = catalogue, board, pool
        self.learner = Learner(catalogue, board, pool)

    def page(self, viewer: Viewer, query: Query) -> dict[str, Any]:
        self._board.refresh()
        wait = query.sort == "worth checking" and not self.learner.may_lag(viewer)
        proposals = self.learner.proposals(viewer, wait)
        order = self._order(query, proposals)
        rows = np.flatnonzero(self._matches(viewer, query, proposals) & np.isfinite(order))
        shown = _smallest(rows, order[rows], query.offset + PAGE)[query.offset :].tolist()
        details = {} if viewer.is_blind else self._catalogue.queues.get(query.queue, {})
        cards = [
            self._card(viewer, row, proposals) | picture | {"detail": details.get(row, "")}
            for row, picture in zip(shown, self.pictures(shown), strict=True)
        ]
        if query.queue == AUDIT:  # A check that sees the model's answer is no check of it.
            cards = [card | {"proposal": None} for card in cards]
        return {"total": len(rows), "cards": cards}

    def pictures(self, rows: list[int]) -> list[dict[str, str]]:
        return list(ordered_map(self._picture, rows))

    def examples(self, viewer: Viewer, label: str) -> list[dict[str, str]]:
        rows = np.flatnonzero(self._board.labels(viewer) == self._code(label))
        return self.pictures(_smallest(rows, self._catalogue.hashes[rows], _EXAMPLES).tolist())

    def clusters(self, viewer: Viewer, unfamiliar: bool) -> list[dict[str, Any]]:
        """Those with objects still to label, each with its most typical ones.

        Unfamiliar objects have clusters of their own.
        """
        pool, listed = self._pool, []
        for number in range(pool.cluster_of.max() + 1 if pool.is_ready else 0):
            places = np.flatnonzero(pool.cluster_of == number)
            places = places[self._board.labels(viewer)[pool.rows[places]] == NONE]
            if len(places) and self._catalogue.is_unfamiliar[pool.rows[places[0]]] == unfamiliar:
                typical = pool.rows[_smallest(places, pool.off_centre[places], 4)]
                listed.append(
                    {
                        "number": number,
                        "size": len(places),
                        "pictures": self.pictures(typical.tolist()),
                    }
                )
        return listed

    def standing(self, viewer: Viewer, row: int) -> dict[str, Any]:
        board = self._board
        opinions = {} if viewer.is_blind or row not in board.disputed else board.opinions[row].blind
        label = self._name(board.labels(viewer)[row])
        return {"row": row, "label": label, "opinions": opinions} | board.own(viewer, row)

    def _matches(self, viewer: Viewer, query: Query, proposals: Proposals) -> NDArray[np.bool_]:
        catalogue, board, labels = self._catalogue, self._board, self._board.labels(viewer)
        keep = (proposals.scores >= query.least_score) & (proposals.scores <= query.most_score)
        keep &= (catalogue.sides >= query.least_size) & (catalogue.sides <= query.most_size)
        if query.sample:
            named = [query.sample.casefold() in name.casefold() for name in catalogue.samples]
            if query.sample in catalogue.samples:
                named = [name == query.sample for name in catalogue.samples]
            keep &= np.array(named, bool)[catalogue.sample_of]
        if query.label:
            keep &= np.where(labels == NONE, proposals.labels, labels) == self._code(query.label)
        if query.state == "disputed":
            keep &= np.isin(np.arange(len(keep)), [] if viewer.is_blind else list(board.disputed))
        elif query.state == "outside the model":
            known = {*map(board.taxa.rename, catalogue.run.classes), *NOT_CLASSES}
            keep &= np.isin(
                labels, [at for at, name in enumerate(board.classes) if name not in known]
            )
        elif query.state != "all":
            keep &= (labels == NONE) == (query.state == "open")
        return keep

    def _order(self, query: Query, proposals: Proposals) -> NDArray[Any]:
        """A number for each object, lowest first. Infinity leaves it out."""
        catalogue, pool = self._catalogue, self._pool
        if query.like is None and query.cluster is None and not query.queue:
            orders = {"worth checking": proposals.urgency, "doubt": proposals.scores}
            if query.sort in orders:
                return orders[query.sort]
            orders = {"certainty": proposals.scores, "size": catalogue.sides}
            return -orders[query.sort] if query.sort in orders else np.zeros(len(catalogue))
        order = np.full(len(catalogue), np.inf)
        if query.queue:
            queued = list(catalogue.queues.get(query.queue, []))
            order[queued] = np.arange(len(queued))
        elif not pool.is_ready:
            raise SestonError(
                pool.problem or "The pictures are still being compared. Try again soon."
            )
        elif query.like is not None:
            with self.learner.lock:
                (place,) = pool.places(np.array([query.like]))
                order[pool.rows] = -pool.features @ pool.features[place]
        else:
            places = np.flatnonzero(pool.cluster_of == query.cluster)
            order[pool.rows[places]] = pool.off_centre[places]
        return order

    def _card(self, viewer: Viewer, row: int, proposals: Proposals) -> dict[str, Any]:
        catalogue = self._catalogue
        sample, name, _ = catalogue.key(row)
        return self.standing(viewer, row) | {
            # A file's folder may give its label away.
            "name": "" if viewer.is_blind else f"{sample}/{name}",
            "proposal": self._name(proposals.labels[row]),
            "score": round(float(proposals.scores[row]), 2),
            "width": int(catalogue.widths[row]),
            "height": int(catalogue.heights[row]),
            "microns": catalogue.run.samples[sample].facts.microns_per_pixel,
        }

    def _picture(self, row: int) -> dict[str, str]:
        try:
            return {"url": thumbnail_url(self._catalogue.read(row), _THUMBNAIL_SIDE)}
        except SestonError as error:
            return {"problem": str(error)}

    def _code(self, label: str) -> int:
        return self._board.classes.index(label) if label in self._board.classes else NONE - 1

    def _name(self, code: int) -> str | None:
        return None if code == NONE else self._board.classes[code]


def _smallest(rows: Indices, values: NDArray[Any], count: int) -> Indices:
    """Ties keep the rows' own order, so that pages never overlap."""
    if count < len(rows):
        keep = values <= np.partition(values, count - 1)[count - 1]
        rows, values = rows[keep], values[keep]
    return rows[np.argsort(values, kind="stable")[:count]]
