"""PyTorch modules, a file per method."""

from importlib import import_module

from seston.common.errors import unknown_choice
from seston.networks.base import Network

METHODS = {
    "fast": "plain:PlainNetwork",
}


def network_class(method: str) -> type[Network]:
    if method not in METHODS:
        raise unknown_choice("method", method, METHODS)
    module, name = METHODS[method].split(":")
    return getattr(import_module(f"{__name__}.{module}"), name)
