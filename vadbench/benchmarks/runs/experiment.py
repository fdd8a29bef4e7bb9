"""A request, resolved and checked. Every mistake that can be found before training is found here."""

from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import torch

from vadbench.benchmarks.data.datasets import Dataset, open_dataset
from vadbench.benchmarks.deployment.int8 import require_quantisable
from vadbench.benchmarks.devices import choose_device, default_profile
from vadbench.benchmarks.evaluation.pixel import MaskSource, find_masks
from vadbench.benchmarks.records import Record
from vadbench.benchmarks.runs.request import Request
from vadbench.benchmarks.threads import in_parallel
from vadbench.benchmarks.training.distributed import World, init_world
from vadbench.benchmarks.training.few_shot import adaptation_frames
from vadbench.benchmarks.training.trainer import require_length
from vadbench.errors import UserError
from vadbench.files import digest, slug
from vadbench.progress import log
from vadbench.registry.build import build_method, complete, identity, training_identity
from vadbench.registry.method import Method
from vadbench.registry.plugins import load_plugins
from vadbench.registry.recipes import load_recipe, resolved_profile
from vadbench.registry.schema import HOLDOUT, Recipe


@dataclass(frozen=True)
class Target:
    """A test set."""

    dataset: Dataset
    asked_as: str | None  # None for the training dataset's own test split.
    folder_name: str
    pixels_hash: str
    masks: dict[str, MaskSource]

    @cached_property
    def masks_hash(self) -> str:
        """By size and date: ShanghaiTech's masks would take long to read."""
        paths = [source.path for source in self.masks.values()]
        files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        return digest([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]) if files else ""

    def is_that_of(self, record: Record) -> bool:
        labels = self.dataset.labels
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
    adaptation_frames: int

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(self.request.seeds))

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
    load_plugins(request.plugins)
    complete(load_recipe(request.method, "", profile, request.settings), profile)  # Quick mistakes first.
    log.info("Profile: %s%s", profile, "" if profile == "paper" else " (smaller than the published model and schedule)")
    source = open_dataset(request.dataset, request.data_root, test=not request.test_on)
    tests = {name: open_dataset(name, request.data_root, train=False) for name in request.test_on}
    recipe = resolve_recipe(request, profile, source)
    method = build_method(recipe)
    for remark in method.remarks:
        log.warning("%s", remark)
    adapted = adaptation_frames(method, recipe, request.shots)
    if recipe.scoring.precision == "int8":
        require_quantisable(method, recipe.name, device)
    require_length(source.train, method.span, f"training {recipe.name}")
    asked: list[tuple[str | None, Dataset]] = [*tests.items()] or [(None, source)]
    for _, dataset in asked:
        _require_scorable(dataset, recipe, method, adapted)

    in_parallel(attrgetter("fingerprint"), [*source.train, *(clip for _, each in asked for clip in each.test)])
    targets = [
        Target(
            dataset=dataset,
            asked_as=name,
            folder_name=slug(dataset.name) + (f"-{request.shots}shot" if request.shots else ""),
            pixels_hash=digest([clip.fingerprint for clip in dataset.test]),
            masks=find_masks(dataset, request.masks),
        )
        for name, dataset in asked
    ]
    footage = [(clip.fingerprint, clip.scene) for clip in source.train]
    return Experiment(
        request=request,
        recipe=recipe,
        profile=profile,
        device=device,
        team=team,
        source=source,
        targets=targets,
        recipe_hash=identity(recipe) if team.size == 1 else digest(identity(recipe), team.size),
        training_hash=digest(training_identity(recipe), footage, team.size),
        adaptation_frames=adapted,
    )


def _require_scorable(dataset: Dataset, recipe: Recipe, method: Method, adapted: int) -> None:
    first, last = max(adapted, recipe.native.skip_first), recipe.native.skip_last
    require_length(dataset.test, max(method.window, first + last + 1), f"scoring {recipe.name}")
    counted = [flags[first : len(flags) - last] for flags in dataset.labels.frames.values()]
    if all(flags.all() for flags in counted) or not any(flags.any() for flags in counted):
        raise UserError(
            f"{recipe.name} leaves out the first {first} and last {last} frames of each clip, and the rest of "
            f"{dataset.name} holds one class only. An AUC needs normal and abnormal frames."
        )
