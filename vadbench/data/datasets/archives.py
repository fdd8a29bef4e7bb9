"""Unpacking tar and zip archives without letting them write outside the target folder."""

import shutil
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from vadbench.errors import UserError


def unpack(archive: Path, target: Path) -> None:
    """Write the archive's plain files under `target`. Modes and owners are dropped; links and devices are refused."""
    for name, contents in _zip_files(archive) if archive.suffix == ".zip" else _tar_files(archive):
        member = PureWindowsPath(name)  # It knows both kinds of slash, and drives.
        if contents is None or member.anchor or ".." in member.parts:
            raise UserError(
                f"{archive.name} holds '{name}', which is a link or leads out of its folder. It is refused."
            )
        path = target.joinpath(*member.parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        with contents, path.open("wb") as file:
            shutil.copyfileobj(contents, file)


def _zip_files(path: Path) -> Iterator[tuple[str, IO[bytes] | None]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                yield member.filename, None if stat.S_ISLNK(member.external_attr >> 16) else archive.open(member)


def _tar_files(path: Path) -> Iterator[tuple[str, IO[bytes] | None]]:
    with tarfile.open(path) as archive:
        for member in archive:
            if not member.isdir():
                yield member.name, archive.extractfile(member) if member.isfile() else None
