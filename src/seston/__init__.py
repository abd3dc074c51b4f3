"""Turn images of aquatic life into counts that an ecologist can defend."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Both libraries report usage unless told otherwise before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from seston.common.errors import SestonError
    from seston.jobs.audit import audit
    from seston.jobs.classify import classify
    from seston.jobs.compare import compare
    from seston.jobs.count import count
    from seston.jobs.dataset import dataset
    from seston.jobs.demo import demo
    from seston.jobs.detect import detect
    from seston.jobs.evaluate import evaluate
    from seston.jobs.explain import explain
    from seston.jobs.export import export
    from seston.jobs.extend import extend
    from seston.jobs.import_labels import import_labels
    from seston.jobs.inspect import inspect
    from seston.jobs.load import load
    from seston.jobs.train import train
    from seston.page import review

__all__ = [
    "SestonError",
    "audit",
    "classify",
    "compare",
    "count",
    "dataset",
    "demo",
    "detect",
    "evaluate",
    "explain",
    "export",
    "extend",
    "import_labels",
    "inspect",
    "load",
    "review",
    "train",
]

_NOT_JOBS = {"SestonError": "seston.common.errors", "review": "seston.page"}


def __getattr__(name: str) -> Any:
    """Import each public name on first use, so that `import seston` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'seston' has no attribute {name!r}")
    return getattr(import_module(_NOT_JOBS.get(name, f"seston.jobs.{name}")), name)


def __dir__() -> list[str]:
    return __all__
