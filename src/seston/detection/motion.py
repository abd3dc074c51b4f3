"""Find moving objects against a background that is learnt as the film goes."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np

from seston.common.errors import SestonError
from seston.detection.boxes import Detections, areas, shared_areas
from seston.detection.camera import Landmarks, scene_has_moved
from seston.sources.footage.base import Frame
from seston.sources.pictures import Pixels, crop_window

LABEL = "moving object"
MOST_BLOBS = 3000

_LONGEST_SIDE = 1280
_WARM_UP_SECONDS, _WARM_UP_FRAMES, _WARM_UP_BYTES = 5, 150, 2**28
_MEDIAN_OF = 15
_LEARN_EVERY = 4
_BACKGROUND_FRAMES, _SETTLING_FRAMES = 30, 400
"""How long light takes to be learnt, and how long an object that has stopped."""

_LEAST_CONTRAST, _NOISE_MULTIPLE, _CORE_MULTIPLE = 8, 4, 2
_MEAN_OF_THE_QUIETEST = 0.45
_LEAST_AREA = 12
_FRAGMENT_REACH, _FRAGMENT_SHARE = 0.4, 0.4
_OUTWARD = np.array([-1, -1, 1, 1], np.float32)
_GHOST_SPREAD = 0.4
_MOST_FOREGROUND = 0.5
_CHECK_EVERY, _CHECK_ACROSS, _CHECKS_TO_REFUSE = 60, 5, 3
_GAP_CLOSER = np.ones((5, 5), np.uint8)


class MovingCamera(SestonError):
    def __init__(self, frame: Frame) -> None:
        super().__init__(
            f"The camera moves (at frame {frame.number + 1:,}), so motion cannot tell animals "
            "from the scene. Train a detector, and give it with -m."
        )


def find_motion(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Detections]]:
    """The first seconds are read ahead, so that what is in view at the start is found too."""
    stream = iter(frames)
    ahead = _warm_up(stream)
    if len(ahead) < 3:
        raise SestonError(
            "Motion needs three frames or more. For single pictures, give a detector with -m."
        )
    across = min(_CHECK_ACROSS, len(ahead) // 3)
    starts = np.linspace(0, len(ahead) - 1 - across, 2 * _CHECKS_TO_REFUSE - 1).astype(int)
    moves = (scene_has_moved(ahead[at].grey, ahead[at + across].grey) for at in starts)
    if sum(moves) >= _CHECKS_TO_REFUSE:
        raise MovingCamera(ahead[0])
    background = _Background(list(ahead))
    while ahead:
        yield (frame := ahead.popleft()), background.find(frame)
    marked, alarms = frame, 0
    for count, frame in enumerate(stream):
        if count % _CHECK_EVERY == 0:
            marked = frame
        elif count % _CHECK_EVERY == _CHECK_ACROSS or (alarms and count % _CHECK_ACROSS == 0):
            alarms, marked = (alarms + 1) * scene_has_moved(marked.grey, frame.grey), frame
            if alarms >= _CHECKS_TO_REFUSE:
                raise MovingCamera(frame)
        yield frame, background.find(frame)


def _warm_up(stream: Iterator[Frame]) -> deque[Frame]:
    ahead: deque[Frame] = deque()
    for frame in stream:
        ahead.append(frame)
        is_long = len(ahead) >= 4 * _MEDIAN_OF and frame.time > _WARM_UP_SECONDS
        is_large = len(ahead) >= 5 and 4 * len(ahead) * frame.grey.size > _WARM_UP_BYTES
        if is_long or is_large or len(ahead) >= _WARM_UP_FRAMES:
            break
    return ahead


class _Background:
    def __init__(self, frames: list[Frame]) -> None:
        self._shape = frames[0].grey.shape
        self._shrink = math.ceil(max(self._shape) / _LONGEST_SIDE)
        chosen = np.unique(np.linspace(0, len(frames) - 1, _MEDIAN_OF).astype(int))
        images = [self._prepared(frames[at]) for at in chosen]
        middle = images[len(images) // 2]
        stack = np.stack(
            [cv2.convertScaleAbs(image, alpha=_gain(image, middle)) for image in images]
        )
        self._image = np.sort(stack, axis=0)[len(stack) // 2]
        self._mean = self._image.astype(np.float32)
        self._landmarks = Landmarks()
        self._level, self._count = 0.0, 0

    def find(self, frame: Frame) -> Detections:
        image = self._prepared(frame)
        # The whole frame's light may flicker or drift, so it is first matched to the background's.
        image = cv2.convertScaleAbs(image, alpha=_gain(image, self._image))
        contrast = cv2.absdiff(image, self._image)
        if learns := self._count % _LEARN_EVERY == 0:
            self._level = max(_LEAST_CONTRAST, _NOISE_MULTIPLE * _noise(contrast))
        self._count += 1
        mask = cv2.threshold(contrast, self._level, 255, cv2.THRESH_BINARY)[1]
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _GAP_CLOSER)
        if learns:
            if self._landmarks.have_gone(self._image, mask):
                raise MovingCamera(frame)
            self._learn(image, mask)
        blobs = np.array(list(self._blobs(image, contrast, mask)), np.float32).reshape(-1, 5)
        if len(blobs) > MOST_BLOBS:
            raise SestonError(
                f"Frame {frame.number + 1:,} has over {MOST_BLOBS:,} moving spots, which is too "
                "many to follow. Dilute the sample, or give a detector with -m."
            )
        # A blob is sure, at 0.5, when its core stands out twice as far as its outline.
        scores = blobs[:, 4:] / (blobs[:, 4:] + _CORE_MULTIPLE * self._level)
        return _with_fragments_joined(Detections(blobs[:, :4] * self._shrink, scores))

    def _blobs(self, image: Pixels, contrast: Pixels, mask: Pixels) -> Iterator[tuple[float, ...]]:
        """Each one's corners, and its highest contrast."""
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(outline)
            if not _LEAST_AREA <= width * height < _MOST_FOREGROUND * mask.size:
                continue
            right, bottom = left + width, top + height
            window = crop_window(left, top, right, bottom)
            if _spread(image[window]) < _GHOST_SPREAD * _spread(self._image[window]):
                self._mean[window] = image[window]  # What was learnt here has swum away.
            else:
                peak = cv2.norm(contrast[top:bottom, left:right], cv2.NORM_INF)
                yield left, top, right, bottom, peak

    def _prepared(self, frame: Frame) -> Pixels:
        if frame.grey.shape != self._shape:
            raise SestonError(
                f"Frame {frame.number + 1:,} differs in size from the first, so motion cannot be "
                "found. Give a detector with -m."
            )
        grey = frame.grey
        if self._shrink > 1:
            size = [max(1, side // self._shrink) for side in self._shape[::-1]]
            grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(grey, (3, 3), 0)

    def _learn(self, image: Pixels, mask: Any) -> None:
        clear = cv2.bitwise_not(cv2.dilate(mask, _GAP_CLOSER))
        cv2.accumulateWeighted(image, self._mean, _LEARN_EVERY / _SETTLING_FRAMES)
        cv2.accumulateWeighted(image, self._mean, _LEARN_EVERY / _BACKGROUND_FRAMES, clear)
        self._image = cv2.convertScaleAbs(self._mean)


def _with_fragments_joined(found: Detections) -> Detections:
    """A clear animal shows as one large blob and some small ones, close around it."""
    boxes, sizes = found.boxes, areas(found.boxes)
    reach = _FRAGMENT_REACH * (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True)
    is_near = shared_areas(boxes, boxes + reach * _OUTWARD) > 0
    is_part = is_near & (sizes[:, None] < _FRAGMENT_SHARE * sizes)
    is_fragment = is_part.any(axis=1)
    for row in sorted(np.flatnonzero(is_fragment), key=sizes.__getitem__):
        whole = boxes[(is_part[row] * sizes).argmax()]
        whole[:2] = np.minimum(whole[:2], boxes[row, :2])
        whole[2:] = np.maximum(whole[2:], boxes[row, 2:])
    return found.only(~is_fragment)


def _spread(patch: Pixels) -> float:
    return cv2.meanStdDev(patch)[1][0, 0]


def _gain(image: Pixels, reference: Pixels) -> float:
    ratios = (reference[8::16, 8::16] + np.float32(8)) / (image[8::16, 8::16] + np.float32(8))
    middle = ratios.size // 2
    return float(np.partition(ratios, middle, axis=None)[middle]) if ratios.size else 1


def _noise(contrast: Pixels) -> float:
    """A standard deviation, from the quietest three quarters of the pixels."""
    values = np.sort(contrast[::8, ::8], axis=None, kind="stable")
    return float(values[: 1 + len(values) * 3 // 4].mean()) / _MEAN_OF_THE_QUIETEST
