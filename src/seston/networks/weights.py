"""Find pretrained weights. Failing that is an error, never a silent random start."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError

from seston.common.errors import SestonError


def weights_file(weights: str, repository: str, file: str = "model.safetensors") -> Path | None:
    """The file for a recipe's `weights` setting, or None where random weights were asked for."""
    if weights == "random":
        return None
    if weights != "pretrained":
        return _in_folder(Path(weights), repository, file)
    if isinstance(cached := try_to_load_from_cache(repository, file), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, file))
    except (OSError, EntryNotFoundError) as error:
        raise SestonError(
            f"The pretrained weights {repository} could not be downloaded. On a machine that "
            f"reaches huggingface.co, save its {file} as FOLDER/{Path(repository).name}/{file}, "
            "and give --weights FOLDER."
        ) from error


def _in_folder(folder: Path, repository: str, file: str) -> Path:
    name = Path(repository).name
    places = [folder / name / file, folder / f"{name}.safetensors", folder / file]
    for place in places:
        if place.is_file():
            return place
    raise SestonError(f"{folder} has no weights for {repository}. Save them as {places[0]}.")
