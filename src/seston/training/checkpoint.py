"""Unfinished training, kept in one file beside the model's folder."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from seston.common.errors import SestonError
from seston.common.files import check_version, replacing
from seston.common.outputs import not_ours

FORMAT_VERSION = 1

_NEXT_STAGE = ".stage2"
_LEAST_SECONDS_BETWEEN_SAVES = 10
_MOST_SHARE_OF_TIME_SAVING = 0.02


class Checkpoint:
    """It is resumed only by the same `request` on the same pictures."""

    def __init__(self, model: Path, request: object, overwrite: bool) -> None:
        self.path = model.resolve().with_name(f"{model.resolve().name}.unfinished")
        self.facts: dict[str, Any] = {}
        """What was saved beside the tensors. It is empty for a fresh start."""
        self._overwrite = overwrite
        self._fingerprints: dict[str, str] = {}
        self._due = time.monotonic() + _LEAST_SECONDS_BETWEEN_SAVES
        self._stored = self._read() if self.path.exists() else {}
        self.require_same("settings", json.dumps(request, sort_keys=True, default=str).encode())

    def require_same(self, what: str, content: bytes) -> None:
        self._fingerprints[what] = xxhash.xxh3_64_hexdigest(content)
        if self._stored and self._stored["fingerprints"][what] != self._fingerprints[what]:
            if not self._overwrite:
                raise SestonError(
                    f"{self.path} holds unfinished training with other {what}. Repeat that "
                    "command to finish it, or add --overwrite to start again."
                )
            self._stored = {}
        self.facts = self._stored.get("facts", {})

    def next_stage(self, content: bytes) -> Checkpoint:
        """For training that goes on from this one. Any that began otherwise is forgotten."""
        later = Checkpoint(self.path.with_suffix(_NEXT_STAGE), self._fingerprints, overwrite=True)
        later.require_same("images", content)
        return later

    @property
    def is_due(self) -> bool:
        return time.monotonic() > self._due

    def save(self, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> None:
        started = time.monotonic()
        record = {
            "format_version": FORMAT_VERSION,
            "fingerprints": self._fingerprints,
            "facts": facts,
        }
        with replacing(self.path) as scratch:
            write_tensors(tensors, scratch, {"seston": json.dumps(record)})
        pause = (time.monotonic() - started) / _MOST_SHARE_OF_TIME_SAVING
        self._due = time.monotonic() + max(pause, _LEAST_SECONDS_BETWEEN_SAVES)

    def tensors(self) -> dict[str, Tensor]:
        # Copies, since Windows cannot replace a file that is still mapped.
        return {name: tensor.clone() for name, tensor in load_file(self.path).items()}

    def remove(self) -> None:
        self.path.with_suffix(f"{_NEXT_STAGE}.unfinished").unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)

    def _read(self) -> dict[str, Any]:
        try:
            with safe_open(self.path, "pt") as file:
                record = json.loads(file.metadata()["seston"])
        except (SafetensorError, OSError, KeyError, TypeError) as error:
            raise not_ours([self.path]) from error
        check_version(self.path, record["format_version"], FORMAT_VERSION)
        return record


def write_tensors(
    tensors: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None
) -> None:
    path.touch()
    usual_mode = path.stat().st_mode  # The library's own would shut out the user's colleagues.
    save_file({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, path, metadata)
    path.chmod(usual_mode)
