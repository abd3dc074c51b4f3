"""The models that come with the package."""

from pathlib import Path

from seston.common.files import PathLike

_FOLDER = Path(__file__).parents[1] / "models"

DEMO_MODEL = _FOLDER / "demo"
GENERAL_MODEL = _FOLDER / "general"
NAMED_MODELS = {"north-sea-flowcam": _FOLDER / "north-sea-flowcam"}


def model_folder(model: PathLike) -> Path:
    """The folder that a user means. One of their own comes before a shipped model's name."""
    path = Path(model)
    return path if path.exists() else NAMED_MODELS.get(str(model).lower(), path)
