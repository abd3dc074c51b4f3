"""Follow boxes from frame to frame, so that each animal counts once."""

import math
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from seston.detection.boxes import Detections, areas, centres_and_sides, shared_areas
from seston.detection.motion_model import Motions
from seston.detection.tracks import Track
from seston.sources.footage.base import Frame

LEAST_SIGHTINGS = 3

_GAP_FRAMES = 10, 60
"""A track waits a second for its animal, but within these limits."""

_GATE_DOUBTS = 3
_GATE_SIZES = 0.6
_NEAR_EDGE, _STRICTNESS_AT_THE_EDGE = 2, 0.25
_LEAST_FIT_WHEN_DOUBTFUL = 0.4
_FIRST_REACH = 0.02
"""As a share of the frame: how far even a tiny new object may be expected to move."""

_OUT_OF_VIEW = 0.2
_AGEING_WHILE_HIDDEN = 0.15
_MOSTLY = 0.6
_LEAST_JOLT = 2


class Tracker:
    """Sure boxes start and extend tracks. Doubtful ones only extend them, as in ByteTrack."""

    def __init__(self, sure_from: float, boxes_merge: bool) -> None:
        """`boxes_merge` says that animals which touch come as one box."""
        self.brief = 0
        """How many tracks ended too soon to count."""
        self._sure_from, self._boxes_merge = sure_from, boxes_merge
        self._tracks: list[Track] = []
        self._motions = Motions()
        self._hits, self._missed = np.empty(0), np.empty(0)
        self._last: Frame | None = None
        self._interval = math.nan
        self._camera_speed = np.zeros(2)

    def step(self, frame: Frame, found: Detections, camera_shift: Any = None) -> list[Track]:
        """Take one frame's boxes, and return the tracks that have ended."""
        frames = self._frames_since_last(frame)
        ended = self._end(self._missed + frames - 1 > self._longest_gap())
        self._motions.advance(frames)
        self._missed += frames
        if camera_shift is not None:
            self._follow_camera(camera_shift / frames, frames, found, frame)
        is_hidden, is_shared = self._hide_in_shared_boxes(found, frames)
        is_free = ~is_shared
        rows, columns = self._match(found, ~is_hidden[:, None] & is_free, frame, frames)
        self._motions.correct(rows, found.boxes[columns])
        is_free[columns] = False
        new = self._newcomers(found, is_free)
        if len(new):
            rows = np.concatenate([rows, self._begin(found.only(new), frame)])
        self._record(frame, found, rows, np.concatenate([columns, new]))
        boxes, velocities = self._motions.boxes, self._motions.velocities
        beyond = np.where(velocities < 0, -boxes[:, :2], boxes[:, 2:] - frame.grey.shape[::-1])
        has_left = (beyond > self._motions.sides * _OUT_OF_VIEW).any(axis=1) & (self._missed >= 1)
        is_fleeting = (self._hits < LEAST_SIGHTINGS) & (self._missed > 1.5)
        return ended + self._end(has_left | is_fleeting)

    def finish(self) -> list[Track]:
        return self._end(np.ones(len(self._tracks), bool))

    def _frames_since_last(self, frame: Frame) -> float:
        """By the frames' own times, which may be uneven."""
        last, self._last = self._last, frame
        if last is None or math.isnan(frame.time):
            return 1 if last is None else frame.number - last.number
        seconds = frame.time - last.time
        own = seconds / max(1, frame.number - last.number)
        usual = own if math.isnan(self._interval) else self._interval
        self._interval = usual * min(1.1, max(0.7, own / usual))
        return seconds / usual

    def _longest_gap(self) -> float:
        least, most = _GAP_FRAMES
        return least if math.isnan(self._interval) else min(max(1 / self._interval, least), most)

    def _fits(self, boxes: Any, frame: Frame, shift: Any = 0) -> Any:
        """How well each box suits each track. Nothing at or below zero is matched."""
        motions, (centres, sides) = self._motions, centres_and_sides(boxes)
        expected, own = motions.centres + shift, motions.boxes
        # An animal at the edge is partly out of view, so its box says little of its size or speed.
        room = np.minimum(own[:, :2], frame.grey.shape[::-1] - own[:, 2:])
        is_cut = room.min(axis=1) < _NEAR_EDGE
        near = _GATE_SIZES * motions.sides.max(axis=1) + is_cut * np.hypot(*motions.velocities.T)
        gates = near + _GATE_DOUBTS * motions.doubts
        distances = np.hypot(expected[:, :1] - centres[:, 0], expected[:, 1:] - centres[:, 1])
        growth = np.abs(np.log(motions.sizes)[:, None] - np.log(sides[:, 0] * sides[:, 1]) / 2)
        strictness = np.where(is_cut, _STRICTNESS_AT_THE_EDGE, 1)
        fits = 1 - distances / gates[:, None] - strictness[:, None] * growth
        return np.maximum(fits, 0) * np.sqrt(near / gates)[:, None]

    def _match(
        self, found: Detections, may_match: Any, frame: Frame, frames: float
    ) -> tuple[Any, Any]:
        fits = self._fits(found.boxes, frame) * may_match
        is_sure, is_known = found.scores >= self._sure_from, self._hits >= LEAST_SIGHTINGS
        rounds = [fits * np.where(is_known, 1, 0.5)[:, None] * is_sure]
        if not is_sure.all():
            is_recent = self._missed <= frames + self._longest_gap() / 3
            rounds.append(fits * (fits > _LEAST_FIT_WHEN_DOUBTFUL) * is_recent[:, None] * ~is_sure)
        pairs: list[tuple[Any, Any]] = []
        for weights in rounds:
            for taken, _ in pairs:
                weights[taken] = 0
            rows, columns = linear_sum_assignment(weights, maximize=True)
            is_good = weights[rows, columns] > 0
            pairs.append((rows[is_good], columns[is_good]))
        rows, columns = map(np.concatenate, zip(*pairs, strict=True))
        return rows, columns

    def _hide_in_shared_boxes(self, found: Detections, frames: float) -> tuple[Any, Any]:
        """Tracks that have run into one box glide on inside it. Return those tracks and boxes."""
        if not self._boxes_merge:
            return np.zeros(len(self._tracks), bool), np.zeros(len(found.boxes), bool)
        motions, expected = self._motions, self._motions.boxes
        is_inside = shared_areas(expected, found.boxes) > _MOSTLY * areas(expected)[:, None]
        is_current = (self._hits >= LEAST_SIGHTINGS) & (self._missed < self._longest_gap() / 2)
        is_inside &= is_current[:, None]
        is_shared = is_inside.sum(axis=0) > 1
        for row, column in zip(*np.nonzero(is_inside & is_shared), strict=True):
            box, half = found.boxes[column], motions.sides[row] / 2
            middle = (box[:2] + box[2:]) / 2
            limits = np.minimum(box[:2] + half, middle), np.maximum(box[2:] - half, middle)
            motions.centres[row] = motions.centres[row].clip(*limits)
        is_hidden = (is_inside & is_shared).any(axis=1)
        self._missed[is_hidden] -= (1 - _AGEING_WHILE_HIDDEN) * frames
        return is_hidden, is_shared

    def _follow_camera(self, speed: Any, frames: float, found: Detections, frame: Frame) -> None:
        """Velocities already hold a steady pan. A change in it is taken up if the boxes agree."""
        jolt, self._camera_speed = (speed - self._camera_speed) * frames, speed
        sure = found.boxes[found.scores >= self._sure_from]
        if np.hypot(*jolt) > _LEAST_JOLT:
            still, moved = (
                self._fits(sure, frame, shift).max(axis=1, initial=0).sum() for shift in (0, jolt)
            )
            if moved >= still:
                self._motions.centres[:] += jolt
                self._motions.velocities[:] += jolt / frames

    def _newcomers(self, found: Detections, is_free: Any) -> Any:
        """Sure boxes that are not just a second look at, or a piece of, another's animal."""
        new = np.flatnonzero(is_free & (found.scores >= self._sure_from))
        if not len(new):
            return new
        sizes = areas(found.boxes)
        shared = shared_areas(found.boxes[new], found.boxes)
        whole = sizes[new, None] if self._boxes_merge else np.maximum(sizes[new, None], sizes)
        is_double = shared > _MOSTLY * whole
        outranks = ~is_free | (found.scores > found.scores[new, None])
        return new[~(is_double & outranks).any(axis=1)]

    def _begin(self, found: Detections, frame: Frame) -> Any:
        """A newcomer is first taken to go with the others, if they go one way."""
        known = self._motions.velocities[(self._hits >= LEAST_SIGHTINGS) & (self._missed < 2)]
        flow = np.median(known, axis=0) if len(known) > 1 else self._camera_speed
        is_shared = len(known) < 2 or np.median(np.hypot(*(known - flow).T)) < np.hypot(*flow) / 2
        self._motions.add(found.boxes, flow * is_shared, _FIRST_REACH * max(frame.grey.shape))
        zeros = np.zeros(len(found.boxes))
        self._hits, self._missed = np.append(self._hits, zeros), np.append(self._missed, zeros)
        self._tracks += [Track(np.zeros_like(scores)) for scores in found.class_scores]
        return np.arange(len(self._tracks) - len(found.boxes), len(self._tracks))

    def _record(self, frame: Frame, found: Detections, rows: Any, columns: Any) -> None:
        self._hits[rows] += 1
        self._missed[rows] = 0
        seen = found.only(columns)
        shared, sizes = shared_areas(seen.boxes, seen.boxes), areas(seen.boxes)
        is_alone = np.count_nonzero(shared, axis=1) <= 1
        is_alike, is_older = shared > _MOSTLY * np.maximum.outer(sizes, sizes), rows < rows[:, None]
        for row in rows[(is_alike & is_older).any(axis=1)]:
            self._tracks[row].doubles += 1
        details = seen.boxes.tolist(), seen.scores.tolist(), is_alone.tolist()
        for row, scores, *sighting in zip(rows.tolist(), seen.class_scores, *details, strict=True):
            self._tracks[row].class_scores += scores
            self._tracks[row].see(frame, *sighting)

    def _end(self, is_over: Any) -> list[Track]:
        if not is_over.any():
            return []
        over = [self._tracks[row] for row in np.flatnonzero(is_over)]
        self._tracks = [self._tracks[row] for row in np.flatnonzero(~is_over)]
        self._hits, self._missed = self._hits[~is_over], self._missed[~is_over]
        self._motions.keep(~is_over)
        lasting = [track for track in over if len(track.sightings) >= LEAST_SIGHTINGS]
        self.brief += len(over) - len(lasting)
        return [track for track in lasting if not track.is_a_shadow]
