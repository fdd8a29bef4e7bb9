"""A run's validation score along its training, and the anomalies that it was measured on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vadbench.data.validation import NORMAL, VALIDATION_LOG, VALIDATION_PICTURES, Validation, in_words
from vadbench.reports.figures.figure import Chart, Curve, Gallery, Plot, ReportFigure, Strip
from vadbench.reports.figures.galleries import THUMBNAIL, read_picture
from vadbench.reports.sources import file_inside


def validation_figures(run_dir: Path, validation: Validation | None) -> Iterator[ReportFigure]:
    if not validation:
        return
    names = ["mean", *map(in_words, validation.aucs)]
    if len(rows := _rows(file_inside(run_dir, VALIDATION_LOG), 1 + len(names))) > 1:
        steps, *scores = rows.T
        plot = Plot("", [Curve(steps.tolist(), (100 * each).tolist()) for each in scores], (0, steps.max()), (0, 100))
        caption = "Made anomalies against the held-out footage that they were made of."
        yield Chart("validation", "Validation", caption, "Step", "AUC (%)", names, [plot], height=0.5)
    files = {name: file_inside(run_dir, VALIDATION_PICTURES, f"{name}.jpg") for name in (NORMAL, *validation.aucs)}
    panels = [(in_words(name), image) for name, file in files.items() if (image := read_picture(file, 2 * THUMBNAIL))]
    if panels:
        caption = "The scored frame, above any error map. A change of speed or direction shows in the map alone."
        yield Gallery("made", "Made anomalies", caption, [Strip("A held-out excerpt", panels)])


def _rows(path: Path | None, columns: int) -> np.ndarray:
    """Damaged ones are left out."""
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path else []
    whole = [line for line in lines if line.count(",") == columns - 1 and "#" not in line]
    rows = np.genfromtxt(whole, delimiter=",", ndmin=2) if whole else np.empty((0, columns))
    return rows[np.isfinite(rows).all(1) & (rows[:, 0] > 0)]
