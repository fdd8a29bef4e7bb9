"""The AUC in each scene, and on each type of anomaly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vadbench.benchmarks.evaluation.protocols import PerClip
from vadbench.benchmarks.evaluation.roc import Roc
from vadbench.data.labels import flags_of, label_arrays
from vadbench.data.names import natural_order
from vadbench.data.stored import ClipLabels
from vadbench.errors import UserError
from vadbench.registry.schema import Protocol
from vadbench.reports.entries import BenchmarkEntry
from vadbench.reports.scores import StoredScores
from vadbench.reports.tables.builder import TableBuilder
from vadbench.reports.tables.cells import measured_column, seed_cell
from vadbench.reports.tables.rows import Cells
from vadbench.reports.tables.table import Column, ResultTable

UNNAMED = "unnamed"
MAX_PARTS = 100
REMARKS = {
    "scene": "Each AUC pools the clips of one scene.",
    "type": "Each AUC is that of one type's abnormal frames against all normal frames.",
}


def breakdown_tables(builder: TableBuilder, by: str) -> list[ResultTable]:
    """One for each test set that has such parts, and each protocol."""
    tables = []
    for condition, name in builder.conditions.items():
        entries = {row: row.entries[condition] for row in builder.rows if condition in row.entries}
        # The newest result that knows the parts lends them to the others, which have the same labels.
        results = [result for entry in entries.values() for result in entry.results]
        knowing = [each for each in results if any(c.scene if by == "scene" else c.types for c in each.record.clips)]
        if not knowing:
            continue
        guide = StoredScores(max(knowing, key=lambda result: result.record.created))
        parts = _parts(guide.record.clips, by)
        for protocol in builder.protocols:
            columns: dict[Column, Cells] = {}
            for row, entry in entries.items():
                for part, aucs in _aucs(entry, guide, parts, protocol):
                    column = measured_column(condition, "", part, protocol, f"auc_by_{by}")
                    cell = replace(
                        seed_cell(aucs), caveats=tuple(entry.caveats), pool=str(entry.record.adaptation_frames)
                    )
                    columns.setdefault(column, {})[row] = cell
            remarks = [REMARKS[by]]
            if lacking := [part for part in parts if all(column.name != part for column in columns)]:
                remarks.append(f"Left out, as all their frames are of one class: {', '.join(lacking)}.")
            tables += builder.assemble(f"By {by} on {name}, {protocol}: measured frame-level AUC (%)", columns, remarks)
    return tables


def _parts(clips: list[ClipLabels], by: str) -> dict[str, PerClip]:
    """For each part, which frames of each clip count."""
    names = {clip.scene or UNNAMED for clip in clips} if by == "scene" else {n for clip in clips for n in clip.types}
    if len(names) > MAX_PARTS:
        raise UserError(f"The labels name {len(names)} {by}s, and a table holds {MAX_PARTS}. Merge some.")
    labels = label_arrays(clips)

    def counted(clip: ClipLabels, name: str) -> np.ndarray:
        if by == "scene":
            return np.full(clip.frames, (clip.scene or UNNAMED) == name)
        return ~labels[clip.name] | flags_of(clip.name, clip.frames, clip.types.get(name, []), "The record")

    return {name: {clip.name: counted(clip, name) for clip in clips} for name in sorted(names, key=natural_order)}


def _aucs(
    entry: BenchmarkEntry, guide: StoredScores, parts: dict[str, PerClip], protocol: Protocol
) -> Iterator[tuple[str, Sequence[float]]]:
    """Each part that holds both classes, with the AUC of each seed."""
    aucs: dict[str, list[float]] = {}
    for stored in (StoredScores(result) for result in entry.results if protocol in result.record.metrics):
        scores, labels = (np.concatenate(list(each.values())) for each in stored.under(protocol))
        frames, twins = stored.frames(protocol), stored.twins(guide)
        for name, counted in parts.items():
            kept = np.concatenate([counted[twins[clip]][numbers] for clip, numbers in frames.items()])
            if (roc := Roc.of(scores[kept], labels[kept])).has_both_classes:
                aucs.setdefault(name, []).append(roc.auc)
    yield from aucs.items()
