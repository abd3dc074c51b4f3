"""A camera or a stream. Frames that come faster than they are used are dropped, and counted."""

import re
import sys
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import av

from seston.common.errors import SestonError
from seston.sources.footage.base import Footage, Frame
from seston.sources.footage.video import Decoder

SECONDS_PER_SAMPLE = 600
"""A live source is saved as samples of this length, which is all that a power cut can lose."""

_ADDRESS = re.compile(r"(camera:|(rtsps?|rtmps?|rtp|srt|https?|tcp|udp)://)", re.IGNORECASE)
_PATIENCE_SECONDS = 10
_WAITING_FRAMES = 8


def is_live(given: object) -> bool:
    return isinstance(given, str) and bool(_ADDRESS.match(given))


class Feed:
    """Reads on its own thread until `seconds` have passed, it is stopped or the source ends."""

    def __init__(self, address: str, seconds: float | None) -> None:
        parts = urlsplit(address)
        # An address may carry a password, which must reach neither the run nor a message.
        self.name = (
            f"camera {parts.path}"
            if parts.scheme == "camera"
            else f"{parts.scheme} {parts.hostname}"
        )
        self.problem = ""
        self._seconds = seconds or float("inf")
        self._waiting: deque[Frame] = deque(maxlen=_WAITING_FRAMES)
        self._changed = threading.Condition()
        self._is_stopped = self._has_ended = False
        try:
            self._container = _open(address)
        except (av.FFmpegError, ValueError) as error:
            reason = getattr(error, "strerror", "this system has no such input")
            raise SestonError(f"The source {self.name} cannot be opened ({reason}).") from None
        self._decoder = Decoder(self._container, self.name)
        threading.Thread(target=self._read, daemon=True).start()

    def stop(self) -> None:
        self._is_stopped = True

    def samples(self) -> Iterator[Live]:
        first = self.next_frame()
        if first is None:
            raise SestonError(f"The source {self.name} sent no frames. {self.problem}")
        while first is not None:
            started = datetime.now(UTC)
            live = Live(
                f"{self.name} {started:%Y%m%dT%H%M%S.%f}"[:-3],
                "live",
                [],
                started=started,
                feed=self,
                upcoming=first,
            )
            yield live
            first = live.upcoming if live.upcoming is not first else None

    def next_frame(self) -> Frame | None:
        with self._changed:
            while not (self._waiting or self._has_ended):
                self._changed.wait(0.2)
            return self._waiting.popleft() if self._waiting else None

    def _read(self) -> None:
        try:
            for frame in self._decoder:
                if self._is_stopped or frame.time >= self._seconds:
                    break
                with self._changed:
                    self._waiting.append(frame)
                    self._changed.notify()
        except av.FFmpegError as error:
            self.problem = f"the source broke off ({error.strerror})"
        finally:
            self._container.close()
            self._has_ended = True


@dataclass(kw_only=True)
class Live(Footage):
    feed: Feed = field(repr=False)
    upcoming: Frame | None

    @property
    def origin(self) -> str:
        return self.name

    def frames(self) -> Iterator[Frame]:
        first = latest = self.upcoming
        while first and latest and (frame := self.upcoming):
            if frame.time - first.time >= SECONDS_PER_SAMPLE:
                return
            self.dropped += max(0, frame.number - latest.number - 1)
            yield replace(frame, number=frame.number - first.number, time=frame.time - first.time)
            latest, self.upcoming = frame, self.feed.next_frame()
        self.lost = [self.feed.problem] * bool(self.feed.problem)


def _open(address: str) -> Any:
    kind, _, device = address.partition(":")
    if kind.lower() != "camera":
        return av.open(address, timeout=_PATIENCE_SECONDS)
    if sys.platform == "win32":
        return av.open(f"video={device}", format="dshow")
    if sys.platform == "darwin":
        return av.open(device, format="avfoundation", options={"framerate": "30"})
    return av.open(f"/dev/video{device}" if device.isdigit() else device, format="v4l2")
