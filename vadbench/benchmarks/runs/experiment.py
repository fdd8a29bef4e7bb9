"""A request, resolved and checked. Every mistake that can be found before training is found here."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import cast

import torch

from vadbench.benchmarks.evaluation.pixel import MaskSource, find_masks
from vadbench.benchmarks.records import Record
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.benchmarks.runs.request import Request
from vadbench.data.datasets.dataset import Dataset, open_dataset, open_without_pixels
from vadbench.data.memo import remembered
from vadbench.data.video.clips import apart_from
from vadbench.data.video.levels import levels_of, set_levels
from vadbench.data.video.numbering import frame_files
from vadbench.data.video.pacing import Shot, normal_rate
from vadbench.data.video.pixels import Levels
from vadbench.engine.devices import choose_device, default_profile
from vadbench.engine.int8 import require_quantisable
from vadbench.engine.streams import pacing_of
from vadbench.engine.training.distributed import World, init_world
from vadbench.engine.training.few_shot import adaptation_frames
from vadbench.engine.training.trainer import require_length
from vadbench.errors import UserError
from vadbench.files import digest, file_hash, require_writable, slug
from vadbench.progress import log
from vadbench.registry.build import build_method, complete, identity, training_identity
from vadbench.registry.catalog import find
from vadbench.registry.method import Method
from vadbench.registry.package import notice_package_edits, package_hash
from vadbench.registry.plugins import load_plugins, require_current
from vadbench.registry.recipes import load_recipe, resolved_profile
from vadbench.registry.schema import HOLDOUT, Recipe
from vadbench.threads import in_parallel


@dataclass(frozen=True)
class Target:
    """A test set."""

    dataset: Dataset
    asked_as: str | None  # None for the training dataset's own test split.
    folder_name: str
    pixels_hash: str
    masks: dict[str, MaskSource]
    shots: list[Shot]  # What the method is given of each test clip.
    adaptation_frames: int
    partial: bool  # The training clips, or these.

    @cached_property
    def masks_hash(self) -> str:
        masks = [self.masks.get(clip.name) for clip in self.dataset.test]
        return digest(in_parallel(lambda each: each and _contents_hash(each.path), masks)) if self.masks else ""

    def is_that_of(self, record: Record) -> bool:
        labels = self.dataset.labels
        if (self.partial, self.dataset.kind == "own") != (record.partial, record.own_dataset):  # A reader was edited.
            return False
        ours = self.pixels_hash, labels.labels_hash, labels.source, list(labels.frames)
        return ours == (record.pixels_hash, record.labels_hash, record.label_source, [c.name for c in record.clips])


@dataclass(frozen=True)
class Experiment:
    request: Request
    recipe: Recipe
    profile: str
    device: torch.device
    team: World
    source: Dataset
    targets: list[Target]
    recipe_hash: str
    training_hash: str  # Of all that the weights depend on, the seed aside.
    rate: float | None  # The normal frame rate. None takes every clip frame by frame.
    levels: Levels | None
    code_hash: str
    footage_hash: str
    # Folders that --repeat must neither reuse nor take weights from.
    set_aside: frozenset[Path]
    continued: RunFolder | None = None  # A run that other code began.

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(self.request.seeds))

    def name(self, seed: int) -> str:
        """How the name of its folder starts."""
        return f"{slug(self.recipe.name)}-{slug(self.source.name)}-{self.profile}-seed{seed}-"

    def model_key(self, seed: int) -> str:
        return digest(self.training_hash, seed)


def resolve_recipe(request: Request, profile: str, dataset: Dataset) -> Recipe:
    recipe = complete(load_recipe(request.method, dataset.name, profile, request.settings), profile)
    if recipe.train.holdout is not None:
        return recipe
    # A reproduction trains on every frame.
    holdout = 0.0 if profile == "paper" and dataset.kind == "benchmark" else HOLDOUT
    return recipe.model_copy(update={"train": recipe.train.model_copy(update={"holdout": holdout})})


def prepare(request: Request) -> Experiment:
    team, device = init_world(choose_device(request.device))
    profile = (request.profile or resolved_profile(request.method) or default_profile(device)).lower()
    require_writable(request.out)
    notice_package_edits()
    load_plugins(request.plugins)
    draft = complete(load_recipe(request.method, "", profile, request.settings), profile)  # Quick mistakes first.
    log.info("Profile: %s%s", profile, "" if profile == "paper" else " (smaller than the published model and schedule)")
    reads = cast(type[Method], find("method", draft.parts["method"].type)).reads
    opened = open_without_pixels if reads == "nothing" else open_dataset
    source = opened(request.dataset, request.data_root, train=True, test=not request.test_on)
    tests = {name: opened(name, request.data_root, train=False, test=True) for name in request.test_on}
    recipe = resolve_recipe(request, profile, source)
    method = build_method(recipe)
    require_current(map(type, method.components()))
    for remark in method.remarks:
        log.warning("%s", remark)
    adapted = adaptation_frames(method, recipe, request.shots)
    if recipe.scoring.precision == "int8":
        require_quantisable(method, recipe.name, device)
    require_length(source.train, method.span, f"training {recipe.name}")
    asked: list[tuple[str | None, Dataset]] = [*tests.items()] or [(None, source)]
    every_clip = [*source.train, *(clip for _, each in asked for clip in each.test)]
    in_parallel(attrgetter("fingerprint"), every_clip)
    source = replace(source, train=apart_from(source.train, every_clip[len(source.train) :]))
    # A benchmark's frames are its unit: copies give them any rate, and papers count them one by one across datasets.
    rate, levels = normal_rate(source.train) if source.kind == "own" else None, levels_of(source.train)
    for clip in every_clip:
        set_levels(clip, levels)
    for clip in source.train:
        pacing_of(method, rate).require_rate(clip.fps, clip.path)
    targets = []
    for name, dataset in asked:
        pacing = pacing_of(method, rate if dataset.kind == "own" else None)
        shots = [Shot(clip, pacing.plan(clip)) for clip in dataset.test]
        _require_scorable(dataset, shots, recipe, method, adapted)
        targets.append(
            Target(
                dataset=dataset,
                asked_as=name,
                folder_name=slug(dataset.name) + (f"-{request.shots}shot" if request.shots else ""),
                pixels_hash=digest([clip.fingerprint for clip in dataset.test]),
                masks=find_masks(dataset, request.masks) if reads != "nothing" else {},
                shots=shots,
                adaptation_frames=max(int(shot.plan.frames[adapted - 1]) + 1 for shot in shots) if adapted else 0,
                partial=source.partial_train or dataset.partial_test,
            )
        )
    footage = digest([(clip.fingerprint, clip.scene) for clip in source.train], team.size, rate)
    return Experiment(
        request=request,
        recipe=recipe,
        profile=profile,
        device=device,
        team=team,
        source=source,
        targets=targets,
        recipe_hash=identity(recipe) if team.size == 1 else digest(identity(recipe), team.size),
        training_hash=digest(training_identity(recipe), footage),
        rate=rate,
        levels=levels,
        code_hash=package_hash(),
        footage_hash=footage,
        set_aside=frozenset(path.parent for path in request.out.glob("*/run.json") if request.repeat),
    )


def _contents_hash(masks: Path) -> str:
    """ShanghaiTech's masks take long to read, so dates decide when to read them again, and nothing else."""
    files = [masks / name for name in frame_files(masks)] if masks.is_dir() else [masks]
    stats = [(str(file), file.stat()) for file in files]
    key = digest([(name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats])
    return remembered("mask-files", key, lambda: digest([file_hash(file) for file in files]))


def _require_scorable(dataset: Dataset, shots: list[Shot], recipe: Recipe, method: Method, adapted: int) -> None:
    first, last = max(adapted, recipe.native.skip_first), recipe.native.skip_last
    require_length(dataset.test, max(method.window, first + last + 1), f"scoring {recipe.name}")
    require_length(shots, max(method.window, adapted + 1), f"scoring {recipe.name} at the normal rate")
    for shot in shots:
        shot.whole.require_aligned()
        if unscored := shot.plan.unscored(method.window):
            raise UserError(
                f"{recipe.name} cannot score {len(unscored)} frames of {shot.path}, from frame {unscored[0]} on: they "
                "do not come at the normal rate. Give all footage one rate: ffmpeg -i VIDEO -r RATE CONVERTED.mp4"
            )
    counted = [flags[first : len(flags) - last] for flags in dataset.labels.frames.values()]
    if all(flags.all() for flags in counted) or not any(flags.any() for flags in counted):
        raise UserError(
            f"{recipe.name} leaves out the first {first} and last {last} frames of each clip, and the rest of "
            f"{dataset.name} holds one class only. An AUC needs normal and abnormal frames."
        )
