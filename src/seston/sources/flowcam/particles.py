"""A run's particles, from its list file or from that list's CSV export."""

import csv
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from seston.common.errors import SestonError
from seston.common.files import read_text
from seston.common.numbers import as_float
from seston.common.sheets import column_key

MAX_BYTES = 2**30

_FIELDS = {
    "id": "particle_id",
    "collage_file": "image_file",
    "image_x": "image_x",
    "image_y": "image_y",
    "image_w": "image_width",
    "image_h": "image_height",
    "cal_const": "calibration_factor",
}
"""Each of the list's fields, with its heading in the CSV. The last is optional."""

_COLLAGE = re.compile(r"([^,;\t\"\r\n\\/]+)_\d{6}\.tif", re.IGNORECASE)


class Particle(NamedTuple):
    id: str
    collage: str
    x: int
    y: int
    width: int
    height: int


class Particles(NamedTuple):
    rows: list[Particle]
    microns_per_pixel: float


def run_of_table(path: Path) -> str | None:
    """The run's name, if this is a FlowCam table. An export may have been given any name."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(8192).decode(errors="surrogateescape").replace("\0", "")
        if path.suffix.lower() == ".lst":
            return path.stem if "num-fields" in start else None
        if all(heading in column_key(start) for heading in ("particle_id", "image_file")):
            collage = _COLLAGE.search(start)
            return collage[1].strip() if collage else path.stem
    return None


def read_particles(path: Path) -> Particles:
    if path.stat().st_size > MAX_BYTES:
        raise SestonError(f"{path.name} is over the limit of {MAX_BYTES // 2**20:,} MB.")
    lines = read_text(path).splitlines()
    try:
        if path.suffix.lower() == ".lst":
            above = 2 + int(lines[1].split("|")[1])
            header = [line.split("|")[0] for line in lines[2:above]]
            cells: Iterable[list[str]] = (line.split("|") for line in lines[above:])
            return _particles(path, header, list(_FIELDS), cells, above)
        cells = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))
        header = [column_key(heading) for heading in next(cells)]
        return _particles(path, header, list(_FIELDS.values()), cells, 1)
    except (IndexError, ValueError, csv.Error) as error:
        raise SestonError(f"{path.name} is cut off or damaged ({error}).") from error


def _particles(
    path: Path, header: list[str], wanted: list[str], lines: Iterable[list[str]], above: int
) -> Particles:
    *required, scale = wanted
    if lacking := [name for name in required if name not in header]:
        raise SestonError(f"{path.name} has no {lacking[0]} column.")
    identity, collage, *box = map(header.index, required)
    particles: dict[str, Particle] = {}
    microns = float("nan")
    for number, cells in enumerate(lines, start=above + 1):
        if not any(cells):
            continue
        if len(cells) < len(header) or not all(cells[at].strip().isdecimal() for at in box):
            raise SestonError(f"{path.name} is cut off or damaged at line {number:,}.")
        name, file = cells[identity].strip(), cells[collage].strip()
        if name in particles:
            raise SestonError(f"{path.name} lists particle {name} again at line {number:,}.")
        if "/" in file or "\\" in file or ":" in file:
            file = PureWindowsPath(file).name
        particles[name] = Particle(name, file, *(int(cells[at]) for at in box))
        microns = (
            as_float(cells[header.index(scale)])
            if len(particles) == 1 and scale in header
            else microns
        )
    return Particles(list(particles.values()), microns)
