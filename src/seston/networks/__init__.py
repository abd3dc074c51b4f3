"""PyTorch modules, a file per method."""

from importlib import import_module

from seston.common.errors import unknown_choice
from seston.networks.base import Network

METHODS = {
    "fast": "plain:PlainNetwork",
    "mdfa": "mdfa:Mdfa",
    "clip": "clip:DescribedClip",
    "coop": "coop:Coop",
    "cocoop": "coop:Cocoop",
    "fusion": "fusion:Fusion",
    "timm": "plain:PlainNetwork",
}


def network_class(method: str) -> type[Network]:
    """`timm:NAME` is the method `timm` with NAME as its backbone."""
    family = method.partition(":")[0]
    if family not in METHODS:
        raise unknown_choice("method", method, [m.replace("timm", "timm:NAME") for m in METHODS])
    module, name = METHODS[family].split(":")
    return getattr(import_module(f"{__name__}.{module}"), name)
