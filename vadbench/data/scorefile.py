"""The score file that a run writes: `clip,frame,score` and a column for each cue."""

import csv
import gzip
import io
import warnings
from pathlib import Path

import numpy as np

from vadbench.data.spreadsheet import as_text_cell, from_text_cell, read_bytes
from vadbench.errors import UserError
from vadbench.files import write_bytes

# Clip, then column, then a value for every frame. The column "score" is always there; the others are cues.
ClipScores = dict[str, dict[str, np.ndarray]]
SCORE = "score"


def write_scores(path: Path, scores: ClipScores) -> None:
    """Write the file whole or not at all, compressed if its name ends in .gz."""
    columns = list(dict.fromkeys([SCORE, *next(iter(scores.values()), ())]))
    text = io.StringIO()
    text.write(",".join(map(quoted_cell, ["clip", "frame", *columns])) + "\n")
    for clip, values in scores.items():
        name = quoted_cell(clip)
        rows = zip(*(_digits(values[column]) for column in columns), strict=True)
        text.writelines(f"{name},{frame},{','.join(row)}\n" for frame, row in enumerate(rows))
    data = text.getvalue().encode()
    write_bytes(path, gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)


def read_own_scores(path: Path) -> ClipScores:
    """Read what `write_scores` wrote, as float64. For other tools' files, see `benchmarks/evaluation/external.py`."""
    try:
        text = io.StringIO(read_bytes(path).decode("utf-8-sig"), newline="")
        header = [from_text_cell(cell) for cell in next(csv.reader(text), [])]
        if header[:3] != ["clip", "frame", SCORE]:
            raise ValueError("it does not start with clip,frame,score")
        layout = np.dtype([("clip", object), ("frame", np.int64), ("values", np.float64, (len(header) - 2,))])
        with warnings.catch_warnings(action="error", category=UserWarning):  # A file with no rows only warns.
            rows = np.loadtxt(text, layout, delimiter=",", quotechar='"', comments=None, ndmin=1)
        scores: ClipScores = {}
        for clip in np.split(rows, np.flatnonzero(rows["clip"][1:] != rows["clip"][:-1]) + 1):
            name = from_text_cell(clip["clip"][0])
            if name in scores or not np.array_equal(clip["frame"], np.arange(len(clip))):
                raise ValueError(f"the frames of clip '{name}' are not all there, in order")
            scores[name] = dict(zip(header[2:], np.ascontiguousarray(clip["values"].T), strict=True))
            require_finite(name, scores[name][SCORE], str(path))
    except (ValueError, UserWarning, csv.Error) as error:
        raise UserError(f"{path} is damaged: {str(error).rstrip('.')}.") from None
    return scores


def require_finite(clip: str, values: np.ndarray, where: str, first_frame: int = 0) -> None:
    bad = np.flatnonzero(~np.isfinite(values))
    if len(bad):
        raise UserError(
            f"{where}: clip '{clip}', frame {bad[0] + first_frame} has the score {values[bad[0]]}. "
            "Every frame needs a finite score."
        )


def quoted_cell(text: str) -> str:
    cell = as_text_cell(text)
    # Spreadsheets in many countries split on semicolons, after which a formula could start.
    needs_quotes = any(character in cell for character in ',;"\t\r\n')
    return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell


def _digits(values: np.ndarray) -> list[str]:
    """Enough digits to give back the very value."""
    values = np.asarray(values)
    return list(map(repr if values.dtype == np.float64 else "{:.9g}".format, values.tolist()))
