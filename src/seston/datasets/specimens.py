"""Drawn plankton, for the demo and for tests. They are cartoons, and no real taxon's likeness."""

from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from seston.sources.pictures import Pixels

_CANVAS = 192
"""Shapes are drawn in a square from -1 to 1, as absorbance, and shrunk afterwards."""


def _line(canvas: Pixels, points: ArrayLike, width: float, ink: int = 220) -> None:
    cv2.polylines(
        canvas, [_at(points)], False, ink, max(1, round(width * _CANVAS / 2)), cv2.LINE_AA
    )


def _oval(canvas: Pixels, x: float, y: float, length: float, width: float, ink: int) -> None:
    turn = np.linspace(0, 2 * np.pi, 40)
    outline = np.column_stack([x + length * np.cos(turn), y + width * np.sin(turn)])
    cv2.fillPoly(canvas, [_at(outline)], ink, cv2.LINE_AA)
    _line(canvas, outline, 0.025)


def _at(points: ArrayLike) -> NDArray[np.int32]:
    return ((np.asarray(points) + 1) * _CANVAS / 2).astype(np.int32)


def _centric_diatom(canvas: Pixels, random: Generator) -> None:
    _oval(canvas, 0, 0, 0.75, random.uniform(0.65, 0.75), 70)
    for angle in np.linspace(0, 2 * np.pi, random.integers(10, 20), endpoint=False):
        _line(canvas, np.outer([0.25, 0.62], [np.cos(angle), np.sin(angle)]), 0.03, 170)


def _diatom_chain(canvas: Pixels, random: Generator) -> None:
    cells, bend = int(random.integers(4, 9)), random.uniform(-0.3, 0.3)
    for x in np.linspace(-0.75, 0.75, cells):
        _oval(canvas, x, bend * x**2, 0.7 / cells, 0.13, int(random.integers(90, 170)))


def _pennate_diatom(canvas: Pixels, random: Generator) -> None:
    _oval(canvas, 0, 0, 0.9, random.uniform(0.08, 0.17), 80)
    _line(canvas, [[-0.8, 0], [0.8, 0]], 0.02)
    _oval(canvas, 0, 0, 0.2, 0.05, 200)


def _dinoflagellate(canvas: Pixels, random: Generator) -> None:
    spread = random.uniform(0.4, 0.65)
    _line(canvas, [[0.0, 0], [0.9, random.uniform(-0.1, 0.1)]], 0.06)
    for side in (-1, 1):
        _line(canvas, [[-0.2, 0], [-0.35, side * spread * 0.7], [0.1, side * spread]], 0.05)
    _oval(canvas, -0.1, 0, 0.26, 0.22, 170)


def _copepod(canvas: Pixels, random: Generator) -> None:
    sweep = random.uniform(0, 0.5)
    _line(canvas, [[0.0, 0], [-0.7, 0]], 0.1, 150)
    for side in (-1, 1):
        _line(canvas, [[0.55, 0], [0.55, side * 0.35], [0.5 - sweep, side * 0.75]], 0.025)
        _line(canvas, [[-0.7, 0], [-0.92, side * 0.12]], 0.025)
    _oval(canvas, 0.15, 0, 0.48, random.uniform(0.18, 0.25), 120)
    _oval(canvas, 0.5, 0, 0.03, 0.03, 255)


def _detritus(canvas: Pixels, random: Generator) -> None:
    for x, y in random.normal(0, 0.25, (random.integers(6, 16), 2)).clip(-0.6, 0.6):
        corners = random.normal([x, y], 0.14, (5, 2))
        cv2.fillPoly(canvas, [_at(corners)], int(random.integers(70, 230)), cv2.LINE_AA)


_KINDS: dict[str, tuple[Callable[[Pixels, Generator], None], int]] = {
    "centric diatom": (_centric_diatom, 56),
    "copepod": (_copepod, 120),
    "detritus": (_detritus, 56),
    "diatom chain": (_diatom_chain, 100),
    "dinoflagellate": (_dinoflagellate, 72),
    "pennate diatom": (_pennate_diatom, 72),
}
KINDS = list(_KINDS)


def draw_specimen(kind: str, random: Generator) -> Pixels:
    """One organism in bright field, at any angle, with blur and noise."""
    draw, typical_side = _KINDS[kind]
    canvas = np.zeros((_CANVAS, _CANVAS), np.uint8)
    draw(canvas, random)
    turn = cv2.getRotationMatrix2D((_CANVAS / 2, _CANVAS / 2), random.uniform(0, 360), 0.95)
    side = round(typical_side * random.uniform(0.7, 1.4))
    ink = cv2.warpAffine(canvas, turn, (_CANVAS, _CANVAS))
    left, top, width, height = cv2.boundingRect(ink)
    ink = np.pad(ink[top : top + height, left : left + width], 12)
    ink = cv2.resize(ink, None, fx=side / _CANVAS, fy=side / _CANVAS, interpolation=cv2.INTER_AREA)
    ink = cv2.GaussianBlur(ink, (0, 0), random.uniform(0.3, 1))
    absorbed = ink[..., None] / 255 * random.uniform(0.7, 1) * np.array([0.65, 0.7, 0.9])
    light = random.uniform(190, 235) * (1 - absorbed) + random.normal(0, 4, (*ink.shape, 1))
    return light.clip(0, 255).astype(np.uint8)


def draw_labelled_set(folder: Path, per_kind: int, random: Generator) -> None:
    for kind in KINDS:
        draw_sample(folder / kind, {kind: per_kind}, random)


def draw_sample(folder: Path, counts: Mapping[str, int], random: Generator) -> dict[str, str]:
    """Fill a folder with specimens in random order, and return each file's true kind."""
    folder.mkdir(parents=True, exist_ok=True)
    kinds = random.permutation(np.repeat(list(counts), list(counts.values()))).tolist()
    truth = {f"{number:04d}.jpg": kind for number, kind in enumerate(kinds, start=1)}
    for name, kind in truth.items():
        Image.fromarray(draw_specimen(kind, random)).save(folder / name, quality=90)
    return truth
