"""Manual labels, from the `.mat` files of the MATLAB tools, iRfcb and ClassiPyR."""

from pathlib import Path

import numpy as np

from seston.common.errors import SestonError
from seston.sources.ifcb.matlab import DAMAGE, read_variables

_UNLABELLED = "unclassified"
"""These tools give this class to every image that nobody has looked at."""


def read_annotations(files: list[Path]) -> dict[int, str]:
    """Labels by image number."""
    labels: dict[int, str] = {}
    for file in files:
        for number, label in _read(file):
            if labels.setdefault(number, label) != label:
                raise SestonError(
                    f"{files[0]} and {file} disagree about image {number}. Keep only one of them."
                )
    return labels


def _read(file: Path) -> list[tuple[int, str]]:
    try:
        content = read_variables(file.read_bytes(), ["classlist", "class2use_manual"])
        names = ["".join(np.ravel(name)).strip() for name in content["class2use_manual"].ravel()]
        rows = [(int(row[0]), int(row[1])) for row in content["classlist"] if row[1] >= 1]
        labelled = [(number, names[index - 1]) for number, index in rows]
    except (*DAMAGE, TypeError, OverflowError, OSError) as error:
        raise SestonError(
            f"{file} is damaged, or lacks classlist and class2use_manual ({error})."
        ) from error
    return [(number, name) for number, name in labelled if name.lower() not in ("", _UNLABELLED)]
