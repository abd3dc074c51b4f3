"""CLIP's two encoders, as the three prompt methods share them."""

from collections.abc import Sequence
from typing import Any

import open_clip
import torch
from open_clip.modified_resnet import AttentionPool2d
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from seston.common.errors import SestonError, unknown_choice
from seston.common.progress import quietly
from seston.networks.base import Layer, Network, Normalise, Options, Output, Stage, Task
from seston.networks.weights import weights_file

# OpenAI trained these with QuickGELU. Under the plain names they load, and quietly do worse.
ARCHITECTURES = {
    "RN50": ("RN50-quickgelu", "timm/resnet50_clip.openai"),
    "RN101": ("RN101-quickgelu", "timm/resnet101_clip.openai"),
    "ViT-B/16": ("ViT-B-16-quickgelu", "timm/vit_base_patch16_clip_224.openai"),
}
MAX_TOKENS = 77

_MAX_SCALE = 100.0


class EncoderOptions(Options, frozen=True):
    backbone: str = "RN50"


class TextEncoder(nn.Module):
    def __init__(self, clip: Any) -> None:
        super().__init__()
        self.embedding = clip.token_embedding
        self.positions = clip.positional_embedding
        self.transformer = clip.transformer
        self.norm = clip.ln_final
        self.projection = clip.text_projection

    def forward(self, embedded: Tensor, ends: Tensor) -> Tensor:
        """Unit vectors for embedded prompts, read at each one's end token.

        Attention is causal, so the padding up to 77 tokens changes nothing and is never computed.
        """
        places = torch.arange(int(embedded.shape[1]), device=embedded.device)
        hidden = self.read(embedded, places, places[:, None] >= places)
        return self.project(hidden[torch.arange(len(ends)), ends])

    def read(self, embedded: Tensor, places: Tensor, sees: Tensor) -> Tensor:
        """`sees` says which tokens each token may attend to."""
        mask = torch.where(sees, 0.0, -torch.inf)
        return self.transformer(embedded + self.positions[places], attn_mask=mask)

    def project(self, ends: Tensor) -> Tensor:
        return functional.normalize(self.norm(ends) @ self.projection, dim=-1)


class FirstQueryPool(AttentionPool2d):
    """CLIP's attention pool, without the queries whose answers it throws away."""

    def forward(self, maps: Tensor) -> Tensor:
        tokens = maps.flatten(2).transpose(1, 2)
        tokens = torch.cat([tokens.mean(dim=1, keepdim=True), tokens], dim=1)
        tokens = tokens + self.positional_embedding
        by_head = (
            projected.reshape(*projected.shape[:2], self.num_heads, -1).transpose(1, 2)
            for projected in (self.q_proj(tokens[:, :1]), self.k_proj(tokens), self.v_proj(tokens))
        )
        return self.c_proj(functional.scaled_dot_product_attention(*by_head).flatten(1))


class PromptNetwork(Network):
    """Scores are the cosines between an image and each class's prompt, over a temperature."""

    def __init__(self, options: EncoderOptions, task: Task) -> None:
        super().__init__(options, task)
        clip = _create(options, task.input_size)
        self.normalise = Normalise(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
        self.image_encoder: Any = clip.visual
        if hasattr(clip.visual, "attnpool"):
            clip.visual.attnpool.__class__ = FirstQueryPool
        self.text_encoder = TextEncoder(clip)
        self.log_scale = clip.logit_scale

    @property
    def scale(self) -> Tensor:
        return self.log_scale.exp().clamp(max=_MAX_SCALE)

    def encode(self, images: Tensor) -> Tensor:
        return functional.normalize(self.image_encoder(self.normalise(images)), dim=1)

    def spatial_stages(self) -> list[list[Stage]]:
        encoder = self.image_encoder
        if hasattr(encoder, "transformer"):
            return [[Stage(block, prefix_tokens=1) for block in encoder.transformer.resblocks]]
        return [[Stage(getattr(encoder, f"layer{number}")) for number in range(1, 5)]]

    def pretrained_stacks(self) -> list[list[Layer]]:
        image_layers = [
            [
                p
                for part in parts
                for p in (part.parameters() if isinstance(part, nn.Module) else [part])
            ]
            for _, parts in self.image_encoder.layer_groups()
        ]
        text = self.text_encoder
        text_layers = [
            [text.embedding.weight, text.positions],
            *(list(block.parameters()) for block in text.transformer.resblocks),
            [*text.norm.parameters(), text.projection, self.log_scale],
        ]
        return [image_layers, text_layers]


class FixedPromptNetwork(PromptNetwork):
    """Prompts that do not depend on the image, and so make one matrix of class vectors."""

    def __init__(self, options: EncoderOptions, task: Task) -> None:
        super().__init__(options, task)
        self._baked: Tensor | None = None
        self.register_load_state_dict_post_hook(_unbake)

    @property
    def prompts_learn(self) -> bool:
        raise NotImplementedError

    def class_vectors(self) -> Tensor:
        raise NotImplementedError

    def decide(self, encoded: Tensor, sizes: Tensor) -> Output:
        if self.training and self.prompts_learn:
            self._baked, vectors = None, self.class_vectors()
        else:
            if self._baked is None:
                with torch.no_grad():
                    self._baked = self.class_vectors()
            vectors = self._baked.to(encoded.device)
        return Output(self.scale * (encoded @ vectors.T), encoded)


def _unbake(network: FixedPromptNetwork, _: object) -> None:
    network._baked = None


def tokenise(
    prompts: Sequence[str], classes: Sequence[str], learned: int = 0
) -> tuple[Tensor, list[int]]:
    """Token ids, with `learned` slots after the start token, and where each prompt ends."""
    tokeniser = open_clip.SimpleTokenizer()
    rows = []
    for name, prompt in zip(classes, prompts, strict=True):
        ids = [
            tokeniser.sot_token_id,
            *[0] * learned,
            *tokeniser.encode(prompt),
            tokeniser.eot_token_id,
        ]
        if len(ids) > MAX_TOKENS:
            raise SestonError(
                f"The prompt for '{name}' has {len(ids)} tokens, and CLIP reads {MAX_TOKENS}. "
                f"Shorten it by about {len(ids) - MAX_TOKENS} words: {prompt}"
            )
        rows.append(torch.tensor(ids))
    return nn.utils.rnn.pad_sequence(rows, batch_first=True), [len(row) - 1 for row in rows]


def spoken(label: str) -> str:
    return label.replace("_", " ").replace("+", " or ")


def _create(options: EncoderOptions, input_size: int) -> Any:
    known = {name.casefold(): entry for name, entry in ARCHITECTURES.items()}
    if options.backbone.casefold() not in known:
        raise unknown_choice("CLIP backbone", options.backbone, ARCHITECTURES)
    if input_size % 32:
        raise SestonError(f"CLIP's input_size must be a multiple of 32, and {input_size} is not.")
    architecture, repository = known[options.backbone.casefold()]
    file = weights_file(options.weights, repository, "open_clip_model.safetensors")
    with quietly():
        clip = open_clip.create_model(
            architecture, device=torch.get_default_device(), force_image_size=input_size
        )
    try:
        if file:
            open_clip.load_checkpoint(clip, str(file))
    except (RuntimeError, KeyError, AssertionError, SafetensorError) as error:
        raise SestonError(
            f"{file} does not hold the weights of CLIP {options.backbone}."
        ) from error
    return clip
