"""Where a method runs, and in which precision."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from vadbench.errors import UserError


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.lower().partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise UserError(f"Unknown device '{name}'. Use cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise UserError(f"There is no device '{name}': torch sees {torch.cuda.device_count()} GPUs. Use --device cpu.")
    if kind == "cuda" and index:
        torch.cuda.set_device(int(index))  # Seeds and scratch memory go to the current device.
    return torch.device(name.lower())


def every_device() -> list[str]:
    return [f"cuda:{index}" for index in range(torch.cuda.device_count())] or ["cpu"]


def default_profile(device: torch.device) -> str:
    return "paper" if device.type == "cuda" else "cpu"


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU ({platform.machine()}, threads: {torch.get_num_threads()})"


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported()) and torch.backends.mkldnn.is_available()


def training_precision(wanted: str, device: torch.device) -> str:
    return wanted if wanted != "auto" else "bf16" if has_fast_bf16(device) else "fp32"


def scoring_precision(wanted: str, device: torch.device) -> str:
    return training_precision(wanted, device) if device.type == "cuda" or wanted != "auto" else "fp32"


def autocast(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16")


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError("The GPU's memory is full. Lower train.batch or scoring.batch with --set.") from None


@contextmanager
def restoring_torch_state() -> Iterator[None]:
    """For the Python API: the caller keeps their random numbers, current GPU and cuDNN setting."""
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    benchmark = torch.backends.cudnn.benchmark
    with torch.random.fork_rng(gpus), torch.cuda.device(torch.cuda.current_device() if gpus else -1):
        try:
            yield
        finally:
            torch.backends.cudnn.benchmark = benchmark


def place(module: nn.Module, device: torch.device) -> None:
    """Move to the device, with convolutions in channels-last order."""
    if device.type == "cuda":
        torch.backends.cudnn.benchmark = True
    module.to(device)
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Conv3d | nn.ConvTranspose3d):
            order = torch.channels_last if layer.weight.dim() == 4 else torch.channels_last_3d
            layer.weight.data = layer.weight.data.to(memory_format=order)
