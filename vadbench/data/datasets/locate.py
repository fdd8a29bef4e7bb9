"""Finding a dataset's folder, and its clips within it, in any of the layouts that people have."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vadbench.data.datasets.public import BENCHMARKS, Benchmark, benchmark_called
from vadbench.data.datasets.synthetic import cached_synthetic
from vadbench.data.names import clip_key, descend, entries, listed, natural_order
from vadbench.data.video.clips import clip_name, clip_names
from vadbench.data.video.search import Found, search
from vadbench.errors import UserError, unknown

Split = Literal["training", "testing"]
Part = Literal["training", "testing", "labels"]

SYNTHETIC = "synthetic"
DATASET_NAMES = (*BENCHMARKS, SYNTHETIC)
LABELS_FILE = "labels.csv"
SPLIT_FOLDERS: dict[Split, tuple[str, ...]] = {
    "training": ("training", "train", "training_videos"),
    "testing": ("testing", "test", "testing_videos"),
}
# Each may hold all clips. anomalib leaves the last beside ShanghaiTech's videos.
CLIP_LEVELS = ("frames", "videos", "converted_videos")
SEARCH_DEPTH = 3
MAX_FOLDERS_A_LEVEL = 2_000

_INNER_FOLDERS = frozenset((*SPLIT_FOLDERS["training"], *SPLIT_FOLDERS["testing"], *CLIP_LEVELS))
_LAYOUT = "training/ and testing/, each with video files or folders of frames"


class DatasetMissing(UserError):
    """The dataset, or the part of it that is needed, is not there."""


class DatasetIncomplete(DatasetMissing):
    """Its folder is there, without a part that is needed."""

    def __init__(self, location: "Location", lacking: list[str]) -> None:
        super().__init__(lacking[0])
        self.location, self.lacking = location, lacking

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.location, self.lacking)


@dataclass(frozen=True)
class Location:
    folder: Path
    name: str
    kind: Literal["benchmark", "synthetic", "own"]

    @property
    def benchmark(self) -> Benchmark | None:
        return BENCHMARKS[self.name] if self.kind == "benchmark" else None

    @property
    def label_path(self) -> Path | None:
        if self.benchmark:
            return self.benchmark.label_path(self.folder)
        places = [self.folder, *self._split_folders("testing")]
        return next(filter(None, (descend(place, LABELS_FILE) for place in places)), None)

    def has(self, part: Part) -> bool:
        return bool(self.label_path if part == "labels" else self.clips(part))

    def clips(self, split: Split) -> list[Path]:
        """A split's clips, each once even where it is there both as frames and as a video."""
        chosen: dict[tuple[str, str], Path] = {}
        # The fullest set first, so that frames extracted halfway do not stand in for their videos.
        for found in sorted(self._searches(split), key=lambda found: -len(found.clips)):
            _require_distinct(found.clips)
            keys = [(self._place(path, found.root), clip_key(clip_name(path))) for path in found.clips]
            earlier = set(chosen)
            for key, path in zip(keys, found.clips, strict=True):
                if key not in earlier and not (self.benchmark and found.root != path.parent and key in chosen):
                    chosen[(str(path), "") if key in chosen else key] = path
        paths = list(chosen.values())
        return [path for _, path in sorted(zip(map(natural_order, clip_names(paths)), paths, strict=True))]

    def passed_over(self, split: Split) -> list[Path]:
        """What lies among a split's clips and is none. A benchmark comes with notes and labels there."""
        paths = [] if self.benchmark else [path for found in self._searches(split) for path in found.passed_over]
        return [path for path in paths if path.name.lower() != LABELS_FILE]

    def _searches(self, split: Split) -> Iterator[Found]:
        for folder in self._split_folders(split):
            levels = [level for name in CLIP_LEVELS if (level := descend(folder, name))]
            yield from (search(level) for level in levels)
            yield search(folder, leave_out=levels)

    def _place(self, clip: Path, root: Path) -> str:
        """A benchmark's clips are known by their names alone."""
        return "" if self.benchmark else str(clip.parent.relative_to(root))

    def _split_folders(self, split: Split) -> list[Path]:
        return [path for path in entries(self.folder) if path.name.lower() in SPLIT_FOLDERS[split] and path.is_dir()]


def _require_distinct(paths: list[Path]) -> None:
    seen: dict[Path, Path] = {}
    for path in paths:
        if (other := seen.setdefault(path.with_name(clip_name(path)), path)) != path:
            raise UserError(f"{other} and {path} are both clip '{clip_name(path)}'. Rename or remove one of them.")


def data_root_of(data_root: str | Path | None) -> Path:
    return Path(data_root or os.environ.get("VADBENCH_DATA") or "data").expanduser()


def locate(name_or_dir: str | Path, data_root: str | Path | None, parts: tuple[Part, ...]) -> Location:
    """The one dataset meant, holding `parts`. A built-in name means the data root's copy, if there is one."""
    text, root = str(name_or_dir), _absolute(data_root_of(data_root))
    is_name = isinstance(name_or_dir, str) and text.lower() in DATASET_NAMES
    if not is_name:
        for folder in (Path(text).expanduser(), root / text):
            if text and folder.is_dir():
                return _in_folder(_absolute(folder), parts)
    if text.lower() == SYNTHETIC:
        return Location(cached_synthetic(), SYNTHETIC, "synthetic")
    if os.sep not in text and (benchmark := benchmark_called(text)):
        try:
            return _under_root(benchmark, root, parts)
        except DatasetMissing:
            if not Path(text).is_dir():
                raise
        return _in_folder(_absolute(Path(text)), parts)
    if os.sep in text or Path(text).exists():
        raise DatasetMissing(f"{text} is not a folder. A dataset is a folder with {_LAYOUT}, and {LABELS_FILE}.")
    raise DatasetMissing(f"{unknown('dataset', text, DATASET_NAMES)} Or give the folder of your own dataset.")


def locate_any(name_or_dir: str | Path, data_root: str | Path | None) -> tuple[Location, list[str]]:
    """The most complete copy of a dataset, and words for each part that it lacks."""
    try:
        return locate(name_or_dir, data_root, ("training", "testing", "labels")), []
    except DatasetIncomplete as error:
        return error.location, error.lacking


def locate_labels(name_or_dir: str | Path, data_root: str | Path | None) -> Location:
    """The copy that a run would test on, or else one that holds labels alone."""
    try:
        return locate(name_or_dir, data_root, ("testing", "labels"))
    except DatasetIncomplete:
        return locate(name_or_dir, data_root, ("labels",))


def _in_folder(start: Path, parts: tuple[Part, ...]) -> Location:
    found = _search(start, parts, _identify)
    if found is None:
        raise DatasetMissing(f"{start} holds no dataset. Expected in it: {_LAYOUT}, and {LABELS_FILE}.")
    return found


def _under_root(benchmark: Benchmark, root: Path, parts: tuple[Part, ...]) -> Location:
    def identify(folder: Path) -> Location | None:
        is_it = (_benchmark_in(folder) or benchmark_called(folder.name)) is benchmark
        return Location(folder, benchmark.name, "benchmark") if is_it else None

    found = _search(root, parts, identify)
    # A root that is another benchmark's folder is one level too low.
    if found is None and benchmark_called(root.name):
        found = _search(root.parent, parts, identify)
    if found is None:
        where = f"in {root} or the {SEARCH_DEPTH} levels below it" if root.is_dir() else f"as {root} does not exist"
        raise DatasetMissing(
            f"Dataset '{benchmark.name}' was not found {where}. Expected: a folder named {benchmark.name} (or as its "
            f"authors name it) with {_LAYOUT}, and {benchmark.label_paths[0]}. Set --data-root or VADBENCH_DATA, "
            f"or run `vadbench data download {benchmark.name}`."
        )
    return found


def _search(start: Path, parts: tuple[Part, ...], identify: Callable[[Path], Location | None]) -> Location | None:
    """The shallowest dataset that has all the parts."""
    incomplete: list[Location] = []
    for level in folder_levels(start):
        found: dict[Path, Location] = {}
        for folder in level:
            with suppress(PermissionError):
                if location := identify(folder):
                    found.setdefault(folder.resolve(), location)
        whole = [location for location in found.values() if all(map(location.has, parts))]
        if len(whole) > 1:
            folders = listed([location.folder for location in whole])
            raise UserError(f"{start} holds {len(whole)} datasets that fit: {folders}. Give the folder of one.")
        if whole:
            return whole[0]
        incomplete += found.values()
    if incomplete:
        best = max(incomplete, key=lambda location: sum(map(location.has, parts)))
        raise DatasetIncomplete(best, [_lacking(best, part) for part in parts if not best.has(part)])
    return None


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


def _identify(folder: Path) -> Location | None:
    own = Location(folder, folder.name, "own")
    if own.label_path:
        return own
    if benchmark := _benchmark_in(folder) or benchmark_called(folder.name):
        return Location(folder, benchmark.name, "benchmark")
    return own if any(path.name.lower() in _INNER_FOLDERS - set(CLIP_LEVELS) for path in entries(folder)) else None


def _benchmark_in(folder: Path) -> Benchmark | None:
    """The benchmark whose own label file lies in a folder of any name."""
    found = [benchmark for benchmark in BENCHMARKS.values() if benchmark.is_labelled_in(folder)]
    return found[0] if len(found) == 1 else None


def _lacking(location: Location, part: Part) -> str:
    benchmark = location.benchmark
    fetch = f" For a whole copy: vadbench data download {location.name}" if benchmark else ""
    if part != "labels":
        return f"{location.folder} has no {part} clips. Expected in it: {_LAYOUT}.{fetch}"
    if benchmark:
        expected = " or ".join(path for path in benchmark.label_paths if not path.startswith("../"))
        return f"{location.folder} has no labels. Expected in it: {expected}.{fetch}"
    for path in (path for place in [location.folder, *location._split_folders("testing")] for path in entries(place)):
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"):
            return f"{path} is a workbook, which is not read. If it holds the labels, save it as {LABELS_FILE} (CSV)."
    return (
        f"{location.folder} has no {LABELS_FILE}. Write one with the columns clip,start,end: a row for each range of "
        "abnormal test frames, counted from 0, inclusive."
    )


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  Unlike `resolve`, it keeps the name of a link.
