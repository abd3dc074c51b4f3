"""Start from a model that was trained before, perhaps on other classes."""

from pathlib import Path
from typing import Any

import torch

from seston.common.errors import SestonError
from seston.inference.card import ModelCard
from seston.networks import network_class
from seston.networks.base import Network
from seston.training.restore import restore_network


def starting_keys(
    folder: Path, method: str | None, given: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The method and recipe keys for a network that can take this model's weights."""
    card = ModelCard.read(folder)
    options = network_class(card.method).options_type.model_fields
    shape = {key: card.recipe[key] for key in options} | {"weights": "random"}
    clashes = [key for key in shape if given.get(key, shape[key]) != shape[key]]
    if clashes or (method or card.method).lower() != card.method:
        what = clashes[0] if clashes else "the method"
        raise SestonError(
            f"The network comes from {folder}, so {what} cannot change. Leave it out."
        )
    habits = {key: card.recipe[key] for key in ("input_size", "fit", "orientations")}
    return card.method, habits | given | shape


@torch.no_grad()
def take_weights(network: Network, classes: list[str], folder: Path) -> None:
    """All of them, but where each class has a row, only those of the classes that both have."""
    card = ModelCard.read(folder)
    earlier, own = restore_network(folder, card).state_dict(), network.state_dict()
    rows = card.columns(classes)
    for name in own.keys() & earlier.keys():
        if name.startswith(network.per_class):
            own[name][rows >= 0] = earlier[name][rows[rows >= 0]]
        elif own[name].shape == earlier[name].shape:
            own[name].copy_(earlier[name])
        else:
            raise SestonError(f"The weights of {folder} do not fit these settings, at {name}.")
