"""Errors that a user can put right."""

import json
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

_EXTRA_MODULES = {
    "train": (
        "torch",
        "timm",
        "open_clip",
        "accelerate",
        "captum",
        "onnx",
        "safetensors",
        "faster_coco_eval",
    ),
    "cluster": ("distributed",),
}


class SestonError(Exception):
    """A mistake in the input or the command. The message names the cause and the fix."""


class DiskFull(SestonError):
    """It stops a job, where a damaged input would only fail its own sample."""


def explained(error: SestonError | OSError) -> str:
    if isinstance(error, SestonError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}."


def unknown_choice(kind: str, given: str, choices: Iterable[str]) -> SestonError:
    choices = list(choices)
    if close := get_close_matches(given.lower(), choices, n=1):
        return SestonError(f"There is no {kind} '{given}'. Did you mean '{close[0]}'?")
    return SestonError(f"There is no {kind} '{given}'. Choose from: {', '.join(choices)}.")


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _EXTRA_MODULES[extra])


def require_extra(extra: str) -> None:
    if not has_extra(extra):
        raise SestonError(
            f"This needs the '{extra}' extra. Install it with:\n"
            f'  pip install "{_installed_from(extra)}"'
        )


def _installed_from(extra: str) -> str:
    """A requirement for the copy that is installed: the bare name could fetch another's package."""
    from importlib.metadata import distribution

    record = json.loads(distribution("seston").read_text("direct_url.json") or "{}")
    if "url" not in record:
        return f"seston[{extra}]"
    scheme = f"{record['vcs_info']['vcs']}+" if "vcs_info" in record else ""
    return f"seston[{extra}] @ {scheme}{record['url']}"


def some(names: Iterable[object], limit: int = 5) -> str:
    """Name the first few, and count the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest
