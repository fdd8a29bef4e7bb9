"""One trained model on one test set: scores, metrics, pictures and the record."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version

import cv2

from vadbench import __version__
from vadbench.benchmarks.evaluation.metrics import measure_protocols
from vadbench.benchmarks.evaluation.pixel import PixelMeter
from vadbench.benchmarks.records import PICTURES_FOLDER, RECORD_FILE, SCORES_FILE, Record
from vadbench.benchmarks.runs.experiment import Experiment, Target
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.benchmarks.runs.pictures import choose_frames, save_pictures
from vadbench.benchmarks.runs.scoring import score_clips
from vadbench.data.scorefile import SCORE, write_scores
from vadbench.data.stored import write_stored
from vadbench.engine.devices import describe
from vadbench.engine.stopwatch import Stopwatch
from vadbench.engine.streams import Engine
from vadbench.engine.training.few_shot import Adapter
from vadbench.engine.tuned import tuned_engine
from vadbench.files import file_hash
from vadbench.progress import log


def score_target(experiment: Experiment, target: Target, folder: RunFolder) -> None:
    request, recipe, dataset, info = experiment.request, experiment.recipe, target.dataset, folder.info()
    seconds, stopwatch = dict(info.seconds), Stopwatch()
    # From the file also when it was just trained: a resumed run and an unbroken one then score the same model.
    method = folder.load_method(experiment.device)
    adapter = Adapter(method, recipe, request.shots, info.seed, experiment.device) if request.shots else None
    if adapter:
        engine = Engine(method, recipe.scoring, experiment.device)
    else:
        engine = tuned_engine(method, recipe, experiment.device, experiment.source.train)
    pixels = PixelMeter(target.masks) if target.masks and not adapter else None
    scores = score_clips(engine, target.shots, adapter=adapter, on_maps=None)
    stopwatch.add_lap(seconds, "score")

    place, labels = folder.result_folder(target.folder_name), dataset.labels
    write_scores(place / SCORES_FILE, scores)
    raw = {clip: columns[SCORE] for clip, columns in scores.items()}
    # Each clip had its own adapted weights, which are gone.
    shown = (
        []
        if adapter or method.reads == "nothing"
        else choose_frames(raw, labels.frames, engine.first_scored, method.lookahead)
    )
    mix = recipe.native.mix or (method.cue_weights if recipe.native.per_cue else {})
    native = recipe.native.model_copy(update={"mix": mix})
    lookahead = method.lookahead * max(round(shot.whole.length / shot.length) for shot in target.shots)
    record = Record(
        method=recipe.name,
        about=recipe.about,
        settings={**request.settings, **({"processes": str(info.processes)} if info.processes > 1 else {})},
        recipe_hash=experiment.recipe_hash,
        code_hash=experiment.code_hash,
        continued_from=info.continued_from,
        train=experiment.source.name,
        test=dataset.name,
        profile=experiment.profile,
        seed=info.seed,
        shots=request.shots,
        adaptation_frames=target.adaptation_frames,
        partial=experiment.source.partial_train or dataset.partial_test,
        own_dataset=dataset.kind == "own",
        lookahead=lookahead,
        temporal_filter=method.temporal_filter,
        native=native,
        metrics=measure_protocols(scores, labels.frames, native, lookahead, target.adaptation_frames),
        pixel=pixels.result() if pixels else None,
        clips=labels.ranges(),
        label_source=labels.source,
        labels_hash=labels.labels_hash,
        clips_hash=labels.clips_hash,
        train_clips_hash=experiment.source.train_clips_hash,
        pixels_hash=target.pixels_hash,
        masks_hash=target.masks_hash,
        weights_hash=info.weights_hash,
        scores_hash=file_hash(place / SCORES_FILE),
        repaired_frames=info.repaired_frames + [frame for clip in dataset.test for frame in clip.repaired],
        retimed_clips=[shot.whole.name for shot in target.shots if shot.is_retimed],
        pictures=save_pictures(
            engine, {shot.whole.name: shot for shot in target.shots}, shown, place / PICTURES_FOLDER
        ),
        parameters=info.parameters,
        parts={slot: part.type for slot, part in recipe.parts.items()},
        command=request.command(experiment.profile, info.seed, target.asked_as),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        device=f"{describe(experiment.device)}; trained in {info.precision}, scored in {engine.precision}",
        versions=_versions(),
        seconds=seconds,
    )
    for damage in record.repaired_frames:
        log.warning("Damaged footage: %s", damage)
    write_stored(record, place / RECORD_FILE)


def _versions() -> dict[str, str]:
    ours = {"vadbench": __version__, "python": platform.python_version(), "opencv": cv2.__version__}
    return ours | {package: version(package) for package in ("torch", "numpy", "timm")}
