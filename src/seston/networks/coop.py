"""CoOp and CoCoOp: both encoders stay frozen, and only the words before the class name learn."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from seston.networks.base import Output, Task, zeroed
from seston.networks.clip_encoders import (
    EncoderOptions,
    FixedPromptNetwork,
    PromptNetwork,
    spoken,
    tokenise,
)

_BOTTLENECK = 16
_TOKENS_AT_ONCE = 4096
"""Past this, CoCoOp recomputes activations in the backward pass, to keep memory bounded."""


class CoopOptions(EncoderOptions, frozen=True):
    context_length: PositiveInt = 16
    context_start: str = ""
    """Words whose embeddings the last context vectors start from. The others start at random."""


class LearnedContext(PromptNetwork):
    """The prompts are read as one sequence: their shared start, then every class's own ending.

    Each ending sees the start and itself alone, so the result is that of separate prompts.
    """

    options_type = CoopOptions

    tokens: Tensor
    places: Tensor
    sees: Tensor
    ends: Tensor

    def __init__(self, options: CoopOptions, task: Task) -> None:
        super().__init__(options, task)
        self.hold_still(self.image_encoder)
        self.hold_still(self.text_encoder)
        self.log_scale.requires_grad_(False)
        names = [f"{spoken(label)}." for label in task.classes]
        tokens, ends = tokenise(names, task.classes, learned=options.context_length)
        for name, buffer in _packed(tokens, ends, shared=1 + options.context_length).items():
            self.register_buffer(name, buffer, persistent=False)
        embedding = self.text_encoder.embedding
        words = tokenise([options.context_start], ["context_start"])[0][0, 1:-1]
        noise = 0.02 * torch.randn(options.context_length, embedding.embedding_dim)
        self.context = nn.Parameter(torch.cat([noise, embedding(words)])[-options.context_length :])

    def prompt_vectors(self, contexts: Tensor) -> Tensor:
        """From N×length×width contexts to N×classes×features."""
        embedded = self.text_encoder.embedding(self.tokens)[None].expand(contexts.shape[0], -1, -1)
        prompts = torch.cat([embedded[:, :1], contexts, embedded[:, 1 + len(self.context) :]], 1)
        hidden = self.text_encoder.read(prompts, self.places, self.sees)
        return self.text_encoder.project(hidden[:, self.ends])


def _packed(tokens: Tensor, ends: list[int], shared: int) -> dict[str, Tensor]:
    cells = [(0, place) for place in range(shared)]
    cells += [(row, place) for row, end in enumerate(ends) for place in range(shared, end + 1)]
    rows, places = torch.tensor(cells).T
    is_related = (rows[:, None] == rows) | (places < shared)
    return {
        "tokens": tokens[rows, places],
        "places": places,
        "sees": is_related & (places[:, None] >= places),
        "ends": (torch.tensor(ends) + 1 - shared).cumsum(0) + shared - 1,
    }


class Coop(LearnedContext, FixedPromptNetwork):
    @property
    def prompts_learn(self) -> bool:
        return True

    def class_vectors(self) -> Tensor:
        return self.prompt_vectors(self.context[None])[0]


class Cocoop(LearnedContext):
    """Each image shifts the context, so every class's prompt is encoded again for every image."""

    def __init__(self, options: CoopOptions, task: Task) -> None:
        super().__init__(options, task)
        features, width = self.text_encoder.projection.shape[1], self.context.shape[1]
        narrow = max(1, features // _BOTTLENECK)
        self.shift = nn.Sequential(
            nn.Linear(features, narrow), nn.ReLU(), zeroed(nn.Linear(narrow, width))
        )

    def decide(self, encoded: Tensor, sizes: Tensor) -> Output:
        contexts = self.context + self.shift(encoded)[:, None]
        at_once = max(1, _TOKENS_AT_ONCE // self.tokens.numel())
        if self.training and len(contexts) > at_once:
            chunks = contexts.split(at_once)
            vectors = torch.cat(
                [checkpoint(self.prompt_vectors, c, use_reentrant=False) for c in chunks]
            )
        else:
            vectors = self.prompt_vectors(contexts)
        return Output(self.scale * (vectors * encoded[:, None]).sum(dim=2), encoded)
