"""Whether a device computes. torch also lists cards that it has no kernels for."""

import os
import subprocess
import sys

import torch
from torch.nn import functional as F


def _compute(device: torch.device) -> None:
    """A kernel each of torch, cuDNN and cuBLAS. Reading the result waits for their errors."""
    ones = torch.ones(2, 2, 4, 4, device=device)
    (F.conv2d(ones, ones).flatten(1) @ ones[0, :, 0]).sum().item()


def fault_of(device: torch.device) -> str:
    """Why the device cannot be used; empty if it can."""
    try:
        if device.type != "cpu":
            _compute(device)
    # A torch that was built without the device raises an AssertionError.
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""


def fault_in_own_process(device: torch.device) -> str:
    """A process keeps memory on each GPU that it has used, and in exclusive mode it keeps all others out."""
    if device.type == "cpu":
        return ""
    command, paths = [sys.executable, "-P", "-m", __name__, str(device)], {"PYTHONPATH": os.pathsep.join(sys.path)}
    trial = subprocess.run(command, env=os.environ | paths, stdout=subprocess.PIPE, text=True)
    return f"its trial ended with exit status {trial.returncode}" if trial.returncode else trial.stdout.strip()


if __name__ == "__main__":
    print(fault_of(torch.device(sys.argv[1])))
