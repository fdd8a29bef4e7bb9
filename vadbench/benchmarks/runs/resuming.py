"""`--resume`: a run that other code began goes on in a new folder, as a run of neither code alone."""

from contextlib import suppress
from dataclasses import replace

from vadbench.benchmarks.runs.experiment import Experiment, resolve_recipe
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.benchmarks.runs.placement import folder_for
from vadbench.errors import UserError
from vadbench.files import digest, file_hash, write_bytes
from vadbench.progress import log
from vadbench.registry.build import training_identity


def apply_resume(experiment: Experiment) -> Experiment:
    if experiment.request.resume is None:
        return experiment
    earlier, (seed,) = RunFolder(experiment.request.resume.resolve()), experiment.seeds
    if any(folder_for(experiment, test_set, seed).path.resolve() == earlier.path for test_set in experiment.test_sets):
        return experiment  # This very code began it.
    _require_continuable(experiment, earlier, seed)
    state = file_hash(earlier.checkpoint_file) or file_hash(earlier.weights_file)
    return replace(experiment, continued=earlier, training_hash=digest(experiment.training_hash, state))


def take_checkpoint(experiment: Experiment, folder: RunFolder, seed: int) -> None:
    """Before a folder's first step: copy the checkpoint that was asked for, or point at one that could be."""
    if experiment.continued:
        write_bytes(folder.checkpoint_file, experiment.continued.checkpoint_file.read_bytes())
        return
    for checkpoint in experiment.request.out.glob(f"{experiment.name(seed)}*/{folder.checkpoint_file.name}"):
        with suppress(UserError):
            _require_continuable(experiment, RunFolder(checkpoint.parent), seed)
            log.info("Starting afresh. To continue an earlier run instead, add --resume %s", checkpoint.parent)


def _require_continuable(experiment: Experiment, earlier: RunFolder, seed: int) -> None:
    trained = all(file.is_file() for file in (earlier.info_file, earlier.weights_file, earlier.log_file))
    if not earlier.recipe_file.is_file() or not (earlier.checkpoint_file.is_file() or trained):
        raise UserError(f"{earlier.path} holds no run to continue: it lacks a recipe, or a checkpoint or model.")

    def refusal(difference: str) -> UserError:
        return UserError(f"{earlier.path} was begun with {difference}. Give --resume with that run's own command.")

    if not earlier.path.name.startswith(experiment.name(seed)):
        raise refusal(f"another method, dataset, profile or seed: its name does not start {experiment.name(seed)}")
    # Both through today's code, so that only the settings can differ.
    asked = replace(experiment.request, method=str(earlier.recipe_file), settings={})
    recipe = resolve_recipe(asked, experiment.profile, experiment.source)
    if training_identity(recipe) != training_identity(experiment.recipe):
        raise refusal(f"other settings, which are in its {earlier.recipe_file.name}")
    if earlier.start().footage_hash not in ("", experiment.footage_hash):
        raise refusal("other training footage, or another number of processes")
