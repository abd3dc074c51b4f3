"""The length of a transect, from its GPS track."""

import math
from pathlib import Path
from xml.etree import ElementTree

from seston.common.cells import BadCell
from seston.common.files import read_text
from seston.common.numbers import as_degrees
from seston.common.sheets import read_sheet

_EARTH_RADIUS_M = 6_371_009
_LEAST_STEP_M = 5
"""Shorter steps are mostly the receiver's own wandering, which would add to the length."""

_HEADINGS = {"latitude": ["latitude", "lat"], "longitude": ["longitude", "lon", "long", "lng"]}

type Point = tuple[float, ...]


def track_length(path: Path) -> float:
    """In metres, from a GPX file or a table of latitudes and longitudes."""
    if not path.is_file():
        raise BadCell("is not a file; its path starts from the sheet's own folder")
    points = [tuple(math.radians(as_degrees(text)) for text in pair) for pair in _positions(path)]
    if len(points) < 2 or not all(
        abs(lat) <= math.pi / 2 and abs(lon) <= math.pi for lat, lon in points
    ):
        raise BadCell("does not hold two or more sound positions, and nothing else")
    length, last = 0.0, points[0]
    for point in points:
        if (step := _metres(last, point)) >= _LEAST_STEP_M:
            length, last = length + step, point
    return length + _metres(last, points[-1])


def _positions(path: Path) -> list[list[str]]:
    if path.suffix.lower() != ".gpx":
        return read_sheet(path, _HEADINGS)[list(_HEADINGS)].to_numpy().tolist()
    try:
        points = ElementTree.fromstring(read_text(path)).findall(".//{*}trkpt")
    except ElementTree.ParseError as error:
        raise BadCell(f"is cut off or damaged ({error})") from error
    return [[point.get("lat", ""), point.get("lon", "")] for point in points]


def _metres(first: Point, second: Point) -> float:
    north, east = (math.sin((b - a) / 2) ** 2 for a, b in zip(first, second, strict=True))
    return (
        2
        * _EARTH_RADIUS_M
        * math.asin(math.sqrt(north + math.cos(first[0]) * math.cos(second[0]) * east))
    )
