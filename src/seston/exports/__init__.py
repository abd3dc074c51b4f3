"""One writer per output format, imported when it is used."""

from importlib import import_module

from seston.exports.request import Writer

FORMATS = {
    "csv": "table:write_objects",
    "folders": "folders:write_folders",
    "ecotaxa": "ecotaxa:write_ecotaxa",
    "ifcb-h5": "dashboard:write_class_files",
    "dwca": "darwin_core:write_archive",
    "coco": "coco:write_coco",
    "mot": "mot:write_mot",
    "video": "annotated:write_annotated",
}


def writer(name: str) -> Writer:
    module, _, function = FORMATS[name].partition(":")
    return getattr(import_module(f"{__name__}.{module}"), function)
