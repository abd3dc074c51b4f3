"""Layers that compute what timm's do, but faster on the small maps that small inputs end in."""

import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional


def adapt_to_small_inputs(network: nn.Module) -> None:
    """Swap behaviour in place. The parameters and their names stay as they are."""
    for module in network.modules():
        if type(module) is SqueezeExcite:
            module.__class__ = ChannelsLastSqueezeExcite
        elif type(module) is nn.Conv2d and module.padding_mode == "zeros":
            if module.groups > 1 and module.padding[0] == module.padding[1]:
                module.__class__ = DepthwiseConv
            elif module.groups == 1 and (module.kernel_size, module.padding) == ((1, 1), (0, 0)):
                module.__class__ = PointwiseConv


class DepthwiseConv(nn.Conv2d):
    """PyTorch's fast gradient refuses bfloat16, and a map smaller than the kernel."""

    def forward(self, maps: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return self._padded_first(maps)
        with torch.autocast("cpu", enabled=False):
            return self._padded_first(maps.float()).to(maps.dtype)

    def _padded_first(self, maps: Tensor) -> Tensor:
        padding = int(self.padding[0])
        extra = min(padding, (self.kernel_size[0] - int(maps.shape[-1]) + 1) // 2)
        if extra <= 0 or not self.training:
            return super().forward(maps)
        padded = functional.pad(maps, [extra] * 4)
        return functional.conv2d(
            padded, self.weight, self.bias, self.stride, padding - extra, self.dilation, self.groups
        )


class PointwiseConv(nn.Conv2d):
    """On a 1×1 map, a matrix product reads the weights once a batch, and not once an image."""

    def forward(self, maps: Tensor) -> Tensor:
        if (int(maps.shape[2]), int(maps.shape[3])) != (1, 1):
            return super().forward(maps)
        products = functional.linear(maps.flatten(1), self.weight.flatten(1), self.bias)
        return products.reshape(-1, self.out_channels, 1, 1)


class ChannelsLastSqueezeExcite(SqueezeExcite):
    """The usual mean returns its gradient channels first, which slows every layer below it."""

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return maps * self._weights(functional.adaptive_avg_pool2d(maps, 1))
        pixels = maps.permute(0, 2, 3, 1)
        means = pixels.sum(dim=(1, 2)) / (pixels.shape[1] * pixels.shape[2])
        weights = self._weights(means[:, :, None, None]).flatten(1)
        return (pixels * weights[:, None, None]).permute(0, 3, 1, 2)

    def _weights(self, means: Tensor) -> Tensor:
        return self.gate(self.conv_expand(self.act1(self.conv_reduce(means))))
