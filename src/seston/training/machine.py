"""Measure this machine, and fit a recipe to it."""

import ctypes
import platform
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch

from seston.common.parallel import usable_cores
from seston.datasets.splits import TEST_SHARE, VAL_SHARE
from seston.networks.base import Network
from seston.training.budget import Budget
from seston.training.recipe import Recipe

_TIMED_BATCHES = (8, 48)
_LONG_ENOUGH_SECONDS = 0.05

# A larger input is worth its cost only while training can still go this far.
_WANTED_EPOCHS = 1.5
_WANTED_IMAGES = 3000

_LONG_FROM_IMAGES = 300_000

SHARE_FOR_CACHING = 0.5
_SHARE_FOR_LEARNING = 0.85


def prepare_processor() -> None:
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    if platform.libc_ver()[0] == "glibc":
        # glibc hands each step's activations back to the system, and fetching them again is slow.
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(mmap_threshold, 2**30)


def choose_settings(
    recipe: Recipe,
    classes: list[str],
    descriptions: Mapping[str, str],
    images: int,
    budget: Budget,
    device: torch.device,
) -> dict[str, Any]:
    """The keys that suit how far the budget goes on this machine."""
    settings, seconds = recipe.settings, budget.seconds_for_training(reserved=0)
    if "if_long" in recipe.cases:
        if budget.steps is not None:
            shown = budget.steps * settings.batch_size
        else:
            network = recipe.build(classes, descriptions)
            shown = int(seconds / _seconds_to_learn(network, settings.input_size, device))
        return dict(recipe.cases["if_long"]) if shown >= _LONG_FROM_IMAGES else {}
    if not settings.input_sizes or budget.seconds is None:
        return {}
    smallest = min(settings.input_sizes)
    network = recipe.changed(input_size=smallest).build(classes, descriptions)
    forward = seconds_to_encode(network, smallest)
    if settings.cache:
        # There is no point in encoding more images than the rest of the network can learn from.
        deciding = max(seconds_to_score(network, smallest) - forward, 1e-9)
        needed = min(images, seconds / deciding) * forward / SHARE_FOR_CACHING
    else:
        held_out = images * (VAL_SHARE + TEST_SHARE)
        training = images - held_out
        wanted = min(settings.epochs * training, max(_WANTED_EPOCHS * training, _WANTED_IMAGES))
        needed = (
            wanted * _seconds_to_learn(network, smallest, device) + held_out * forward
        ) / _SHARE_FOR_LEARNING
    affordable = [
        side for side in settings.input_sizes if needed * (side / smallest) ** 2 <= seconds
    ]
    if affordable:
        return {"input_size": max(affordable)}
    return {"input_size": smallest, "frozen": max(settings.frozen, settings.frozen_if_short)}


@torch.no_grad()
def seconds_to_encode(network: Network, side: int) -> float:
    return _seconds_per_image(network.eval().encode, side)


@torch.no_grad()
def seconds_to_score(network: Network, side: int) -> float:
    return _seconds_per_image(
        lambda images: network.eval()(images, torch.ones(len(images), 2)), side
    )


def _seconds_to_learn(network: Network, side: int, device: torch.device) -> float:
    network.to(device).train()

    def step(images: torch.Tensor) -> None:
        scores = network(images.to(device), torch.ones(len(images), 2, device=device)).scores
        if scores.requires_grad:
            scores.sum().backward()
        scores.cpu()  # This waits for a GPU to finish.

    return _seconds_per_image(step, side)


def _seconds_per_image(work: Callable[[torch.Tensor], object], side: int) -> float:
    """On a batch large enough that the cost of a call does not count."""
    for count in _TIMED_BATCHES:
        images = torch.rand(count, side, side, 3).permute(0, 3, 1, 2)
        work(images)  # The first call pays for setting up.
        started = time.perf_counter()
        work(images)
        if (seconds := time.perf_counter() - started) > _LONG_ENOUGH_SECONDS:
            break
    return seconds / count
