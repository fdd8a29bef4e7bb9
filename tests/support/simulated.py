"""Simulated test sets, on which the true AUC of every method is known."""

import numpy as np
from scipy.signal import lfilter
from scipy.stats import norm

# Standard deviations of a clip's offset, of its event's strength, and of a frame's noise.
SPREADS = {"alike": (0.5, 0.5, 1.0), "uneven": (1.0, 1.0, 0.5)}
CORRELATION = 0.8


def simulate_clip(random, kind, parts):
    """Labels, and independent rows of scores that do not tell them."""
    offset, strength, noise = SPREADS[kind]
    length = random.integers(40, 120) if kind == "alike" else 20 + int(random.lognormal(3.7, 0.8))
    flags = np.arange(length) < length * random.uniform(0.1, 0.8)
    # Frames are correlated with their neighbours; the first 30 let the filter settle.
    jitter = lfilter([(1 - CORRELATION**2) ** 0.5], [1, -CORRELATION], random.normal(size=(parts, 30 + length)))[:, 30:]
    return flags, noise * jitter + random.normal(0, offset, (parts, 1)) + flags * random.normal(0, strength, (parts, 1))


def shift_for(auc, kind):
    """What abnormal frames must be raised by for this AUC over endless clips."""
    offset, strength, noise = SPREADS[kind]
    return norm.ppf(auc) * np.sqrt(2 * offset**2 + strength**2 + 2 * noise**2)
