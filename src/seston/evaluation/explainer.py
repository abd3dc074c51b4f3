"""Grad-CAM, occlusion and attention maps, on Captum."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from captum.attr import LayerActivation, LayerGradientXActivation, Occlusion
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from seston.common.progress import quietly
from seston.evaluation.explanation import Explanation
from seston.inference.card import ModelCard
from seston.networks.attention import SpatialAttention
from seston.networks.base import Network, Stage, as_images
from seston.sources.pictures import Pixels

_PATCHES_ACROSS = 6
"""An occluding patch is this part of the input's side, and moves by half of itself."""

_LEAST_GRID = 6


class Explainer:
    def __init__(self, network: Network, card: ModelCard) -> None:
        self._network = network.eval().requires_grad_(False)
        self._card = card
        self._transformers: list[Any] = [
            m for m in network.modules() if isinstance(m, VisionTransformer)
        ]
        for transformer in self._transformers:
            for block in transformer.blocks:
                block.attn.fused_attn = False  # The fused kernel never holds the weights.

    def explain(self, pixels: Pixels) -> Explanation:
        preprocessing = self._card.preprocessing
        image = as_images(torch.tensor(preprocessing.square(pixels))[None])
        sizes = torch.from_numpy(preprocessing.sizes([pixels.shape[:2]], np.nan))
        gates = {n: m for n, m in self._network.named_modules() if isinstance(m, SpatialAttention)}
        weights = [block.attn.attn_drop for vit in self._transformers for block in vit.blocks]
        with _recording([*gates.values(), *weights]) as seen:
            output = self._network(image, sizes)
        odds = self._card.calibration.probabilities(output.scores.numpy())[0]
        best = int(odds.argmax())
        with quietly():
            maps = {
                "Grad-CAM": self._grad_cam(image, sizes, best),
                "Occlusion": self._occlusion(image, sizes, best),
                **{module.title: seen[module][0, 0] for module in gates.values()},
            }
        extras = [] if output.extras is None else output.extras[0].tolist()
        return Explanation(
            self._card.classes[best],
            float(odds[best]),
            {
                name: preprocessing.unsquare(heat.numpy(), pixels.shape[:2])
                for name, heat in maps.items()
            },
            dict(zip(self._card.extra_columns, extras, strict=True)),
            {
                f" ({number})" * (len(self._transformers) > 1): [
                    attention_distance(seen[block.attn.attn_drop], vit.num_prefix_tokens)
                    for block in vit.blocks
                ]
                for number, vit in enumerate(self._transformers, start=1)
            },
        )

    def _log_odds(self, images: Tensor, sizes: Tensor, best: int) -> Tensor:
        """The best guess against all others. Unlike its probability, this never saturates."""
        calibration = self._card.calibration
        scores = self._network(images, sizes.expand(len(images), -1)).scores
        scores = scores / calibration.temperature + torch.tensor(calibration.offsets)
        others = torch.cat([scores[:, :best], scores[:, best + 1 :]], dim=1)
        return scores[:, best] - others.logsumexp(dim=1)

    def _grad_cam(self, image: Tensor, sizes: Tensor, best: int) -> Tensor:
        """Summed over the network's branches."""

        def forward(images: Tensor) -> Tensor:
            return self._log_odds(images, sizes, best)

        image = image.clone().requires_grad_()
        total = torch.zeros(1, 1, *image.shape[2:])
        for stages in self._network.spatial_stages():
            outputs = LayerActivation(forward, [stage.module for stage in stages]).attribute(image)
            all_maps = list(map(as_maps, outputs, stages, strict=True))
            least_grid = min(_LEAST_GRID, all_maps[0].shape[-1])
            for stage, maps in zip(stages[::-1], all_maps[::-1], strict=True):
                if maps.shape[-1] < least_grid:
                    continue
                slopes = LayerGradientXActivation(forward, stage.module, multiply_by_inputs=False)
                gradients = as_maps(slopes.attribute(image), stage)
                if gradients.any():  # A class token leaves the last block's patches without any.
                    cam = (gradients.mean(dim=(2, 3), keepdim=True) * maps).sum(dim=1, keepdim=True)
                    total += functional.interpolate(
                        cam.detach().relu(), total.shape[2:], mode="bilinear"
                    )
                    break
        return total[0, 0]

    def _occlusion(self, image: Tensor, sizes: Tensor, best: int) -> Tensor:
        patch = max(2, image.shape[-1] // _PATCHES_ACROSS)
        background = image.flatten(2).median(dim=2).values[..., None, None].expand_as(image)
        drops = Occlusion(lambda images: self._log_odds(images, sizes, best)).attribute(
            image,
            (3, patch, patch),
            (3, patch // 2, patch // 2),
            background,
            perturbations_per_eval=16,
        )
        # Smoothing puts the peak in the middle of a plateau, and not at its corner.
        reach = patch // 4
        smooth = functional.avg_pool2d(
            drops[0, :1], 2 * reach + 1, 1, reach, count_include_pad=False
        )
        return smooth[0].relu()


def as_maps(output: Tensor, stage: Stage) -> Tensor:
    """B×C×H×W, from maps with channels first or last, or from a square grid of tokens."""
    if output.ndim == 3:
        side = math.isqrt(output.shape[1] - stage.prefix_tokens)
        return output[:, stage.prefix_tokens :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    return output.permute(0, 3, 1, 2) if stage.has_channels_last else output


def attention_distance(weights: Tensor, prefix_tokens: int) -> float:
    """How far a patch looks on average, in image widths. `weights` is 1×heads×tokens×tokens."""
    weights = weights[0, :, prefix_tokens:, prefix_tokens:]
    side = math.isqrt(weights.shape[-1])
    places = torch.cartesian_prod(torch.arange(side), torch.arange(side)) / side
    return float(((weights * torch.cdist(places, places)).sum(dim=2) / weights.sum(dim=2)).mean())


@contextmanager
def _recording(modules: list[nn.Module]) -> Iterator[dict[nn.Module, Tensor]]:
    outputs: dict[nn.Module, Tensor] = {}
    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(
                module.register_forward_hook(lambda m, _, out: outputs.update({m: out}))
            )
        yield outputs
