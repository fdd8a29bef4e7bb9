"""Where clips and masks lie in a dataset's folder, in any of the layouts that people have."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from vadbench.data.names import clip_key, descend, entries, is_hidden, natural_order
from vadbench.errors import UserError

Split = Literal["training", "testing"]

LABELS_FILE = "labels.csv"
LAYOUT = "training/ and testing/, each with video files or folders of frames"
SPLIT_FOLDERS: dict[Split, tuple[str, ...]] = {
    "training": ("train", "training", "training_videos"),
    "testing": ("test", "testing", "testing_videos"),
}
# Each may hold all clips. anomalib leaves the last beside ShanghaiTech's videos.
CLIP_LEVELS = ("frames", "videos", "converted_videos")
TRACKS_FOLDER, TRACK_SUFFIXES = "tracks", (".txt", ".csv", ".json")
REGIONS_FOLDER, REGION_SUFFIXES = "regions", (".txt", ".csv")
SEARCH_DEPTH = 3
MAX_FOLDERS_A_LEVEL = 2_000

_INNER_FOLDERS = frozenset((*SPLIT_FOLDERS["training"], *SPLIT_FOLDERS["testing"], *CLIP_LEVELS, TRACKS_FOLDER))
# What MOTChallenge's folders and AlphaPose put after a clip's name.
_TRACK_FILE_ENDING = r"(?i)/(gt/gt|det/det)$|[/_]alphapose[-_]results$"


def split_folders(folder: Path, split: Split) -> list[Path]:
    return [path for path in entries(folder) if path.name.lower() in SPLIT_FOLDERS[split] and path.is_dir()]


def find_clips(folder: Path, split: Split, *, by_name_alone: bool = False) -> tuple[list[Path], list[Path]]:
    """A split's clips, each once even where it is there both as frames and as a video; and the other files."""
    from vadbench.data.video.clips import clip_name, clip_names  # OpenCV is slow to import.
    from vadbench.data.video.search import search

    searches = []
    for top in split_folders(folder, split):
        levels = [level for name in CLIP_LEVELS if (level := descend(top, name))]
        searches += [*map(search, levels), search(top, leave_out=levels)]
    home: dict[tuple[Path | None, str], Path] = {}  # The folder in which each clip was met first.
    stems: dict[Path, Path] = {}
    paths = []
    # The fullest set first, so that frames extracted halfway do not stand in for their videos.
    for found in sorted(searches, key=lambda found: -len(found.clips)):
        for path in sorted(found.clips, key=lambda path: path.parent != found.root):
            name, place = clip_name(path), None if by_name_alone else path.parent.relative_to(found.root)
            if (other := stems.setdefault(path.with_name(name), path)) != path:
                raise UserError(f"{other} and {path} are both clip '{name}'. Rename or remove one of them.")
            if home.setdefault((place, clip_key(name)), path.parent) == path.parent:
                paths.append(path)
    in_order = sorted(zip(map(natural_order, clip_names(paths)), paths, strict=True))
    return [path for _, path in in_order], [path for found in searches for path in found.passed_over]


def mask_files(place: Path) -> dict[str, Path]:
    """Each CLIP_gt and test_pixel_mask/CLIP.npy, by clip."""
    found: dict[str, Path] = {}
    splits = split_folders(place, "testing")
    for folder in [place, *splits, *(split / "frames" for split in splits)]:
        found |= {path.name[:-3]: path for path in entries(folder) if path.name.lower().endswith("_gt")}
        arrays = folder if folder.name.lower() == "test_pixel_mask" else folder / "test_pixel_mask"
        found |= {path.stem: path for path in entries(arrays) if path.suffix.lower() == ".npy"}
    return found


def track_files(folder: Path, split: Split) -> dict[str, Path]:
    """Each tracks/SPLIT/CLIP.txt, .csv or .json, by clip."""
    top = descend(folder, TRACKS_FOLDER)
    return _files_by_clip(split_folders(top, split) if top else [], TRACK_SUFFIXES, "tracks")


def region_files(folder: Path) -> dict[str, Path]:
    """Each regions/CLIP.txt or .csv, by clip."""
    top = descend(folder, REGIONS_FOLDER)
    return _files_by_clip([top] if top else [], REGION_SUFFIXES, "regions")


def _files_by_clip(places: list[Path], suffixes: tuple[str, ...], content: str) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for place in places:
        for path in sorted(place.rglob("*"), key=lambda path: natural_order(str(path))):
            relative = path.relative_to(place)
            if path.suffix.lower() in suffixes and path.is_file() and not any(map(is_hidden, relative.parts)):
                name = re.sub(_TRACK_FILE_ENDING, "", relative.with_suffix("").as_posix())
                if (other := found.setdefault(name, path)) != path:
                    raise UserError(f"{other} and {path} both hold the {content} of clip '{name}'. Remove one of them.")
    return found


def folder_levels(start: Path) -> Iterator[list[Path]]:
    """Folders by depth. From inside a dataset, such as its `testing/frames`, the search starts at the dataset."""
    level = [start]
    if start.name.lower() in _INNER_FOLDERS:
        yield [start.parent]
        if start.parent.name.lower() in _INNER_FOLDERS:
            yield [start.parent.parent]
    for _ in range(SEARCH_DEPTH):
        yield level
        level = [inner for folder in level for inner in _subfolders(folder)][:MAX_FOLDERS_A_LEVEL]
    yield level


def _subfolders(folder: Path) -> list[Path]:
    try:
        return [path for path in entries(folder) if path.name.lower() not in _INNER_FOLDERS and path.is_dir()]
    except PermissionError:
        return []
