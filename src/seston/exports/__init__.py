"""One writer per output format."""

from seston.exports.folders import write_folders
from seston.exports.request import Writer
from seston.exports.table import write_objects

FORMATS: dict[str, Writer] = {"csv": write_objects, "folders": write_folders}
