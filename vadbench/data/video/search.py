"""Finding the clips below a folder: every file that decodes, and every folder of frames, at any depth."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vadbench.data.names import VIDEO_SUFFIXES, is_hidden, listed, natural_order
from vadbench.data.video.clips import clip_name, open_clip
from vadbench.data.video.numbering import is_image
from vadbench.errors import UserError
from vadbench.progress import log

MAX_DEPTH = 32
MOST_NAMED = 30
# Up to so many loose images beside each clip are taken for thumbnails, not for frames.
MAX_STILLS_A_CLIP = 3
MASK_FOLDERS = ("test_frame_mask", "test_pixel_mask")
# After the name of a clip beside it.
MASK_SUFFIXES = ("_annotations", "_annotation", "_mask", "_masks", "_label", "_labels")


@dataclass
class Found:
    """`clips` also holds what should be a clip and may not open, so that it is refused by name."""

    root: Path
    clips: list[Path] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)


def search(root: Path, leave_out: Collection[Path] = ()) -> Found:
    """The clips in a folder. Its own images are no clip."""
    found = Found(root)
    _search(root, found, {path.resolve() for path in leave_out}, ())
    return found


def search_footage(path: Path) -> Found:
    """The clips at a path: a video, a folder of frames, or a tree of either."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a video file or a folder of frames.")
    found = Found(path)
    if path.is_dir() and _search(path, found, set(), ()):
        found.clips.append(path)
    # A recorder leaves folders for the hours in which it recorded nothing.
    found.clips = [clip for clip in found.clips if not _is_empty_folder(clip)] or [path]
    return found


def name_passed_over(paths: Sequence[Path]) -> None:
    if paths:
        log.warning("No video, and passed over: %s.", listed(paths, MOST_NAMED))


def _search(folder: Path, found: Found, leave_out: set[Path], above: tuple[Path, ...]) -> bool:
    """Add what is in the folder, and say whether it is itself a folder of frames."""
    real, before = folder.resolve(), len(found.clips)
    if real in above or real in leave_out:
        return False
    if len(above) > MAX_DEPTH:
        raise UserError(f"{folder} lies more than {MAX_DEPTH} folders deep, which is the limit.")
    try:
        inside = [name for name in os.listdir(folder) if not is_hidden(name)]  # noqa: PTH208  Paths are slow to make.
    except PermissionError:
        return True
    images = set(filter(is_image, inside))
    others = [folder / name for name in sorted(sorted(set(inside) - images), key=natural_order)]
    names = {clip_name(path).lower() for path in others}
    for path in others:
        if not path.is_dir():
            (found.clips if _is_video(path) else found.passed_over).append(path)
        elif _holds_masks(path.name.lower(), names):
            continue
        elif _search(path, found, leave_out, (*above, real)) or _is_empty_folder(path):
            found.clips.append(path)
    clips = len(found.clips) - before
    if clips and len(images) > MAX_STILLS_A_CLIP * clips and not above:
        raise UserError(
            f"{folder} holds both {len(images)} images and {found.clips[before].name}. "
            "If the images are a clip's frames, give them a folder of their own."
        )
    is_clip = len(images) > MAX_STILLS_A_CLIP * clips
    if not is_clip:
        found.passed_over += [folder / name for name in sorted(images)]
    return is_clip


def _is_video(path: Path) -> bool:
    # A link to a drive that is not mounted must be named, not skipped.
    if path.suffix.lower() in VIDEO_SUFFIXES or not path.exists():
        return True
    try:
        return open_clip(path).length > 1
    except UserError:
        return False


def _holds_masks(name: str, beside: set[str]) -> bool:
    is_of_a_clip = any(name.endswith(suffix) and name.removesuffix(suffix) in beside for suffix in MASK_SUFFIXES)
    return is_of_a_clip or name in MASK_FOLDERS or name.endswith("_gt")


def _is_empty_folder(path: Path) -> bool:
    try:
        return path.is_dir() and all(is_hidden(entry.name) for entry in path.iterdir())
    except PermissionError:
        return False
