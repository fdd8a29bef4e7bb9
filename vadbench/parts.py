"""The interfaces that a component of your own subclasses."""

from vadbench.registry.bank_parts import Bank, Cells, Features, RatioMethod
from vadbench.registry.method import Batch, Footage, Method, Scores, View
from vadbench.registry.parts import (
    Attempt,
    Decoder,
    Encoder,
    Fusion,
    Images,
    InputCorruption,
    Loss,
    Memory,
    Motion,
    Network,
    PseudoAnomaly,
    Readout,
    Scorer,
    Skip,
)

__all__ = [
    "Attempt",
    "Bank",
    "Batch",
    "Cells",
    "Decoder",
    "Encoder",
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
    "Scorer",
    "Scores",
    "Skip",
    "View",
]
