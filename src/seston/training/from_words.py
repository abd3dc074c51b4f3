"""Models whose classes come from descriptions alone."""

from collections.abc import Mapping
from pathlib import Path

from seston.common.progress import say
from seston.inference.card import Calibration, ModelCard
from seston.inference.preprocess import Preprocessing
from seston.training.deploy import deploy
from seston.training.recipe import Recipe
from seston.training.restore import restore_network, stored_recipe


def zero_shot(recipe: Recipe, descriptions: Mapping[str, str], folder: Path) -> ModelCard:
    """A class for each label in `descriptions`, with the pretrained encoders as they come."""
    classes = sorted(descriptions, key=str.casefold)
    described = {label: text for label, text in descriptions.items() if text}
    network = recipe.build(classes, described)
    for note in network.notes:
        say(note)
    preprocessing = Preprocessing(input_size=recipe.settings.input_size, fit=recipe.settings.fit)
    story = {"steps": 0, "descriptions": described}
    return deploy(network, recipe, preprocessing, dict.fromkeys(classes, 0), story, folder).card


def with_more_classes(model: Path, descriptions: Mapping[str, str], folder: Path) -> ModelCard:
    """The same weights, with a prompt for each label in `descriptions` as well."""
    old = ModelCard.read(model)
    counts = dict(zip(old.classes, old.training_counts, strict=True)) | dict.fromkeys(
        descriptions, 0
    )
    described = old.training["descriptions"] | {k: text for k, text in descriptions.items() if text}
    story = old.training | {"descriptions": described}
    network = restore_network(
        model, old.model_copy(update={"classes": list(counts), "training": story})
    )
    card = deploy(network, stored_recipe(old), old.preprocessing, counts, story, folder).card
    offsets = old.calibration.offsets
    neutral = [sum(offsets) / len(offsets)] * len(descriptions)
    calibration = Calibration(temperature=old.calibration.temperature, offsets=offsets + neutral)
    return card.model_copy(update={"calibration": calibration})
