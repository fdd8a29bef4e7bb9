"""A tiny dataset and tiny models, for tests that must train."""

import cv2
import numpy as np
import torch

from tests.support.videos import find_clips
from vadbench.engine.training.trainer import train
from vadbench.registry.build import build_method, complete
from vadbench.registry.recipes import load_recipe

CPU = torch.device("cpu")
TINY = {"frames.height": 32, "frames.width": 32, "train.steps": 3, "train.batch": 2, "train.crop": None}
FRAMES = 30


def street(seed, length=FRAMES, fast=range(0), size=(32, 48), colour=True):
    """A bright square that walks over a fixed texture, and runs in the `fast` frames."""
    background = np.random.default_rng(0).integers(40, 90, (*size, 3), dtype=np.uint8)
    random, frames, x = np.random.default_rng(seed), [], seed
    row = int(random.integers(2, size[0] - 10))
    for index in range(length):
        x += 7 if index in fast else 1
        frame = background + random.integers(0, 3, background.shape, dtype=np.uint8)
        frame[row : row + 8, np.arange(x, x + 6) % size[1]] = (240, 200, 160)
        frames.append(frame if colour else frame[..., 0])
    return np.stack(frames)


def write_clip(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{index}.png"), frame)


def write_dataset(folder, seed=0, **looks):
    for index in range(3):
        write_clip(folder / "training" / f"t{index}", street(seed + index, **looks))
    for name, offset in (("a", 10), ("b", 11)):
        write_clip(folder / "testing" / name, street(seed + offset, fast=range(16, 22), **looks))
    (folder / "labels.csv").write_text("clip,start,end\na,16,21\nb,16,21\n")
    return folder


def recipe(name, settings=None, profile="smoke", dataset=""):
    return complete(load_recipe(name, dataset, profile, settings), profile)


def built(name, settings=None, profile="smoke", dataset=""):
    torch.manual_seed(0)
    return build_method(recipe(name, settings, profile, dataset))


def trained(name, folder, settings=None, seed=0):
    return train(recipe(name, {**TINY, **(settings or {})}), find_clips(folder / "training"), seed, CPU)


def as_options(settings):
    return [
        word for key, value in settings.items() for word in ("--set", f"{key}={'null' if value is None else value}")
    ]
