"""Which device works, and which process speaks. PyTorch is imported only if there may be a GPU."""

import os
import re
import shutil

from seston.common.errors import SestonError, has_extra, require_extra, unknown_choice

CPU = "cpu"


def choose_device(asked: str) -> str:
    """A name that PyTorch knows. `auto` takes an NVIDIA GPU if there is one that it can use."""
    name = re.sub("^gpu", "cuda", asked.strip().lower())
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise unknown_choice("device", asked, ["auto", "cpu", "cuda", "cuda:1", "mps"])
    if name == CPU or (name == "auto" and not (shutil.which("nvidia-smi") and has_extra("train"))):
        return CPU
    require_extra("train")
    import torch

    kind, _, number = name.partition(":")
    found = int(torch.backends.mps.is_available()) if kind == "mps" else torch.cuda.device_count()
    if name == "auto":
        return "cuda" if found else CPU
    if int(number or 0) >= found:
        raise SestonError(
            f"There is no device '{asked}' here: PyTorch {torch.__version__} finds {found} of "
            "that kind. Check the driver and PyTorch's build, or use --device cpu."
        )
    return name


def is_leader() -> bool:
    """Of the processes that `accelerate launch` starts, only the first writes and prints."""
    return os.environ.get("RANK", "0") == "0" or team_size() == 1


def team_size() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))
