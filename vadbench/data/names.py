"""How clips are named, ordered and matched with the names that other files give them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from vadbench.errors import UserError

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
# Any file that decodes is a video. With one of these suffixes, one that does not is a fault.
VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3gp .asf .avi .dav .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split()  # noqa: E501, SIM905
)
SYSTEM_NAMES = frozenset({"__MACOSX", "@eaDir", "lost+found", "Thumbs.db", "desktop.ini"})


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_NAMES


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name.casefold()))]


def entries(folder: Path) -> list[Path]:
    """What a folder visibly holds, in natural order; nothing if it is no readable folder."""
    try:
        found = [path for path in folder.iterdir() if not is_hidden(path.name)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(found, key=lambda path: (natural_order(path.name), path.name))


def descend(folder: Path, relative: str) -> Path | None:
    """`folder / relative` in any letter case, if it exists."""
    if relative.startswith("../"):
        return descend(folder.parent, relative[3:])
    if (folder / relative).exists():
        return folder / relative
    for part in relative.lower().split("/"):
        found = next((path for path in entries(folder) if path.name.lower() == part), None)
        if found is None:
            return None
        folder = found
    return folder


def clip_key(name: str) -> str:
    """The same for all spellings of a clip: `01`, `1`, `Test001` and `testing/01.avi`."""
    key = normalize("NFC", name).strip().casefold().replace("\\", "/").rstrip("/").rpartition("/")[2]
    stem, dot, suffix = key.rpartition(".")
    if dot and (dot + suffix in VIDEO_SUFFIXES or (stem.isdecimal() and suffix == "0")):
        key = stem
    key = re.sub(r"^(test|train)(?=[0-9]+$)", "", key)
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", key)


class ClipNames:
    """Finds which of a dataset's clips a label or score file means."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)
        self._by_key: dict[str, list[str]] = {}
        for name in self.names:
            self._by_key.setdefault(clip_key(name), []).append(name)

    def has(self, typed: str) -> bool:
        return clip_key(typed) in self._by_key

    def match(self, typed: str, where: str) -> str:
        if typed in self.names:
            return typed
        found = self._by_key.get(clip_key(typed), [])
        if re.search(r"train[0-9]+\b", typed.casefold()):  # UCSD numbers both splits from 1.
            found = [name for name in found if "train" in name.casefold()]
        if len(found) > 1:  # Clips of one name in several folders.
            folders = "/" + typed.strip().casefold().replace("\\", "/").rstrip("/").rpartition("/")[0]
            found = [name for name in found if folders.endswith("/" + name.casefold().rpartition("/")[0])] or found
        if len(found) > 1:
            raise UserError(f"{where}: clip '{typed}' could be any of {listed(found)}. Use the exact name.")
        if not found:
            raise UserError(
                f"{where}: there is no test clip '{typed:.80}'. The {len(self.names)} test clips are "
                f"{listed(list(self.names))}."
            )
        return found[0]


def listed(names: Sequence[object], most: int = 6) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
