"""Figures made of the pictures that runs leave."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from vadbench.benchmarks.records import PICTURES_FOLDER, Picture
from vadbench.data.names import clip_key
from vadbench.progress import log
from vadbench.reports.entries import BenchmarkEntry
from vadbench.reports.figures.figure import Gallery, Strip
from vadbench.reports.sources import file_inside

THUMBNAIL = 240
MAX_PIXELS = 4096 * 4096
CROP_SHARE = 1 / 3
MAX_FRAMES = 3
OUTLINE = "#00ff66"
OUTLINED_PANELS = ("frame", "objects", "error")
CAPTIONS = {
    "frame": "frame",
    "objects": "flagged object and its track",
    "input": "network input",
    "motion": "motion",
    "memory": "memory item read",
    "output": "output",
    "output_motion": "motion of the output",
    "error": "error map",
}


def read_panel(entry: BenchmarkEntry, picture: Picture, panel: str) -> Image.Image | None:
    name = picture.panels.get(panel)
    return read_picture(file_inside(entry.results[0].folder, PICTURES_FOLDER, name) if name else None)


def read_picture(path: Path | None, side: int = THUMBNAIL) -> Image.Image | None:
    """A small copy, decoded here so that nothing but pixels reaches a page."""
    if path is None:
        return None
    try:
        with Image.open(path, formats=["JPEG", "PNG"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it has more than {MAX_PIXELS} pixels")
            image.thumbnail((side, side))
            return image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        log.warning("Picture %r is left out: %s.", str(path), error)
        return None


def _outlined(image: Image.Image, picture: Picture) -> Image.Image:
    for polygon in filter(None, picture.outlines):
        points = [(x * image.width, y * image.height) for x, y in [*polygon, polygon[0]]]
        ImageDraw.Draw(image).line(points, OUTLINE)
    return image


def _panels(entry: BenchmarkEntry, picture: Picture, names: Iterable[str]) -> list[tuple[str, Image.Image]]:
    return [
        (CAPTIONS[name], _outlined(image, picture) if name in OUTLINED_PANELS else image)
        for name in names
        if (image := read_panel(entry, picture, name))
    ]


def _at(picture: Picture) -> str:
    return f"clip {picture.clip}, frame {picture.frame}"


def _samples(entry: BenchmarkEntry, needed: str = "") -> list[Picture]:
    samples = (each for each in entry.record.pictures if each.reason == "sample")
    return [each for each in samples if not needed or needed in each.panels][:MAX_FRAMES]


def _same_frame(entry: BenchmarkEntry, picture: Picture, panel: str) -> Image.Image | None:
    """The entry's panel of the frame that another entry's picture shows."""
    own = {(clip_key(each.clip), each.frame): each for each in _samples(entry, panel)}
    same = own.get((clip_key(picture.clip), picture.frame))
    return read_panel(entry, same, panel) if same else None


def _gallery(
    name: str, title: str, where: str, caption: str, strips: Iterable[Strip], *, all_errors: bool = False
) -> Iterator[Gallery]:
    if filled := [strip for strip in strips if strip.panels]:
        errors = all_errors or any(label == CAPTIONS["error"] for strip in filled for label, _ in strip.panels)
        caption += " True regions, where known, are outlined in green."
        yield Gallery(f"{name} {where}", f"{title}: {where}", caption, filled, errors)


def stages(where: str, entries: Sequence[BenchmarkEntry], frames: int) -> Iterator[Gallery]:
    strips = (
        Strip(f"{entry.caption}: {_at(picture)}", _panels(entry, picture, CAPTIONS))
        for entry in entries
        for picture in _samples(entry)[:frames]
    )
    caption = "What each method sees and makes, on frames chosen from the labels alone."
    return _gallery("stages", "Inputs, outputs and errors", where, caption, strips)


def mistakes(where: str, entries: Sequence[BenchmarkEntry], each: int) -> Iterator[Gallery]:
    def panels(entry: BenchmarkEntry, reason: str) -> Iterator[tuple[str, Image.Image]]:
        for picture in [picture for picture in entry.record.pictures if picture.reason == reason][:each]:
            for index, (caption, image) in enumerate(_panels(entry, picture, ["frame", "objects", "error"])):
                yield f"{reason.replace('_', ' ')}: {_at(picture)}" if index == 0 else caption, image

    strips = []
    for entry in entries:
        misses, alarms = (list(panels(entry, reason)) for reason in ("miss", "false_alarm"))
        strips += [Strip(entry.caption, row) for row in ([misses + alarms] if each == 1 else [misses, alarms])]
    caption = "Misses are the abnormal frames that scored lowest; false alarms, the normal ones that scored highest."
    return _gallery("mistakes", "Worst misses and false alarms", where, caption, strips)


def error_crops(where: str, entries: Sequence[BenchmarkEntry]) -> Iterator[Gallery]:
    """One region of one frame, in the error map of every method that has one."""
    leader = next((entry for entry in entries if _samples(entry, "error")), None)
    if leader is None:
        return iter(())
    strips = []
    for picture in _samples(leader, "error"):
        maps = [(entry.caption, image) for entry in entries if (image := _same_frame(entry, picture, "error"))]
        frame = read_panel(leader, picture, "frame")
        if frame is None or len(maps) < 2:
            continue
        maps = [(label, image.resize(frame.size)) for label, image in maps]
        box = _busiest_box([image for _, image in maps])
        crops = [
            (label, _outlined(image, picture).resize(frame.size, box=box))
            for label, image in [("region", frame), *maps]
        ]
        ImageDraw.Draw(frame).rectangle(box, outline="yellow", width=2)
        strips.append(Strip(_at(picture), [("frame", frame), *crops]))
    caption = "The region where the methods agree on the largest error. Each map has its own colour scale."
    return _gallery("error crops", "The same error crop across methods", where, caption, strips, all_errors=True)


def _busiest_box(maps: Sequence[Image.Image]) -> tuple[int, int, int, int]:
    width, height = maps[0].size
    across, down = (max(1, round(side * CROP_SHARE)) for side in (width, height))
    # Most of a map is background, so heat is the distance from the usual colour, whatever the colour map.
    pixels = np.stack([np.asarray(image, dtype=np.float32) for image in maps])
    heats = np.abs(pixels - np.median(pixels[:, ::4, ::4], axis=(1, 2), keepdims=True)).mean(axis=3)
    blur = ImageFilter.GaussianBlur(across / 16)
    spread = np.array([Image.fromarray(heat.astype(np.uint8)).filter(blur) for heat in heats], dtype=np.float32)
    # A product, so that one noisy method cannot choose the region alone.
    y, x = divmod(int(np.log1p(spread).sum(axis=0).argmax()), width)
    left, top = min(max(x - across // 2, 0), width - across), min(max(y - down // 2, 0), height - down)
    return left, top, left + across, top + down


def motion_loss(where: str, entries: Sequence[BenchmarkEntry]) -> Iterator[Gallery]:
    pairs = [
        (full, without)
        for without in entries
        if "motion_loss" in without.record.about.figures
        for full in entries
        if (full.record.method, full.settings) == (without.record.about.variant_of, without.settings)
    ]
    if not pairs:
        return iter(())
    full, without = min(pairs, key=lambda pair: len(pair[0].settings))
    strips = []
    for picture in _samples(full, "output_motion"):
        flows = [
            (f"flow of the output, {label} the motion loss", image)
            for label, entry in (("without", without), ("with", full))
            if (image := _same_frame(entry, picture, "output_motion"))
        ]
        if len(flows) == 2:
            strips.append(Strip(_at(picture), [*_panels(full, picture, ["frame", "motion"]), *flows]))
    caption = "The flow between real frames, and between the frames that the model makes."
    return _gallery("motion loss", "Flow with and without the motion loss", where, caption, strips)
