"""Find and track the organisms in video, stills or a live source."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from seston.common.errors import DiskFull, SestonError
from seston.common.files import PathLike
from seston.common.progress import progress, say
from seston.common.tables import is_table_path
from seston.detection.detector import Detector
from seston.detection.film_writer import write_film
from seston.detection.finders import Finder
from seston.inference.model import Model
from seston.jobs.filling import Classified, Filling, described, matched_sheet
from seston.jobs.load import load_classifier, load_detector
from seston.runs.film_shelf import FilmShelf
from seston.runs.sheet import Sheet
from seston.runs.typed_table import Typed
from seston.runs.writer import writing_run
from seston.sources import Inputs
from seston.sources.films import FilmSample
from seston.sources.footage import find_footage
from seston.sources.footage.base import Footage
from seston.sources.footage.live import Feed, is_live


def detect(
    inputs: Inputs,
    output: PathLike,
    *,
    model: PathLike | Detector | None = None,
    classifier: PathLike | Model | None = None,
    setup: str | None = None,
    samples: Typed | None = None,
    sequence: bool = False,
    fps: float | None = None,
    seconds: float | None = None,
    threshold: float | None = None,
    measure: bool = False,
    device: str = "auto",
    overwrite: bool = False,
) -> Classified:
    """Write a run in which each tracked animal is one object.

    `model` is a detector; without one, objects are found by their motion. `classifier` labels
    them from their crops. `setup` is `flow`, `transect` or `fixed`. Folders of stills are tracked
    only as a `sequence`, at `fps` frames a second if that is given. A live input, such as
    `camera:0` or `rtsp://…`, is read for `seconds`, or until Ctrl-C.
    """
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    folder = Path(output)
    _check(given, folder, setup, {"--fps": fps, "--seconds": seconds, "--threshold": threshold})
    finder = Finder(load_detector(model, device) if model else None, threshold)
    labeller = load_classifier(classifier, device) if classifier else None
    sheet, is_feed = Sheet.read(samples), any(map(is_live, given))
    found: list[Footage] = []
    if not is_feed:
        found = _distinct(find_footage(list(map(Path, given)), sequence or bool(fps), fps))
        sheet = matched_sheet(sheet, folder, [footage.name for footage in found], overwrite)
    with (
        _live(str(given[0]), seconds) if is_feed else nullcontext(found) as footages,
        writing_run(folder, _description(finder, labeller), overwrite, measure) as writer,
    ):
        sheet.keep(folder)
        filling, shelf = Filling(folder, writer, labeller), FilmShelf(folder)
        earlier = {film.about["name"]: film.about for film in shelf.films()}
        _check_origins(found, {} if overwrite else earlier)
        # What a camera once saw cannot be read again, so it outlives the model.
        live = (about for about in earlier.values() if about["kind"] == "live")
        kept = (about for about in live if labeller or about["classes"] == finder.classes)
        filling.add([shelf.sample(about["name"]) for about in kept])
        for footage in footages:
            if setup:
                Sheet.of_setup([footage.name], setup).keep(folder)
            filling.add([_film(footage, finder, shelf, earlier.get(footage.name, {}))])
    return filling.result()


def _film(
    footage: Footage, finder: Finder, shelf: FilmShelf, earlier: dict[str, Any]
) -> FilmSample:
    identity = f"{footage.stamp()} {finder.identity}"
    try:
        if earlier.get("identity") != identity:
            with (
                shelf.writing(footage.name) as scratch,
                progress(f"Detecting in {footage.name}", footage.count_frames()) as advance,
            ):
                write_film(scratch, footage, finder, identity, advance)
    except DiskFull:
        raise
    except SestonError as error:
        return shelf.failed(footage.name, str(error))
    return shelf.sample(footage.name)


def _description(finder: Finder, labeller: Model | None) -> dict[str, Any]:
    own = {
        "name": finder.name,
        "path": "",
        "identity": "",
        "method": "detector",
        "classes": finder.classes,
        "extra_columns": [],
    }
    description = described(labeller) if labeller else own
    return description | {"identity": f"{description['identity']} {finder.identity}"}


def _check(
    given: list[PathLike], folder: Path, setup: str | None, numbers: dict[str, float | None]
) -> None:
    if is_table_path(folder):
        raise SestonError(
            f"detect keeps crops in a run, and {folder} names a table. Give a folder."
        )
    if setup:
        Sheet.of_setup([], setup)
    for option, value in numbers.items():
        most, limit = (1, " and below 1") if option == "--threshold" else (float("inf"), "")
        if value is not None and not 0 < value < most:
            raise SestonError(f"{option} cannot be {value:g}. Give a number above 0{limit}.")
    if any(map(is_live, given)) and given[1:]:
        raise SestonError("A camera or a stream must be the only input.")
    if numbers["--seconds"] and not any(map(is_live, given)):
        raise SestonError(
            "--seconds is for a camera or a stream. To count a part of a film, give "
            "start_s and end_s with --samples."
        )


def _distinct(found: list[Footage]) -> list[Footage]:
    by_origin: dict[str, Footage] = {}
    for footage in found:
        if (first := by_origin.setdefault(footage.origin, footage)) is not footage:
            say(f"{footage.origin} is the sample '{first.name}' again, and counts once.")
    distinct = list(by_origin.values())
    _check_origins(distinct, {})
    return distinct


def _check_origins(found: list[Footage], earlier: dict[str, dict[str, Any]]) -> None:
    """Footage that the run has keeps its name there, and no other footage may take that name."""
    names = {about["origin"]: name for name, about in earlier.items()}
    origins = {
        name: about["origin"] for name, about in earlier.items() if Path(about["origin"]).exists()
    }
    for footage in found:
        footage.name = names.get(footage.origin, footage.name)
        has_moved = (
            earlier.get(footage.name, {})
            .get("identity", footage.stamp())
            .startswith(footage.stamp())
        )
        other = origins.setdefault(
            footage.name, footage.origin if has_moved else earlier[footage.name]["origin"]
        )
        if other != footage.origin:
            raise SestonError(
                f"{footage.origin} and {other} would both be the sample '{footage.name}'. Rename "
                "one, or give a folder that holds both."
            )


@contextmanager
def _live(address: str, seconds: float | None) -> Iterator[Iterable[Footage]]:
    """Ctrl-C ends a live source cleanly, with everything saved."""
    feed, is_main = Feed(address, seconds), threading.current_thread() is threading.main_thread()
    say(f"Reading {feed.name}. Press Ctrl-C to finish.")
    previous = signal.signal(signal.SIGINT, lambda *_: feed.stop()) if is_main else None
    try:
        yield feed.samples()
    finally:
        feed.stop()
        if is_main:
            signal.signal(signal.SIGINT, previous)
