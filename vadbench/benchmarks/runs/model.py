"""Puts a trained model into a run folder: by training, by resuming, or from a twin that has the same weights."""

from pathlib import Path

from vadbench.benchmarks.devices import describe, training_precision
from vadbench.benchmarks.evaluation.scorefile import write_scores
from vadbench.benchmarks.records import write_stored
from vadbench.benchmarks.runs.experiment import Experiment
from vadbench.benchmarks.runs.folder import RunFolder, RunInfo
from vadbench.benchmarks.runs.places import trained_twin
from vadbench.benchmarks.training.trainer import Trained, train
from vadbench.benchmarks.training.weights import save_weights
from vadbench.files import write_bytes, write_text
from vadbench.progress import log
from vadbench.registry.recipes import recipe_yaml


def help_leader(experiment: Experiment, seed: int) -> None:
    """The other processes' side of `store_model`."""
    if checkpoint := experiment.team.broadcast(""):
        _train(experiment, seed, Path(checkpoint))


def store_model(experiment: Experiment, folder: RunFolder, seed: int, *, needed: bool) -> None:
    """Called also when nothing is `needed`, since the other processes wait to hear that."""
    recipe = experiment.recipe
    twin = trained_twin(folder, experiment.model_key(seed)) if needed else None
    experiment.team.broadcast(str(folder.checkpoint_file) if needed and not twin else "")
    if needed:
        write_text(folder.recipe_file, recipe_yaml(recipe, experiment.profile))
        if twin:
            log.info("Taking the trained weights of %s", twin.path)
            trained = train(recipe, experiment.source.train, seed, experiment.device, weights=twin.weights_file)
            write_bytes(folder.log_file, twin.log_file.read_bytes())
            ours = {"recipe": recipe, "profile": experiment.profile, "train": experiment.source.name}
            info = twin.info().model_copy(update=ours)
        else:
            log.info("Training into %s", folder.path)
            trained = _train(experiment, seed, folder.checkpoint_file)
            folder.write_log(trained.state.log)
            info = _describe(experiment, seed, trained)
        save_weights(trained.method, folder.weights_file)
        if trained.normal_scores:
            write_scores(folder.normal_scores_file, trained.normal_scores)
        write_stored(info, folder.info_file)
    folder.checkpoint_file.unlink(missing_ok=True)


def _train(experiment: Experiment, seed: int, checkpoint: Path) -> Trained:
    clips = experiment.source.train
    return train(experiment.recipe, clips, seed, experiment.device, world=experiment.team, checkpoint=checkpoint)


def _describe(experiment: Experiment, seed: int, trained: Trained) -> RunInfo:
    clips = experiment.source.train
    return RunInfo(
        recipe=experiment.recipe,
        profile=experiment.profile,
        seed=seed,
        train=experiment.source.name,
        model_key=experiment.model_key(seed),
        parameters=trained.method.trained_parameters(),
        steps=trained.state.step,
        processes=experiment.team.size,
        training_frames=trained.footage.frames,
        seconds=trained.state.seconds,
        device=describe(experiment.device),
        precision=training_precision(experiment.recipe.train.precision, experiment.device),
        frame_rates=sorted({clip.fps for clip in clips if clip.fps}),
        frame_sizes=sorted({clip.size for clip in clips}),
        repaired_frames=[frame for clip in clips for frame in clip.repaired],
    )
