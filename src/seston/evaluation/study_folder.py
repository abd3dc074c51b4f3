"""A study's folder: a model for each variant and run, and a record of which are finished."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import xxhash

from seston.common.errors import SestonError
from seston.common.files import read_versioned, write_json
from seston.common.names import safe_name
from seston.common.outputs import MANIFEST, already_exists, check_kind, not_ours
from seston.datasets.boxes.boxed import BoxedSet
from seston.datasets.labelled_set import LabelledSet
from seston.inference.card import CARD, METRICS, ModelCard, checksum

FORMAT_VERSION = 1

RECORD = "study.json"
_MODELS = "runs"


class StudyFolder:
    def __init__(
        self, path: Path, labelled: LabelledSet | BoxedSet, derived: Iterable[str], overwrite: bool
    ) -> None:
        self.path = path
        self._overwrite = overwrite
        self._data = labelled.stamp()
        self._runs: dict[str, dict[str, Any]] = {}
        if (path / RECORD).exists():
            self._runs = read_versioned(path / RECORD, FORMAT_VERSION)["runs"]
            return
        check_kind(path, "study")
        if path.is_file() or (path.exists() and any(path.iterdir()) and not overwrite):
            raise already_exists(path)
        if taken := [path / n for n in (*derived, _MODELS, MANIFEST) if (path / n).exists()]:
            raise not_ours(taken)
        self._save()

    def model(self, variant: str, run: str) -> Path:
        return self.path / _MODELS / safe_name(variant) / run

    def has(self, variant: str, run: str, request: Mapping[str, Any]) -> bool:
        """Whether this run is finished. One that was made otherwise needs --overwrite."""
        record = self._runs.get(f"{variant}/{run}")
        if record is None or not (self.model(variant, run) / CARD).exists():
            return False
        if record["request"] != self._fingerprint(request) and not self._overwrite:
            raise SestonError(
                f"{self.model(variant, run)} was trained with other settings or data. Choose "
                "another path, or add --overwrite to redo the runs that differ."
            )
        return record["request"] == self._fingerprint(request)

    def record(
        self,
        variant: str,
        run: str,
        request: Mapping[str, Any],
        speed: float,
        unreadable: list[str],
    ) -> None:
        self._runs[f"{variant}/{run}"] = {
            "request": self._fingerprint(request),
            "images_per_second": speed,
            "unreadable": unreadable,
        }
        self._save()

    def scores(self, variant: str, run: str) -> dict[str, float]:
        """A detector's. They are NaN if its test images had no boxes."""
        path = self.model(variant, run) / METRICS
        metrics = json.loads(path.read_bytes()) if path.exists() else {}
        return {name: metrics.get(name, float("nan")) for name in ("map50", "map", "f2")}

    def costs(self, variant: str, run: str) -> dict[str, float]:
        card = ModelCard.read(self.model(variant, run), task=None)
        return {
            "million_parameters": card.training["parameters"] / 1e6,
            "gflops": card.training["gflops"],
            "images_per_second": self._runs[f"{variant}/{run}"]["images_per_second"],
        }

    def unreadable(self, runs: Iterable[tuple[str, str]]) -> list[str]:
        return sorted({line for run in runs for line in self._runs["/".join(run)]["unreadable"]})

    def _fingerprint(self, request: Mapping[str, Any]) -> str:
        """A recipe or descriptions file counts by what it holds."""
        files = [Path(request[key]) for key in ("recipe", "descriptions") if key in request]
        contents = [checksum(file) for file in files if file.is_file()]
        described = json.dumps([request, contents, self._data], sort_keys=True)
        return xxhash.xxh3_64_hexdigest(described.encode())

    def _save(self) -> None:
        write_json(self.path / RECORD, {"format_version": FORMAT_VERSION, "runs": self._runs})
