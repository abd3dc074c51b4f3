"""Matplotlib figures as pictures inside a page."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from seston.common.progress import quietly
from seston.reports.html import data_url

COLOURS = [
    *("#332288", "#88ccee", "#44aa99", "#117733", "#999933"),
    *("#ddcc77", "#cc6677", "#882255", "#aa4499"),
]
GREY = "#c5cdd1"

_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # A class may have dollar signs in its name.
}


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE), quietly():
        yield Figure((width, height), layout="constrained")


def figure_url(figure: Figure) -> str:
    figure.savefig(picture := io.BytesIO(), format="png", dpi=130)
    return data_url(picture.getvalue(), "image/png")


def shortened(name: str, most: int = 28) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"
