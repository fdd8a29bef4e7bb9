"""Fetching the public datasets, with checksums."""

import os
import tarfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from stat import S_ISLNK

import pooch

from vadbench.data.datasets.dataset import open_dataset
from vadbench.data.datasets.folders import building
from vadbench.data.datasets.locate import DatasetMissing, data_root_of, registered_name
from vadbench.data.datasets.reader import Archive, readers
from vadbench.data.names import entries
from vadbench.errors import UserError, unknown
from vadbench.progress import log, stderr


@dataclass(frozen=True)
class Download:
    folder: Path
    manual_steps: str = ""  # Empty once the dataset is in the folder.


def download(typed: str, data_root: str | Path | None = None) -> Download:
    """Put a whole copy of a registered dataset under the data root. Nothing that is there is changed."""
    if (name := registered_name(typed)) is None:
        raise unknown("dataset", typed, readers())
    root, reader = data_root_of(data_root), readers()[name]
    if generated := reader.generate(root / name):
        return Download(generated)
    with suppress(DatasetMissing):
        present = open_dataset(name, root)
        if not (present.partial_train or present.partial_test):
            return Download(present.folder)
    if not reader.archives:
        folder = root / (reader.folder_names or (name,))[0]
        return Download(folder, reader.manual_steps.replace("{folder}", str(folder)))
    for archive in reader.archives:
        _install(archive, root)
    return Download(_installed(name, root / archive.folder, root))


def _install(archive: Archive, root: Path) -> None:
    target = root / archive.folder
    with building(target) as scratch:
        if target.exists():
            return
        file = _fetch(archive, scratch)
        log.info("Unpacking %s", file.name)
        unpacked = scratch / "unpacked"
        _unpack(file, unpacked)
        if hasattr(os, "sync"):
            os.sync()  # After a power cut, the folder must not be there with empty files.
        top = entries(unpacked)
        (top[0] if len(top) == 1 and top[0].is_dir() else unpacked).rename(target)


def _fetch(archive: Archive, folder: Path) -> Path:
    file = folder / archive.url.rpartition("/")[2]
    log.info("Downloading %s", archive.url)
    try:
        # Not `pooch.retrieve`, which logs through a logger of its own.
        pooch.HTTPDownloader(progressbar=stderr.is_terminal, chunk_size=1 << 20)(archive.url, file, None)
    except OSError as error:
        raise UserError(
            f"Downloading {archive.url} failed: {error}. Try again, or unpack a copy of it in {folder.parent}."
        ) from None
    if pooch.file_hash(file) != archive.sha256.lower():
        raise UserError(f"{archive.url} lacks the expected SHA-256, {archive.sha256}, and was discarded. Try again.")
    return file


def _unpack(file: Path, target: Path) -> None:
    def is_safe(name: str, is_plain: bool) -> bool:
        # The libraries would quietly rewrite some of these names, and keep links. This path knows both slashes.
        if not is_plain or (path := PureWindowsPath(name)).anchor or ".." in path.parts:
            raise UserError(f"{file.name} holds '{name}', which is a link or leads out of its folder. It is refused.")
        return True

    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as zipped:
            safe = (each for each in zipped.infolist() if is_safe(each.filename, not S_ISLNK(each.external_attr >> 16)))
            zipped.extractall(target, safe)
    else:
        with tarfile.open(file) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 brought it.
            tar.extractall(target, (each for each in tar if is_safe(each.name, each.isfile() or each.isdir())))


def _installed(name: str, folder: Path, root: Path) -> Path:
    """Check the copy in `folder`, and that it is the one which the name now finds."""
    try:
        copy = open_dataset(name, folder)
    except DatasetMissing as error:
        raise UserError(f"{error} First move {folder} away: it is incomplete, and is never overwritten.") from None
    if copy.partial_train or copy.partial_test:
        raise UserError(f"{copy.folder} lacks clips, and is never overwritten. Move {folder} away and try again.")
    try:
        is_found = open_dataset(name, root).folder == copy.folder
    except UserError:
        is_found = False
    if not is_found:
        log.warning("Another copy of %s lies in %s. Remove it, or give --dataset '%s'.", name, root, copy.folder)
    return copy.folder
