import cv2
import numpy as np


def heat(shares: np.ndarray) -> np.ndarray:
    """An error map from 0 to 1 as BGR."""
    return cv2.applyColorMap((np.sqrt(shares.clip(0, 1)) * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)
