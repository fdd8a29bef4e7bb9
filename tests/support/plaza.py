"""Generated tracks of people on a plaza, with one who runs, and footage of them."""

import json

import numpy as np

from tests.support.tiny import write_clip
from vadbench.registry.tracks import Tracks

SIZE, LENGTH, RUNNING, RUNNER = (96, 128), 60, range(25, 45), 9


def people(seed, runner=False):
    """Rows of frame (from 0), id, left, top, width, height, in the order of the frames."""
    random, rows = np.random.default_rng(seed), []
    for person, top in enumerate((6, 66), 1):
        left, speed = random.uniform(10, 40), random.uniform(0.8, 1.2)
        rows += [(frame, person, left + speed * frame, top, 10, 22) for frame in range(LENGTH)]
    rows += [(frame, RUNNER, 8 + 4 * (frame - RUNNING.start), 36, 10, 22) for frame in RUNNING if runner]
    rows = np.array(sorted(rows))
    rows[:, 2:] += random.normal(0, 0.2, (len(rows), 4))
    return rows.round(1)


def as_tracks(rows, length=LENGTH):
    corners = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:]]).astype(np.float32)
    columns = {"confidence": np.ones(len(rows), np.float32)}
    return Tracks(rows[:, 0].astype(int), rows[:, 1].astype(int), corners, length, SIZE, columns)


def mot_text(rows, first=1, separator=",", tail=(1, -1, -1, -1)):
    return "".join(separator.join(f"{cell:g}" for cell in (frame + first, *row, *tail)) + "\n" for frame, *row in rows)


def alphapose_text(rows, bent=lambda frame, person: False):
    """Three joints, of which the middle one stands further right for a bent person."""
    entries = []
    for frame, person, left, top, width, height in rows.tolist():
        shares = [(0, 0), (0.9 if bent(frame, person) else 0.3 + 0.01 * (left % 3), 0.5), (1, 1)]
        joints = [value for x, y in shares for value in (left + x * width, top + y * height, 0.9)]
        box = [left, top, width, height]
        entries.append(
            {"image_id": f"{frame:.0f}.jpg", "keypoints": joints, "box": box, "idx": int(person), "score": 2}
        )
    return json.dumps(entries)


def filmed(rows):
    ground = np.random.default_rng(0).integers(60, 80, SIZE, dtype=np.uint8)
    frames, coat = np.repeat(ground[None], LENGTH, 0), np.random.default_rng(1).integers(130, 250, (22, 10))
    for frame, _, left, top in rows[:, :4].round().astype(int):
        frames[frame, top : top + 22, left : left + 10] = coat
    return frames


CLIPS = {"training": {f"t{n}": people(n) for n in range(4)}, "testing": {"a": people(8, True), "b": people(9, True)}}


def write_plaza(folder, *, text=mot_text, suffix=".txt", video=False):
    for split, clips in CLIPS.items():
        for name, rows in clips.items():
            if text:
                (folder / "tracks" / split).mkdir(parents=True, exist_ok=True)
                (folder / "tracks" / split / f"{name}{suffix}").write_text(text(rows))
            if video:
                write_clip(folder / split / name, filmed(rows))
    events = "".join(f"{name},{RUNNING.start},{RUNNING.stop - 1}\n" for name in CLIPS["testing"])
    (folder / "labels.csv").write_text(f"clip,start,end\n{events}")
    return folder
