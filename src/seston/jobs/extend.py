"""Give a trained CLIP model new classes, from descriptions alone."""

import shutil
from pathlib import Path

from seston.common.errors import SestonError, require_extra
from seston.common.files import PathLike
from seston.common.outputs import OutputFolder
from seston.datasets.descriptions import Descriptions, read_descriptions
from seston.inference.card import SEEN, ModelCard
from seston.inference.shipped import model_folder


def extend(
    model: PathLike, descriptions: Descriptions, output: PathLike, *, overwrite: bool = False
) -> list[str]:
    """Write a copy of `model` that also has each new label in `descriptions`, and list those."""
    require_extra("train")
    folder = OutputFolder(Path(output), "model", overwrite)
    folder.check()
    card = ModelCard.read(model_folder(model))
    known = {name.casefold() for name in card.classes}
    new = {
        k: text for k, text in read_descriptions(descriptions).items() if k.casefold() not in known
    }
    if not new:
        raise SestonError(f"{model} already has every class that is described. Add a new one.")

    from seston.networks import network_class
    from seston.training.from_words import with_more_classes

    if not network_class(card.method).reads_descriptions:
        raise SestonError(f"{model} is a {card.method} model. Only clip classifies by description.")
    with folder.staging() as staged:
        with_more_classes(Path(model), new, staged).write(staged)
        shutil.copyfile(Path(model, SEEN), staged / SEEN)
    return list(new)
