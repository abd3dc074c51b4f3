"""The footage again, with each object's box, number and label drawn on it."""

import colorsys
import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from seston.common.names import safe_name
from seston.common.outputs import OutputFolder
from seston.common.progress import progress
from seston.detection.drawing import draw_box
from seston.detection.motion import LABEL
from seston.exports.boxes import Labelled, labelled_films
from seston.exports.request import Exported, Request
from seston.inference.preprocess import resize
from seston.sources.footage import footage_of
from seston.sources.footage.base import Footage, Frame
from seston.sources.pictures import Pixels

_LONGEST_SIDE = 1920
_TICK = Fraction(1, 10_000)
_UNTIMED_FPS = 10


def write_annotated(request: Request) -> Exported:
    objects, notes = 0, []
    with OutputFolder(request.target, "annotated video", request.overwrite).staging() as staged:
        for labelled in labelled_films(request.run):
            name, kind = safe_name(labelled.sample), labelled.film.about["kind"]
            if kind == "live":
                notes.append(f"{labelled.sample} was live, so only its crops were kept.")
                continue
            frames = _drawn(labelled, footage_of(labelled.film, request.root))
            if kind == "stills":
                (staged / name).mkdir()
                for frame, canvas in frames:
                    Image.fromarray(canvas).save(staged / name / safe_name(f"{frame.file}.jpg"))
            else:
                _encode(staged / f"{name}.mp4", frames, keeps_times=kind == "video")
            objects += labelled.film.about["objects"]
    return Exported(request.target, objects, notes=notes)


def _drawn(labelled: Labelled, footage: Footage) -> Iterator[tuple[Frame, Pixels]]:
    numbers = labelled.film.table("frames")["frame"].to_pylist()
    frames = labelled.boxes["frame"].to_numpy()
    rows = labelled.boxes[["object", "label", "left", "top", "right", "bottom"]].to_numpy()
    with progress(f"Drawing {labelled.sample}", len(numbers)) as advance:
        for number, frame in zip(numbers, footage.frames(), strict=False):
            height, width = frame.pixels().shape[:2]
            scale = min(1, _LONGEST_SIDE / max(height, width))
            canvas = resize(frame.pixels(), math.ceil(width * scale), math.ceil(height * scale))
            for track, label, *box in rows[slice(*frames.searchsorted([number, number + 1]))]:
                colour = [round(255 * c) for c in colorsys.hsv_to_rgb(track * 0.618 % 1, 0.7, 1)]
                caption = f"{track} {label}".removesuffix(f" {LABEL}")
                draw_box(canvas, scale * np.array(box), colour, caption)
            advance(1)
            yield frame, canvas


def _encode(path: Path, frames: Iterator[tuple[Frame, Pixels]], keeps_times: bool) -> None:
    with path.open("wb") as file, av.open(file, "w", "mp4") as container:
        track = container.add_stream("mpeg4", time_base=_TICK, options={"qmin": "3", "qmax": "3"})
        tick = -1
        for frame, canvas in frames:
            if tick < 0:
                track.cctx.height, track.cctx.width = (side + side % 2 for side in canvas.shape[:2])
            picture = av.VideoFrame.from_ndarray(canvas, "rgb24")
            time = frame.time if keeps_times else frame.number / _UNTIMED_FPS
            picture.pts = tick = max(tick + 1, round(time / _TICK))
            picture.time_base = _TICK
            container.mux(track.encode(picture))
        container.mux(track.encode())
