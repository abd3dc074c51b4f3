"""Cut off the footer in which ZooScan and UVP vignettes carry a scale bar."""

import numpy as np
from numpy.typing import NDArray

from seston.sources.pictures import Pixels

_TALLEST_FOOTER = 31
_MARKED_ROWS = 17
_SHORTEST_BAR = 8
_THICKEST_BAR = 4
_INK = 150
_BLANK = 40


def without_scale_bar(pixels: Pixels) -> Pixels:
    """Tables say too little to go by: one that describes a footer may hold bare pictures."""
    if len(pixels) <= _MARKED_ROWS:
        return pixels
    footer = pixels[1:][-_TALLEST_FOOTER:, :, 1].astype(np.int16)
    contrast = np.abs(footer - footer[-1, -1])
    if not _has_bar(contrast[-_MARKED_ROWS:] > _INK):
        return pixels
    # Footers differ in height, so cut at a blank row, and never through the organism.
    blank = np.flatnonzero(contrast[:-_MARKED_ROWS].max(axis=1) < _BLANK)
    return pixels[: -(len(footer) - blank[0] if len(blank) else _MARKED_ROWS)]


def _has_bar(ink: NDArray[np.bool_]) -> bool:
    """Whether the lowest ink is a thin, level line, perhaps with ticks at its ends."""
    inked = np.flatnonzero(ink.any(axis=1))
    for row in inked[inked > inked[-1:] - _THICKEST_BAR] if len(inked) else []:
        span = slice(start := ink[row].argmax(), start + _SHORTEST_BAR)
        above = ink[max(0, row - _THICKEST_BAR) : row, span].mean(axis=1) < 0.5
        below = ink[row + 1 :, span].mean(axis=1) < 0.5
        if ink[row, span].sum() == _SHORTEST_BAR and above.any() and below.any():
            return True
    return False
