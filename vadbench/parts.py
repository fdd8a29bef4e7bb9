"""The interfaces that a component of your own subclasses."""

from vadbench.benchmarks.evaluation.evaluator import (
    EvalContext as EvalContext,
    Evaluator as Evaluator,
    ScoredClip as ScoredClip,
)
from vadbench.data.datasets.reader import Archive as Archive, DatasetReader as DatasetReader
from vadbench.data.regions import Regions as Regions
from vadbench.registry.capabilities import RatioMethod as RatioMethod
from vadbench.registry.method import (
    Batch as Batch,
    Component as Component,
    Extractor as Extractor,
    Footage as Footage,
    Method as Method,
    Scores as Scores,
    View as View,
)
from vadbench.registry.objects import (
    ObjectMethod as ObjectMethod,
    ObjectScores as ObjectScores,
    ObjectSource as ObjectSource,
    Tracker as Tracker,
)
from vadbench.registry.tracks import Tracks as Tracks
from vadbench.zoo.feature_bank.interfaces import Bank as Bank, Cells as Cells, Features as Features
from vadbench.zoo.motion.interfaces import Motion as Motion
from vadbench.zoo.objects.interfaces import (
    Density as Density,
    ObjectFeatures as ObjectFeatures,
    PixelFeatures as PixelFeatures,
)
from vadbench.zoo.restoration.interfaces import (
    Attempt as Attempt,
    Decoder as Decoder,
    Encoder as Encoder,
    Fusion as Fusion,
    Images as Images,
    InputCorruption as InputCorruption,
    Loss as Loss,
    Memory as Memory,
    Network as Network,
    PseudoAnomaly as PseudoAnomaly,
    Readout as Readout,
    Skip as Skip,
)
from vadbench.zoo.scorers import Scorer as Scorer

__all__ = [name for name in dir() if name[0].isupper()]
