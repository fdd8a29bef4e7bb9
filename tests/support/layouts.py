"""Tiny generated clips in each layout that users have, with the benchmarks' real test names, lengths and labels.

A dot moves through every clip, and abnormal frames also hold a bright block, so a test can see from the pixels whether
frames and labels line up. Repeated images and videos are hard links: unlink a file before changing it.
`real` is the folder of real label files, the `data_root` fixture.
"""

import os
import shutil
import tarfile
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat, savemat

from vadbench.data.datasets.public import UCSD_FOLDER
from vadbench.data.datasets.reader import readers

SIZE = (24, 32)
PERIOD = 8
PED2_TRAINING = (120, 150, 150, 180, 180, 150, 150, 120, 180, 180, 180, 180, 180, 150, 150, 150)
RANGE_FILES = {"ped1": "UCSDped1/ped1.mat", "ped2": "UCSDped2/ped2.mat", "avenue": "Avenue/avenue.mat"}


def picture(index, abnormal=False):
    frame = np.full(SIZE, 60, np.uint8)
    left = 4 * (index % PERIOD)
    frame[18:22, left : left + 4] = 130
    if abnormal:
        frame[:16, 16 * (index % 2) :][:, :16] = 250
    return frame


def looks_abnormal(frame):
    return bool(frame.max() > 200)


def write_video(path, frames, codec="MJPG", fps=25):
    """Frames are grey or BGR."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = [cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame for frame in frames]
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), fps, frames[0].shape[1::-1])
    assert writer.isOpened()
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def write_images(folder, frames, pattern="{:03}.png", first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, first):
        path = folder / pattern.format(number)
        path.write_bytes(cv2.imencode(path.suffix.lower(), frame)[1].tobytes())
    return folder


class Writer:
    """Writes clips from their labels, each distinct file once."""

    def __init__(self):
        self.written = {}

    def frames(self, folder, flags, pattern="{:03}.jpg", first=0):
        folder.mkdir(parents=True)
        for index, flag in enumerate(np.asarray(flags, bool).tolist()):
            key, name = (index % PERIOD, flag, pattern), pattern.format(index + first)
            if key in self.written:
                os.link(self.written[key], f"{folder}/{name}")
            else:
                self.written[key] = write_images(folder, [picture(index, flag)], pattern, index + first) / name

    def video(self, path, flags):
        key = np.asarray(flags, bool).tobytes(), path.suffix
        if key in self.written:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to(self.written[key])
        else:
            self.written[key] = write_video(path, [picture(*frame) for frame in enumerate(flags)], "XVID")

    def clip(self, folder, name, flags, style):
        """`style` is the level between the split and its clips: frames, videos, or none."""
        if style == "videos":
            self.video(folder / style / f"{name}.avi", flags)
        else:
            self.frames(folder / style / name, flags)


def real_labels(name, real):
    """A benchmark's labels by community clip name, read without vadbench's readers."""
    if name == "sht":
        masks = sorted((real / "ShanghaiTech/testing/test_frame_mask").glob("*.npy"))
        return {path.stem: np.load(path).astype(bool) for path in masks}
    labels = {}
    cells = loadmat(real / RANGE_FILES[name])["gt"].ravel()
    for number, (cell, length) in enumerate(zip(cells, readers()[name].test_lengths, strict=True), 1):
        frame = np.arange(1, length + 1)[:, None]
        labels[f"{number:02}"] = ((cell[0] <= frame) & (frame <= cell[1])).any(axis=1)
    return labels


def training_clips(name):
    """All-normal labels by clip name, with the real number of clips and of frames."""
    whole = readers()[name]
    count = whole.whole_clips["training"]
    lengths = PED2_TRAINING if name == "ped2" else map(len, np.array_split(range(whole.train_frames), count))
    names = [f"{n % 13 + 1:02}_{n // 13 + 1:03}" if name == "sht" else f"{n + 1:02}" for n in range(count)]
    return {clip: np.zeros(length, bool) for clip, length in zip(names, lengths, strict=True)}


def community(folder, name, real, training="frames", testing="frames"):
    writer = Writer()
    for clip, flags in training_clips(name).items():
        writer.clip(folder / "training", clip, flags, training)
    for clip, flags in real_labels(name, real).items():
        writer.clip(folder / "testing", clip, flags, testing)
    if name == "sht":
        _copy_files(real / "ShanghaiTech/testing/test_frame_mask", folder / "testing/test_frame_mask")
    else:
        shutil.copyfile(real / RANGE_FILES[name], folder / f"{name}.mat")
    return folder


def official(root, name, real):
    """The benchmark as its authors' archives unpack under `root`. Returns its folder."""
    if name == "sht":
        return community(root / "shanghaitech", name, real, training="videos")
    writer = Writer()
    splits = training_clips(name), real_labels(name, real)
    if name == "avenue":
        folder = root / "Avenue Dataset"
        for split, clips in zip(("training_videos", "testing_videos"), splits, strict=True):
            for clip, flags in clips.items():
                writer.video(folder / split / f"{clip}.avi", flags)
        _avenue_masks(root / "ground_truth_demo/testing_label_mask", splits[1])
        return folder
    folder = root / UCSD_FOLDER / f"UCSD{name}"
    for split, clips in zip(("Train", "Test"), splits, strict=True):
        for clip, flags in clips.items():
            frames = folder / split / f"{split}{int(clip):03}"
            writer.frames(frames, flags, "{:03}.tif", first=1)
            for litter in (".DS_Store", "._001.tif", "Thumbs.db"):
                (frames / litter).write_bytes(b"\0\5\26\7")
    writer.frames(folder / "Test/Test003_gt", splits[1]["03"], "{:03}.bmp", first=1)
    for suffix, data in _ucsd_scripts(name, real).items():
        (folder / "Test" / f"UCSD{name}{suffix}").write_bytes(data)
    return folder


def own(folder, labels="clip,start,end\n01,10,19\n", style="", lengths=(30, 24)):
    """A user's dataset: training clips a and b, test clips 01 (abnormal from 10 to 19) and 02."""
    writer = Writer()
    for name in "ab":
        writer.clip(folder / "training", name, np.zeros(32, bool), style)
    for number, length in enumerate(lengths, 1):
        writer.clip(folder / "testing", f"{number:02}", (np.arange(length) // 10 == 1) & (number == 1), style)
    (folder / "labels.csv").write_bytes(labels.encode())
    return folder


def cut_in_half(path):
    data = path.read_bytes()
    path.unlink()
    path.write_bytes(data[: len(data) // 2])


def save_cells(path, key, matrices):
    cells = np.empty((1, len(matrices)), object)
    for index, matrix in enumerate(matrices):
        cells[0, index] = np.asarray(matrix)
    savemat(path, {key: cells})


def _avenue_masks(folder, labels):
    """Small masks: the real ones unpack to 3.5 GB."""
    folder.mkdir(parents=True)
    for clip, flags in labels.items():
        masks = [(picture(*frame)[::8, ::8] > 200).astype(np.uint8) for frame in enumerate(flags)]
        save_cells(folder / f"{int(clip)}_label.mat", "volLabel", masks)


_SCRIPTS = {}


def _ucsd_scripts(name, real):
    if not _SCRIPTS:
        with tarfile.open(real / "ucsd_ground_truth.tar.xz", "r|xz") as archive:
            for member in archive:
                if member.name.endswith((".m", ".m~")):
                    _SCRIPTS[Path(member.name).name] = archive.extractfile(member).read()
    return {suffix: _SCRIPTS[f"UCSD{name}{suffix}"] for suffix in (".m", ".m~")}


def _copy_files(source, target):
    """Without the source's modes, which may be read-only."""
    target.mkdir(parents=True)
    for path in source.iterdir():
        shutil.copyfile(path, target / path.name)
