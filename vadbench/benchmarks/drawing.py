"""What the pictures of testing and of validation share."""

from pathlib import Path

import cv2
import numpy as np

from vadbench.files import write_bytes


def heat(shares: np.ndarray) -> np.ndarray:
    """An error map from 0 to 1 as BGR."""
    return cv2.applyColorMap((np.sqrt(shares.clip(0, 1)) * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)


def write_picture(path: Path, colours: np.ndarray) -> None:
    write_bytes(path, cv2.imencode(".jpg", colours)[1].tobytes())
