"""The interfaces that a component of your own subclasses."""

from vadbench.benchmarks.evaluation.evaluator import EvalContext, Evaluator, ScoredClip
from vadbench.data.datasets.reader import Archive, DatasetReader
from vadbench.registry.capabilities import RatioMethod
from vadbench.registry.method import Batch, Component, Extractor, Footage, Method, Scores, View
from vadbench.zoo.feature_bank.interfaces import Bank, Cells, Features
from vadbench.zoo.motion.interfaces import Motion
from vadbench.zoo.restoration.interfaces import (
    Attempt,
    Decoder,
    Encoder,
    Fusion,
    Images,
    InputCorruption,
    Loss,
    Memory,
    Network,
    PseudoAnomaly,
    Readout,
    Skip,
)
from vadbench.zoo.scorers import Scorer

__all__ = [
    "Archive",
    "Attempt",
    "Bank",
    "Batch",
    "Cells",
    "Component",
    "DatasetReader",
    "Decoder",
    "Encoder",
    "EvalContext",
    "Evaluator",
    "Extractor",
    "Features",
    "Footage",
    "Fusion",
    "Images",
    "InputCorruption",
    "Loss",
    "Memory",
    "Method",
    "Motion",
    "Network",
    "PseudoAnomaly",
    "RatioMethod",
    "Readout",
    "ScoredClip",
    "Scorer",
    "Scores",
    "Skip",
    "View",
]
