"""Video files, through PyAV."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from seston.common.errors import SestonError
from seston.sources.footage.base import Footage, Frame
from seston.sources.pictures import MAX_PIXELS, Pixels

SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".ts", ".flv", ".ogv", ".3gp"),
)

_LUMA_FIRST = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray")
# A playlist under a video's name would otherwise open whatever files and addresses it lists.
_FILE_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,avi,matroska,asf,mpeg,mpegvideo,mpegts,flv,ogg,m4v,h264,hevc",
}


class Decoder:
    """The frames of a container's video track, past any that are damaged."""

    def __init__(self, container: Any, name: str) -> None:
        still = av.stream.Disposition.attached_pic
        tracks = [track for track in container.streams.video if not track.disposition & still]
        if not tracks:
            raise SestonError(f"{name} has no video track.")
        self._container = container
        self.track = max(tracks, key=lambda track: track.cctx.width * track.cctx.height)
        if self.track.cctx.width * self.track.cctx.height > MAX_PIXELS:
            raise SestonError(f"{name} is over the limit of {MAX_PIXELS // 10**6} million pixels.")
        self.track.cctx.thread_type = "AUTO"
        self.interval = 1 / float(self.track.average_rate or self.track.guessed_rate or 25)
        self.time = 0.0
        self._packets = self.decoded = self.failed = 0

    def __iter__(self) -> Iterator[Frame]:
        zero, self.time = None, -self.interval
        for picture in self._pictures():
            zero = picture.time if zero is None else zero
            own = self.time if picture.time is None else picture.time - zero
            self.time = own if own > self.time else self.time + self.interval
            turns, number = round(picture.rotation / 90), self.decoded + self.failed
            self.decoded += 1
            yield Frame(
                number, self.time, partial(_rgb, picture, turns), partial(_grey, picture, turns)
            )

    @property
    def listed_frames(self) -> int:
        seconds = (self._container.duration or 0) / av.time_base
        return self.track.frames or round(seconds / self.interval)

    @property
    def unread(self) -> int:
        """How many frames the file lists past where it ended."""
        # Some containers list frames that only repeat the one before, so the time must tell too.
        ends_early = self.time + 2 * self.interval < self.track.frames * self.interval
        return max(0, self.track.frames - self._packets) * ends_early

    def _pictures(self) -> Iterator[Any]:
        for packet in self._container.demux(self.track):
            self._packets += packet.size > 0
            try:
                pictures = packet.decode()
            except av.FFmpegError:
                self.failed += 1
                continue
            self.failed += sum(picture.is_corrupt for picture in pictures)
            yield from (picture for picture in pictures if not picture.is_corrupt)


@dataclass
class Video(Footage):
    """One file, or a recording's chapters on one timeline."""

    def frames(self) -> Iterator[Frame]:
        self.lost, start, first_number = [], 0.0, 0
        for file in self.files:
            with open_file(file) as container:
                decoder = Decoder(container, str(file))
                try:
                    for frame in decoder:
                        yield replace(
                            frame, number=first_number + frame.number, time=start + frame.time
                        )
                except av.FFmpegError as error:
                    self.lost.append(
                        f"{file.name} is damaged after {decoder.time:.1f} s ({error.strerror})"
                    )
                if not decoder.decoded:
                    raise SestonError(f"No frame of {file} can be decoded.")
                if lost := decoder.failed + decoder.unread:
                    self.lost.append(f"{file.name} has frames that could not be decoded: {lost:,}")
                start += decoder.time + decoder.interval * (1 + decoder.unread)
                first_number += decoder.decoded + lost

    def count_frames(self) -> int:
        total = 0
        for file in self.files:
            with open_file(file) as container:
                total += Decoder(container, str(file)).listed_frames
        return total


def frame_at(files: list[Path], time: float) -> Pixels:
    """The frame at that time on a recording's timeline, without decoding all before it."""
    for file in files:
        with open_file(file) as container, suppress(av.FFmpegError):
            decoder = Decoder(container, str(file))
            length = decoder.listed_frames * decoder.interval
            if file != files[-1] and time > length - decoder.interval / 2:
                time -= length
                continue
            track = decoder.track
            wanted = time + float((track.start_time or 0) * track.time_base)
            container.seek(round(wanted / track.time_base), stream=track)
            for picture in container.decode(track):
                if picture.time is None or picture.time > wanted - decoder.interval / 4:
                    return _rgb(picture, round(picture.rotation / 90))
    raise SestonError(f"The frame at {time:.2f} s of {files[-1]} cannot be decoded.")


def open_file(file: Path) -> Any:
    try:
        return av.open(f"file:{file}", options=_FILE_OPTIONS)
    except av.FFmpegError as error:
        raise SestonError(f"{file} is cut off, or is not a video ({error.strerror}).") from error


def _rgb(picture: Any, turns: int) -> Pixels:
    return _turned(picture.to_ndarray(format="rgb24"), turns)


def _grey(picture: Any, turns: int) -> Pixels:
    """Most video holds its brightness as a plane of its own, which needs no converting."""
    if picture.format.name not in _LUMA_FIRST or (plane := picture.planes[0]).line_size < 0:
        return _turned(picture.to_ndarray(format="gray"), turns)
    rows = np.frombuffer(plane, np.uint8, picture.height * plane.line_size).reshape(
        picture.height, -1
    )
    return _turned(rows[:, : picture.width], turns)


def _turned(pixels: Pixels, turns: int) -> Pixels:
    return np.ascontiguousarray(np.rot90(pixels, turns) if turns else pixels)
