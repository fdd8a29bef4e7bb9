"""A result's scores under a protocol, with the labels and frame numbers that go with them."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from vadbench.benchmarks.evaluation.protocols import PerClip, apply_protocol
from vadbench.data.labels import label_arrays
from vadbench.data.names import clip_key
from vadbench.data.scorefile import read_own_scores
from vadbench.errors import UserError
from vadbench.registry.schema import Protocol
from vadbench.reports.sources import StoredResult


class StoredScores:
    def __init__(self, result: StoredResult) -> None:
        self.record = record = result.record
        self.columns = read_own_scores(result.scores_path)
        found = {clip: len(columns["score"]) for clip, columns in self.columns.items()}
        if found != {clip.name: clip.frames for clip in record.clips}:
            raise UserError(f"{result.scores_path} does not hold the clips and frames of the record beside it.")
        self.labels = label_arrays(record.clips)

    def under(self, protocol: Protocol) -> tuple[PerClip, PerClip]:
        """Scores and labels of the frames that the protocol counts."""
        return self._apply(protocol, self.labels)

    def frames(self, protocol: Protocol) -> PerClip:
        """The numbers of those frames."""
        return self._apply(protocol, {clip: np.arange(len(labels)) for clip, labels in self.labels.items()})[1]

    def twins(self, other: "StoredScores") -> dict[str, str]:
        """The other's name for each clip: copies of one dataset name their clips differently."""
        twins = dict(zip(sorted(self.labels, key=clip_key), sorted(other.labels, key=clip_key), strict=False))
        same = all(np.array_equal(self.labels[clip], other.labels[twin]) for clip, twin in twins.items())
        if not same or len(self.labels) != len(other.labels):
            raise UserError("The two runs differ in their labels or clips.")
        return twins

    def _apply(self, protocol: Protocol, labels: PerClip) -> tuple[PerClip, PerClip]:
        record = self.record
        return apply_protocol(protocol, self.columns, labels, record.native, record.lookahead, record.adaptation_frames)


def on_shared_frames(results: Sequence[StoredResult], protocol: Protocol) -> tuple[list[PerClip], PerClip]:
    """Each result's scores, and the labels, on the frames that all count and under the first one's names of clips."""
    stored = [StoredScores(result) for result in results]
    sides = [(each.under(protocol)[0], each.frames(protocol), stored[0].twins(each)) for each in stored]
    shared = {
        clip: reduce(np.intersect1d, [frames[twins[clip]] for _, frames, twins in sides]) for clip in stored[0].labels
    }
    scores = [
        {clip: values[twins[clip]][np.searchsorted(frames[twins[clip]], kept)] for clip, kept in shared.items()}
        for values, frames, twins in sides
    ]
    return scores, {clip: stored[0].labels[clip][kept] for clip, kept in shared.items()}
