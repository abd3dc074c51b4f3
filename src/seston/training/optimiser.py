"""The optimiser, what it leaves frozen, and its schedule."""

import math

import torch

from seston.networks.base import Network
from seston.training.recipe import Settings


def freeze_early_layers(network: Network, share: float) -> None:
    for stack in network.pretrained_stacks():
        for layer in stack[: round(share * len(stack))]:
            for parameter in layer:
                parameter.requires_grad_(False)


def make_optimiser(network: Network, settings: Settings) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
    ]
    if settings.optimiser == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate, momentum=0.9)
    kind = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
    return kind(groups, settings.learning_rate, betas=(0.9, 0.99), fused=True)


def set_learning_rate(optimiser: torch.optim.Optimizer, settings: Settings, done: float) -> None:
    """`done` is the share of the budget that is spent."""
    if done < settings.warmup:
        factor = max(0.02, done / settings.warmup)
    else:
        fallen = (done - settings.warmup) / (1 - settings.warmup)
        shapes = {"linear": 1 - fallen, "cosine": (1 + math.cos(math.pi * fallen)) / 2}
        factor = shapes.get(settings.schedule, 1.0)
    for group in optimiser.param_groups:
        group["lr"] = settings.learning_rate * factor
