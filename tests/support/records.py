"""Result folders for tests of reports, with no training."""

import numpy as np
from PIL import Image

from vadbench.benchmarks.evaluation.metrics import measure
from vadbench.benchmarks.evaluation.protocols import apply_protocol
from vadbench.benchmarks.records import PICTURES_FOLDER, RECORD_FILE, SCORES_FILE, Picture, Record
from vadbench.data.labels import Labels, label_arrays
from vadbench.data.scorefile import write_scores
from vadbench.data.stored import ClipLabels, write_stored
from vadbench.registry.schema import PROTOCOLS, About, Native

PANELS = ("frame", "input", "output", "error", "motion", "output_motion")


def make_clips(count=6, frames=40, prefix=""):
    return [
        ClipLabels(name=f"{prefix}{number + 1:02d}", frames=frames, abnormal=[(frames // 4 + number % 5, frames // 2)])
        for number in range(count)
    ]


def make_result(folder, method="blur_memory", *, skill=1.5, auc=None, clips=None, about=None, pictured=False, **fields):
    """Write a result whose abnormal frames score `skill` deviations higher. `auc` overwrites what the record says."""
    clips = clips or make_clips()
    labels = label_arrays(clips)
    fields = {"test": "ped2", "profile": "cpu", "seed": 0, "partial": False, "native": Native(), **fields}
    random = np.random.default_rng([fields["seed"], *method.encode()])
    scores = {clip: {"score": skill * flags + random.normal(size=len(flags))} for clip, flags in labels.items()}
    metrics = {}
    for protocol in PROTOCOLS:
        counted = apply_protocol(protocol, scores, labels, fields["native"], 0, fields.get("adaptation_frames", 0))
        metrics[protocol] = measure(*counted, draws=50)
        if auc is not None:
            metrics[protocol] = metrics[protocol].model_copy(update={"auc": auc, "ci95": (auc - 0.02, auc + 0.01)})
    hashes = Labels(labels, "test")
    defaults = {
        "train": fields["test"],
        "recipe_hash": f"hash of {method} {fields.get('settings')}",
        "label_source": "labels.csv",
        "labels_hash": hashes.labels_hash,
        "clips_hash": hashes.clips_hash,
        "pictures": _draw_pictures(folder, clips[0].name) if pictured else [],
    }
    record = Record(method=method, about=About(**about or {}), metrics=metrics, clips=clips, **{**defaults, **fields})
    write_scores(folder / SCORES_FILE, scores)
    write_stored(record, folder / RECORD_FILE)
    return folder


def make_control(folder, method="copy_last", **fields):
    return make_result(folder, method, about={"fidelity": "control", "family": "control"}, **fields)


def _draw_pictures(folder, clip):
    """Dark panels with one bright patch near the lower right corner."""
    (folder / PICTURES_FOLDER).mkdir(parents=True)
    image = Image.new("RGB", (90, 60), "navy")
    image.paste("yellow", (64, 40, 76, 50))
    for panel in PANELS:
        image.save(folder / PICTURES_FOLDER / f"{panel}.png")
    panels = {panel: f"{panel}.png" for panel in PANELS}
    reasons = ("sample", "miss", "false_alarm")
    return [Picture(reason=reason, clip=clip, frame=12 + index, panels=panels) for index, reason in enumerate(reasons)]
