"""What every writer is given, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from seston.runs.run import Run


@dataclass(frozen=True)
class Request:
    run: Run
    target: Path
    overwrite: bool
    root: Path | None = None
    model: Path | None = None
    metadata: Path | None = None


@dataclass(frozen=True)
class Exported:
    path: Path
    objects: int
    problems: list[str] = field(default_factory=list)
    """Objects that could not be exported, each with the reason."""
    notes: list[str] = field(default_factory=list)


type Writer = Callable[[Request], Exported]
