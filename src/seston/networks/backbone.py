"""A timm network as a source of pooled features."""

from typing import Any

import timm
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from seston.common.errors import SestonError, unknown_choice
from seston.networks.base import Layer, Normalise
from seston.networks.weights import weights_file


class Backbone(nn.Module):
    def __init__(self, name: str, weights: str, input_size: int) -> None:
        super().__init__()
        self.body: Any = _create(name, weights, input_size)
        config = self.body.pretrained_cfg
        self.normalise = Normalise(config["mean"], config["std"])
        self.width: int = getattr(self.body, "head_hidden_size", None) or self.body.num_features
        for module in self.body.modules():
            if _is_padded_depthwise(module):
                module.__class__ = SmallMapConv

    def forward(self, images: Tensor) -> Tensor:
        return self.body(self.normalise(images))

    def layers(self) -> list[Layer]:
        groups = timm.models.group_parameters(self.body, self.body.group_matcher())
        return [list(map(self.body.get_parameter, groups[depth])) for depth in sorted(groups)]


class SmallMapConv(nn.Conv2d):
    """The same convolution, but several times faster to train on a map smaller than its kernel.

    PyTorch's fast depthwise gradient refuses such maps, and small inputs end in them.
    """

    def forward(self, maps: Tensor) -> Tensor:
        padding = int(self.padding[0])
        extra = (
            min(padding, (self.kernel_size[0] - maps.shape[-1] + 1) // 2) if self.training else 0
        )
        if extra <= 0:
            return super().forward(maps)
        padded = functional.pad(maps, [extra] * 4)
        return functional.conv2d(
            padded, self.weight, self.bias, self.stride, padding - extra, self.dilation, self.groups
        )


def _is_padded_depthwise(module: nn.Module) -> bool:
    return (
        type(module) is nn.Conv2d
        and module.groups > 1
        and module.padding_mode == "zeros"
        and module.padding[0] == module.padding[1]
    )


def _create(name: str, weights: str, input_size: int) -> nn.Module:
    config = _config(name)
    settings: dict[str, Any] = {"img_size": input_size} if config.fixed_input_size else {}
    if weights != "random" and not config.hf_hub_id:
        raise SestonError(f"timm has no pretrained weights for {name}. Choose another network.")
    file = weights_file(weights, config.hf_hub_id)
    overlay = {"file": str(file), "custom_load": False} if file else None
    try:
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
