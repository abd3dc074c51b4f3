"""The device that this process computes on, and the other processes that train with it."""

from contextlib import AbstractContextManager

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast_object_list
from torch import nn

from seston.common.devices import CPU, team_size
from seston.common.parallel import usable_cores


def half_type(device: torch.device, also_on_cpu: bool = False) -> torch.dtype | None:
    """For mixed precision. Without its own circuits, bfloat16 is slower than float16."""
    if device.type == CPU and also_on_cpu:
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def precision(device: torch.device, half: torch.dtype | None) -> AbstractContextManager[None]:
    return torch.autocast(device.type, half, enabled=half is not None)


def device_name(device: torch.device) -> str:
    if device.type == CPU:
        return f"{usable_cores()} processor core(s)"
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "the Apple GPU"


class Team:
    """One process, or those that `accelerate launch` started, each with a device of its own."""

    def __init__(self, device: str) -> None:
        self.size, self.rank, self.device = team_size(), 0, torch.device(device)
        self._accelerator = None
        if self.size > 1:
            options = DistributedDataParallelKwargs(find_unused_parameters=True)
            self._accelerator = Accelerator(
                cpu=device == CPU, mixed_precision="no", kwargs_handlers=[options]
            )
            self.rank, self.device = self._accelerator.process_index, self._accelerator.device

    def __str__(self) -> str:
        return device_name(self.device) + f", with {self.size} processes" * (self.size > 1)

    def agreed[Value](self, value: Value) -> Value:
        """The first process's value. Whatever follows a clock must come through here."""
        return broadcast_object_list([value])[0] if self._accelerator else value

    def sharing_gradients(self, network: nn.Module) -> nn.Module:
        return self._accelerator.prepare_model(network) if self._accelerator else network
