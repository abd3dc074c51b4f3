"""Predictions that were made elsewhere, matched to a study's test images."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

import pandas as pd

from seston.common.errors import SestonError, some
from seston.common.sheets import read_sheet
from seston.datasets.labelled import PATH_HEADINGS

_HEADINGS = {
    "path": PATH_HEADINGS,
    "best_guess": ["best_guess", "prediction", "predicted", "predicted_label", "guess", "label"],
}


class OutsidePredictions:
    """A table of `path` and `prediction`, with a `seed` column if it holds several runs."""

    def __init__(self, path: Path, labelled: pd.DataFrame) -> None:
        if not path.is_file():
            raise SestonError(f"The predictions {path} do not exist.")
        self._name = path
        sheet = read_sheet(path, _HEADINGS)
        spelling = {label.casefold(): label for label in labelled["label"]}
        by_file = defaultdict(list)
        for known in labelled["path"]:
            by_file[PurePosixPath(known).name].append(known)
        self._runs: dict[str, dict[str, str]] = defaultdict(dict)
        for row, cells in sheet.iterrows():
            image = self._match(cells["path"].replace("\\", "/"), by_file, row)
            guess = spelling.get(cells["best_guess"].casefold(), cells["best_guess"])
            if (
                image
                and guess
                and self._runs[cells.get("seed", "")].setdefault(image, guess) != guess
            ):
                raise SestonError(
                    f"{path}, row {row}, is a second, different prediction for {image}."
                )
        if not self._runs:
            raise SestonError(f"No path in {path} is one of the data's images.")

    @property
    def images(self) -> set[str]:
        return set().union(*self._runs.values())

    def on(self, test: pd.DataFrame) -> list[pd.DataFrame]:
        """A copy of `test` for each run, with that run's guesses."""
        for guesses in self._runs.values():
            if missing := [image for image in test["path"] if image not in guesses]:
                raise SestonError(
                    f"{self._name} has no prediction for the test images {some(missing, 3)}. "
                    "Any trained variant's split.csv lists them."
                )
        return [
            test.assign(best_guess=test["path"].map(guesses)) for guesses in self._runs.values()
        ]

    def _match(self, given: str, by_file: dict[str, list[str]], row: int) -> str | None:
        """Either path may have folders in front that the other lacks."""
        found = [
            known
            for known in by_file.get(PurePosixPath(given).name, [])
            if f"/{given}".endswith(f"/{known}") or f"/{known}".endswith(f"/{given}")
        ]
        if len(set(found)) > 1 and given not in found:
            raise SestonError(
                f"{self._name}, row {row}: {given} could be {some(found)}. Add its folder."
            )
        return given if given in found else next(iter(found), None)
