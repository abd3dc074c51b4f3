"""Random changes that leave an image's class as it was."""

import cv2
import numpy as np

from seston.inference.careful import VIEWS, oriented
from seston.sources.pictures import Pixels
from seston.training.recipe import Settings

_MAX_CROP_ASPECT = 4 / 3


def augment(square: Pixels, settings: Settings, random: np.random.Generator) -> Pixels:
    image = oriented(square, int(random.integers(VIEWS[settings.orientations])))
    if settings.rotation or settings.zoom or settings.shift or settings.smallest_crop < 1:
        image = _warp(image, settings, random)
    return relight(image, settings, random)


def random_view(settings: Settings, random: np.random.Generator) -> np.ndarray:
    """One of the allowed flips and turns, as a matrix on x and y."""
    view = int(random.integers(VIEWS[settings.orientations]))
    flips = np.diag([-1 if view & bit else 1 for bit in (1, 2)])
    return flips[::-1] if view & 4 else flips


def _warp(image: Pixels, settings: Settings, random: np.random.Generator) -> Pixels:
    """Crop, zoom, turn and shift in one resampling."""
    side = len(image)
    window = np.ones(2)
    if settings.smallest_crop < 1:
        aspect = _MAX_CROP_ASPECT ** (random.uniform(-1, 1) * np.array([1, -1]))
        window = np.sqrt(random.uniform(settings.smallest_crop, 1) * aspect).clip(max=1)
    offset = random.uniform(-1, 1, 2) * side * ((1 - window) / 2 + settings.shift)
    angle = np.radians(random.uniform(-1, 1) * settings.rotation)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * window * (1 + random.uniform(-1, 1) * settings.zoom)
    centre = np.full(2, (side - 1) / 2)
    to_source = np.column_stack([linear, centre + offset - linear @ centre])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_source, (side, side), None, flags, cv2.BORDER_REPLICATE)


def relight(image: Pixels, settings: Settings, random: np.random.Generator) -> Pixels:
    strengths = np.array([settings.brightness, settings.contrast, settings.saturation])
    if not strengths.any():
        return image
    brightness, contrast, saturation = 1 + random.uniform(-1, 1, 3) * strengths
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    mean = cv2.mean(grey)[0]
    return cv2.addWeighted(
        image,
        contrast * saturation,
        cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB),
        contrast * (1 - saturation),
        mean * (brightness - contrast),
    )
