"""A timm network as a source of pooled features."""

import re
from typing import Any

import timm
from safetensors import SafetensorError
from timm.models.crossvit import CrossVit
from torch import Tensor, nn

from seston.common.errors import SestonError, unknown_choice
from seston.common.progress import quietly
from seston.networks.base import Layer, Normalise, Stage
from seston.networks.small_inputs import adapt_to_small_inputs
from seston.networks.weights import weights_file


class Backbone(nn.Module):
    def __init__(self, name: str, weights: str, input_size: int) -> None:
        super().__init__()
        self.body: Any = _create(name, weights, input_size)
        config = self.body.pretrained_cfg
        self.normalise = Normalise(config["mean"], config["std"])
        self.width: int = getattr(self.body, "head_hidden_size", None) or self.body.num_features
        adapt_to_small_inputs(self.body)

    def forward(self, images: Tensor) -> Tensor:
        return self.body(self.normalise(images))

    def layers(self) -> list[Layer]:
        groups = timm.models.group_parameters(self.body, self.body.group_matcher())
        return [list(map(self.body.get_parameter, groups[depth])) for depth in sorted(groups)]

    def stages(self) -> list[Stage]:
        body = self.body
        if isinstance(self.body, CrossVit):  # It has no list of stages. Its finer branch serves.
            return [Stage(block.blocks[0], prefix_tokens=1) for block in body.blocks]
        layout = getattr(body, "num_prefix_tokens", 0), getattr(body, "output_fmt", "") == "NHWC"
        return [Stage(body.get_submodule(stage["module"]), *layout) for stage in body.feature_info]


def nearest_side(name: str, wanted: int | None) -> int:
    """The input size nearest to `wanted` that fits whole patches, or the pretrained one."""
    if wanted is None:
        return _config(name).input_size[-1]
    patch = int(found[1]) if (found := re.search(r"patch(\d+)", name)) else 1
    return max(1, round(wanted / patch)) * patch


def _create(name: str, weights: str, input_size: int) -> Any:
    config = _config(name)
    settings: dict[str, Any] = {"img_size": input_size} if config.fixed_input_size else {}
    if weights != "random" and not config.hf_hub_id:
        raise SestonError(f"timm has no pretrained weights for {name}. Choose another network.")
    file = weights_file(weights, config.hf_hub_id)
    overlay = {"file": str(file), "custom_load": False} if file else None
    try:
        with quietly():
            return timm.create_model(
                name, bool(file), pretrained_cfg_overlay=overlay, num_classes=0, **settings
            )
    except (RuntimeError, SafetensorError) as error:
        raise SestonError(f"{file} does not hold the weights of {name}.") from error


def _config(name: str) -> Any:
    if not timm.is_model(name):
        raise unknown_choice("timm network", name, timm.list_models())
    try:
        return timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
    except RuntimeError as error:
        known = timm.list_pretrained(f"{name.partition('.')[0]}.*")
        raise unknown_choice("timm network", name, known) from error
