"""An organism's size from its picture, in pixels. Biovolume follows Moberg and Sosik (2012)."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from seston.sources.pictures import Pixels

_LEAST_CONTRAST = 6
_NOISE_MULTIPLE = 5
_SHARE_OF_PEAK = 0.15
_SMALLEST_FRAGMENT = 0.1
_GAP_CLOSER = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_ANGLES = np.linspace(0, np.pi, 60, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


class Measures(NamedTuple):
    area: float
    length: float
    """The longest span between two parallel tangents."""
    width: float
    """The shortest."""
    biovolume: float


def segment(pixels: Pixels) -> Pixels:
    """A mask of what is darker than the background, or lighter, with its holes filled."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    edge = np.sort(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]), kind="stable")
    quarter, background, three_quarters = (int(edge[len(edge) * n // 4]) for n in (1, 2, 3))
    noise = (three_quarters - quarter) / 1.35
    darkest, lightest, *_ = cv2.minMaxLoc(grey)
    # Only one side counts: in a bright field, the light is the halo that diffraction draws.
    is_light = lightest - background > 2 * (background - darkest)
    peak = lightest - background if is_light else background - darkest
    level = max(_LEAST_CONTRAST, min(_NOISE_MULTIPLE * noise, peak / 2), _SHARE_OF_PEAK * peak)
    marked = (
        grey > int(background + level) if is_light else grey < math.ceil(background - level)
    ).view(np.uint8)
    margin = len(_GAP_CLOSER) // 2  # Or closing would join what is near the edge to the edge.
    marked = cv2.copyMakeBorder(marked, *[2 * margin] * 4, cv2.BORDER_CONSTANT, value=0)
    closed = cv2.morphologyEx(marked, cv2.MORPH_CLOSE, _GAP_CLOSER)
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    least = _SMALLEST_FRAGMENT * max(areas, default=0)
    kept = [outline for outline, area in zip(outlines, areas, strict=True) if area >= least]
    shift = -2 * margin, -2 * margin
    return cv2.drawContours(np.zeros_like(grey), kept, -1, 1, cv2.FILLED, offset=shift)


def measure(mask: Pixels) -> Measures:
    """Of all the mask's blobs together. An empty mask measures zero."""
    mask = (mask > 0).view(np.uint8)
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return Measures(0, 0, 0, 0)
    hulls = [cv2.convexHull(outline) for outline in outlines]
    shadows = np.concatenate(hulls)[:, 0].astype(np.float32) @ _DIRECTIONS
    spans = shadows.max(axis=0) - shadows.min(axis=0) + 1
    biovolume = sum(map(_biovolume, outlines, hulls, strict=True))
    return Measures(cv2.countNonZero(mask), float(spans.max()), float(spans.min()), biovolume)


def _biovolume(outline: Any, hull: Any) -> float:
    left, top, width, height = cv2.boundingRect(outline)
    blob = np.zeros((height + 2, width + 2), np.uint8)
    cv2.drawContours(blob, [outline], 0, 1, cv2.FILLED, offset=(1 - left, 1 - top))
    moments = cv2.moments(blob, binaryImage=True)
    area = moments["m00"]
    convex_area = cv2.contourArea(hull) + cv2.arcLength(hull, closed=True) / 2
    middle = (moments["mu20"] + moments["mu02"]) / 2
    spread = math.hypot(moments["mu20"] - middle, moments["mu11"])
    major, minor = (4 * math.sqrt(max(middle + s, 0) / max(area - 1, 1)) for s in (spread, -spread))
    is_round = minor > 0.6 * major and 2 * math.sqrt(area / math.pi) > 0.8 * major
    if convex_area < 1.2 * area or is_round:
        return _by_revolution(blob[1:-1, 1:-1], moments)
    return _by_distances(blob)


def _long_axis(moments: dict[str, float]) -> float:
    return math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2


def _by_revolution(blob: Pixels, moments: dict[str, float]) -> float:
    """A stack of cone slices along the long axis, on the grid that the IFCB's tools turn it to."""
    x, y = (moments[name] / moments["m00"] - 1 for name in ("m10", "m01"))
    reach = max(y, blob.shape[0] - y, x, blob.shape[1] - x)
    side = math.ceil(2 * reach)
    centre = (side - 1) / 2
    cos, sin = math.cos(angle := _long_axis(moments)), math.sin(angle)
    turn = np.array(
        [
            [cos, -sin, centre * (1 - cos + sin) - int(reach - x)],
            [sin, cos, centre * (1 - sin - cos) - int(reach - y)],
        ]
    )
    turned = cv2.warpAffine(
        blob, turn, (side, side), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    )
    widths = turned.sum(axis=0, dtype=np.float64)
    widths = widths[widths > 0]
    if len(widths) < 2:
        return float(math.pi / 4 * (widths @ widths))
    slices = widths[1:] ** 2 + widths[1:] * widths[:-1] + widths[:-1] ** 2
    return float(math.pi / 12 * (slices.sum() + (slices[0] + slices[-1]) / 2))


def _by_distances(blob: Pixels) -> float:
    inner = cv2.distanceTransform(cv2.erode(blob, _CROSS), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    area = cv2.countNonZero(blob)
    total = float(inner.sum(dtype=np.float64)) + area
    transect = 4 * total / area - 2
    return math.pi * total * transect**2 / (transect**2 + 2 * transect + 0.5)
