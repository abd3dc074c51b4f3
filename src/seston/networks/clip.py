"""Described CLIP: each class is a prompt that says what the organism looks like."""

import random
from typing import Literal

import torch
from torch import Tensor

from seston.common.errors import some
from seston.networks.base import Task
from seston.networks.clip_encoders import EncoderOptions, FixedPromptNetwork, spoken, tokenise


class ClipOptions(EncoderOptions, frozen=True):
    prompts: Literal["described", "base", "same-template", "shuffled"] = "described"
    opening: str = "A microscopic image of a"
    encoders: Literal["image", "text", "both", "none"] = "image"
    """Which of them train."""


def write_prompts(options: ClipOptions, task: Task) -> list[str]:
    if options.prompts == "base":
        return [f"A photo of a {spoken(label)}" for label in task.classes]
    descriptions = {} if options.prompts == "same-template" else dict(task.descriptions)
    if options.prompts == "shuffled":
        # Each takes its neighbour's in a shuffled ring, so no class keeps its own.
        ring = random.Random(0).sample(sorted(descriptions), len(descriptions))
        descriptions = {label: descriptions[ring[at - 1]] for at, label in enumerate(ring)}
    return [
        f"{options.opening} {spoken(label)}"
        + (f", which is {descriptions[label]}." if label in descriptions else ".")
        for label in task.classes
    ]


class DescribedClip(FixedPromptNetwork):
    options_type = ClipOptions
    reads_descriptions = True

    tokens: Tensor
    ends: Tensor

    def __init__(self, options: ClipOptions, task: Task) -> None:
        super().__init__(options, task)
        self.prompts = write_prompts(options, task)
        tokens, ends = tokenise(self.prompts, task.classes)
        self.register_buffer("tokens", tokens, persistent=False)
        self.register_buffer("ends", torch.tensor(ends), persistent=False)
        if options.encoders in ("text", "none"):
            self.hold_still(self.image_encoder)
        if options.encoders in ("image", "none"):
            self.hold_still(self.text_encoder)
        self.log_scale.requires_grad_(options.encoders != "none")
        bare = [label for label in task.classes if label not in task.descriptions]
        if bare and options.prompts in ("described", "shuffled"):
            self.notes.append(
                f"With no description, these use their name: {some(bare, len(bare))}."
            )

    @property
    def prompts_learn(self) -> bool:
        return self.text_encoder.projection.requires_grad

    def class_vectors(self) -> Tensor:
        return self.text_encoder(self.text_encoder.embedding(self.tokens), self.ends)
