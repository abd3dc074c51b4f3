"""The optimiser and its schedule."""

import math
from collections import defaultdict

import torch

from seston.networks.base import Network
from seston.training.muon import Muon, mixing_weights
from seston.training.recipe import Settings


def make_optimiser(network: Network, settings: Settings) -> torch.optim.Optimizer:
    """New modules learn at the full rate, and each pretrained layer slower than the next."""
    scales = {
        parameter: settings.pretrained_rate * settings.layer_decay**depth
        for stack in network.pretrained_stacks()
        for depth, layer in enumerate(reversed(stack))
        for parameter in layer
    }
    mixing = mixing_weights(network) if settings.optimiser == "muon" else set()
    alike = defaultdict(list)
    for parameter in network.parameters():
        if parameter.requires_grad:
            decay = settings.weight_decay if parameter.ndim > 1 else 0.0
            alike[scales.get(parameter, 1.0), decay, parameter in mixing].append(parameter)
    groups = [
        {"params": parameters, "scale": scale, "weight_decay": decay, "orthogonal": orthogonal}
        for (scale, decay, orthogonal), parameters in alike.items()
    ]
    if settings.optimiser == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate, momentum=0.9)
    betas = 0.9, settings.beta2
    if settings.optimiser == "muon":
        return Muon(groups, settings.learning_rate, betas)
    kind = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
    return kind(groups, settings.learning_rate, betas, fused=True)


def set_learning_rate(optimiser: torch.optim.Optimizer, settings: Settings, done: float) -> None:
    """`done` is the share of the budget that is spent."""
    if done < settings.warmup:
        factor = max(0.02, done / settings.warmup)
    else:
        fallen = (done - settings.warmup) / (1 - settings.warmup)
        shapes = {"linear": 1 - fallen, "cosine": (1 + math.cos(math.pi * fallen)) / 2}
        factor = shapes.get(settings.schedule, 1.0)
    for group in optimiser.param_groups:
        group["lr"] = settings.learning_rate * factor * group["scale"]
