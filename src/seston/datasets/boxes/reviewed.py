"""The frames of a run whose boxes people have checked."""

from pathlib import Path

from seston.datasets.boxes.boxed import Annotated, BoxedSet, assemble
from seston.runs.decisions import NOT_OBJECTS
from seston.runs.frame_decisions import reviewed_frames
from seston.runs.run import Run
from seston.runs.taxa import Taxa


def read_reviewed(folder: Path) -> BoxedSet | None:
    run, rename, images = Run(folder), Taxa.stored(folder).rename, []
    for frame in reviewed_frames(folder):
        # Frames of one film are near copies of each other, so they stay in one split.
        is_film = frame.sample in run.samples and run.samples[frame.sample].has_film
        images.append(image := Annotated(folder / frame.file, sample=frame.sample * is_film))
        for label, *corners in (box for box in frame.boxes if box[0] not in NOT_OBJECTS):
            image.add(f"{frame.sample}, {frame.name}", rename(label), corners, in_pixels=False)
    return assemble(folder, images, []) if any(image.boxes for image in images) else None
