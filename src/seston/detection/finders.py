"""From footage to finished tracks, by motion or with a detector."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np

from seston.common.parallel import ordered_map
from seston.detection import motion
from seston.detection.boxes import Detections
from seston.detection.camera import Shifts
from seston.detection.detector import Detector
from seston.detection.tracker import LEAST_SIGHTINGS, Tracker
from seston.detection.tracks import Track
from seston.sources.footage.base import Footage, Frame

_DOUBTFUL_SHARE = 0.3
_FRAMES_TO_CHOOSE_A_SCALE = 3


class Finder:
    def __init__(self, detector: Detector | None, threshold: float | None) -> None:
        self._detector = detector
        self._sure_from = threshold or (detector.settings.threshold if detector else 0.5)
        self.classes = detector.classes if detector else [motion.LABEL]
        self.name = detector.name if detector else "motion"
        self.identity = f"{detector.card.identity if detector else 'motion'} {self._sure_from}"

    def tracks(
        self, footage: Footage, on_frame: Callable[[Frame], None], notes: list[str]
    ) -> Iterator[Track]:
        """In unrelated stills, each box is a track of its own."""
        tracker, shifts, counted = Tracker(self._sure_from, not self._detector), Shifts(), 0
        found_in = (
            self._detections(footage) if self._detector else motion.find_motion(footage.frames())
        )
        for frame, found in found_in:
            on_frame(frame)
            if footage.kind == "stills":
                yield from _each_alone(frame, found.only(found.scores >= self._sure_from))
            else:
                ended = tracker.step(
                    frame, found, shifts.next(frame.grey) if self._detector else None
                )
                counted += len(ended)
                yield from filter(self._counts, ended)
        counted += len(ended := tracker.finish())
        yield from filter(self._counts, ended)
        if tracker.brief > counted:
            notes.append(
                f"{tracker.brief:,} sightings lasted under {LEAST_SIGHTINGS} frames, and are not "
                "counted. If they are animals, film faster."
            )

    def _counts(self, track: Track) -> bool:
        return self._detector is not None or track.has_moved

    def _detections(self, footage: Footage) -> Iterator[tuple[Frame, Detections]]:
        detector, frames, scale = self._detector, footage.frames(), None
        assert detector is not None
        if footage.kind != "stills":
            first = list(islice(frames, _FRAMES_TO_CHOOSE_A_SCALE))
            scale, frames = detector.scale_for(f.pixels() for f in first), chain(first, frames)

        def find(frame: Frame) -> tuple[Frame, Detections]:
            own_scale = scale or detector.scale_for([frame.pixels()])
            return frame, detector.find(
                frame.pixels(), own_scale, _DOUBTFUL_SHARE * self._sure_from
            )

        return ordered_map(find, frames, ahead=2)


def _each_alone(frame: Frame, found: Detections) -> Iterator[Track]:
    for row in np.lexsort(found.boxes.T[:2]):
        track = Track(found.class_scores[row])
        track.see(frame, found.boxes[row].tolist(), float(found.scores[row]), is_alone=True)
        yield track
