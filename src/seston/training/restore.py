"""A saved model as a PyTorch network again."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from seston.common.errors import SestonError
from seston.inference.card import WEIGHTS, ModelCard
from seston.networks.base import Network
from seston.training.recipe import Recipe, load_recipe


def stored_recipe(card: ModelCard) -> Recipe:
    return load_recipe(card.method, overrides=card.recipe)


def restore_network(folder: Path, card: ModelCard) -> Network:
    """Nothing is downloaded. The card may have more classes than the weights, if they allow it."""
    recipe = load_recipe(card.method, overrides=card.recipe | {"weights": "random"})
    network = recipe.build(card.classes, card.training.get("descriptions", {}))
    try:
        network.load_state_dict(load_file(folder / WEIGHTS))
    except (FileNotFoundError, SafetensorError, RuntimeError) as error:
        raise SestonError(
            f"{folder / WEIGHTS} is missing or damaged. Copy the model again."
        ) from error
    return network.eval()
