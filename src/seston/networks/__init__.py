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
DETECTOR = "detector"


def network_class(method: str) -> type[Network]:
    """`timm:NAME` is the method `timm` with NAME as its backbone."""
    family = method.partition(":")[0]
    known = METHODS | {DETECTOR: "detector:DetectorNetwork"}
    if family not in known:
        raise unknown_choice("method", method, [m.replace("timm", "timm:NAME") for m in known])
    module, name = known[family].split(":")
    return getattr(import_module(f"{__name__}.{module}"), name)
