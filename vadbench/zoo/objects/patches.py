"""Cutting objects out of images. Boxes are (left, top, right, bottom) in pixels."""

import torch
from torch import Tensor
from torch.nn import functional as F


def cut_out(images: Tensor, boxes: Tensor, owners: Tensor, side: int) -> Tensor:
    """From images (B, T, C, H, W), each box through all T frames, resized: (N, T, C, side, side)."""
    height, width = images.shape[-2:]
    centres = (torch.arange(side, device=boxes.device) + 0.5) / side
    left, top, right, bottom = (boxes / boxes.new_tensor([width, height] * 2) * 2 - 1).T[..., None]
    x, y = left + (right - left) * centres, top + (bottom - top) * centres
    grids = torch.stack(torch.broadcast_tensors(x[:, None, :], y[:, :, None]), -1)
    patches = images.new_empty(len(boxes), *images.shape[1:3], side, side)
    for owner in owners.unique().tolist():
        own = owners == owner
        strip = F.grid_sample(images[owner].flatten(0, 1)[None], grids[own].flatten(0, 1)[None], align_corners=False)
        patches[own] = strip.view(*images.shape[1:3], -1, side, side).movedim(2, 0)
    return patches
