"""Where losses, validation scores and pictures go while a run trains: its folder, and TensorBoard if asked for."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from vadbench.benchmarks.drawing import heat, write_picture
from vadbench.benchmarks.validation.scoring import Measured, Shown
from vadbench.data.validation import VALIDATION_LOG, VALIDATION_PICTURES
from vadbench.files import write_text

TENSORBOARD_FOLDER = "tensorboard"
WIDTH = 240


class Journal:
    def __init__(self, folder: Path, *, tensorboard: bool) -> None:
        self._folder, self._board = folder, None
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(str(folder / TENSORBOARD_FOLDER), flush_secs=10)

    def add_losses(self, row: Mapping[str, float]) -> None:
        if self._board:
            for name in row.keys() - {"step"}:
                self._board.add_scalar(f"training/{name}", row[name], row["step"])

    def add_validation(self, step: int, measured: Measured) -> None:
        scores = dict([("score", measured.validation.score), *measured.validation.aucs.items()])
        pictures = _pictures(measured.shown)
        self._add_row(step, scores)
        for version, picture in pictures.items():
            write_picture(self._folder / VALIDATION_PICTURES / f"{version}.jpg", picture)
        if self._board:
            for name, value in scores.items():
                self._board.add_scalar(f"validation/{name}", value, step)
            for version, picture in pictures.items():
                self._board.add_image(f"validation/{version}", picture[..., ::-1].copy(), step, dataformats="HWC")

    def close(self) -> None:
        if self._board:
            self._board.close()

    def _add_row(self, step: int, scores: Mapping[str, float]) -> None:
        """Rows from this step on are those of an attempt that got further than its last checkpoint."""
        path = self._folder / VALIDATION_LOG
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path.is_file() else []
        earlier = [line for line in lines if (first := line.partition(",")[0]).isdecimal() and int(first) < step]
        row = [str(step), *(f"{value:.6g}" for value in scores.values())]
        write_text(path, "".join(f"{line}\n" for line in [",".join(["step", *scores]), *earlier, ",".join(row)]))


def _pictures(shown: Mapping[str, Shown]) -> dict[str, np.ndarray]:
    """BGR: each frame above its error map. One scale serves all maps, so that a quiet one looks quiet."""
    hottest = max((each.error_map.max() for each in shown.values() if each.error_map is not None), default=0) or 1
    pictures = {}
    for version, each in shown.items():
        height, width, channels = each.frame.shape
        panels = [cv2.cvtColor(each.frame, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_RGB2BGR)]
        if each.error_map is not None:
            panels.append(heat(each.error_map / hottest))
        size = WIDTH, min(2 * WIDTH, max(1, WIDTH * height // width))
        pictures[version] = np.vstack([cv2.resize(panel, size) for panel in panels])
    return pictures
