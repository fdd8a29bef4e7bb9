"""Fetching the public datasets, with checksums."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pooch

from vadbench.data.datasets.archives import unpack
from vadbench.data.datasets.dataset import open_dataset
from vadbench.data.datasets.folders import building
from vadbench.data.datasets.locate import DATASET_NAMES, SYNTHETIC, DatasetMissing, data_root_of
from vadbench.data.datasets.public import UCSD_FOLDER, benchmark_called
from vadbench.data.datasets.synthetic import write_synthetic
from vadbench.data.names import entries
from vadbench.errors import UserError, unknown
from vadbench.progress import log, progress


@dataclass(frozen=True)
class Archive:
    url: str
    sha256: str
    folder: str  # What it becomes under the data root.


_UCSD = Archive(
    "http://www.svcl.ucsd.edu/projects/anomaly/UCSD_Anomaly_Dataset.tar.gz",
    "2329af326951f5097fdd114c50e853957d3e569493a49d22fc082a9fd791915b",
    UCSD_FOLDER,
)
_CUHK = "http://www.cse.cuhk.edu.hk/leojia/projects/detectabnormal"
ARCHIVES: dict[str, tuple[Archive, ...]] = {
    "ped1": (_UCSD,),
    "ped2": (_UCSD,),
    "avenue": (
        Archive(
            f"{_CUHK}/ground_truth_demo.zip",
            "60fec1728ec8f73a58aad3aeb5729d70a805a47e0b8eb4bf91ab67ef06386d77",
            "ground_truth_demo",
        ),
        Archive(
            f"{_CUHK}/Avenue_Dataset.zip",
            "fc9cb8432a11ca79c18aa180c72524011411b69d3b0ff27c8816e41c0de61531",
            "Avenue Dataset",
        ),
    ),
}
SHANGHAITECH_STEPS = """ShanghaiTech has no address that a program can fetch. To get it:
1. Download the ShanghaiTech Campus dataset from its authors' page, https://svip-lab.github.io.
2. Unpack it so that {folder} holds training/videos, testing/frames and testing/test_frame_mask.
3. Run `vadbench data check sht` with the same data root."""


@dataclass(frozen=True)
class Download:
    folder: Path
    manual_steps: str = ""  # Empty once the dataset is in the folder.


def download(name: str, data_root: str | Path | None = None) -> Download:
    """Put a whole copy of a built-in dataset under the data root. Nothing that is there is changed."""
    root = data_root_of(data_root)
    if name.lower() == SYNTHETIC:
        write_synthetic(root / SYNTHETIC)
        return Download(root / SYNTHETIC)
    benchmark = benchmark_called(name)
    if benchmark is None:
        raise unknown("dataset", name, DATASET_NAMES)
    with suppress(DatasetMissing):
        present = open_dataset(benchmark.name, root)
        if not (present.partial_train or present.partial_test):
            return Download(present.folder)
    if benchmark.name not in ARCHIVES:
        folder = root / "shanghaitech"
        return Download(folder, SHANGHAITECH_STEPS.format(folder=folder))
    for archive in ARCHIVES[benchmark.name]:
        _install(archive, root)
    return Download(_installed(benchmark.name, root / archive.folder, root))


def _install(archive: Archive, root: Path) -> None:
    target = root / archive.folder
    with building(target) as scratch:
        if target.exists():
            return
        file = _fetch(archive, scratch)
        log.info("Unpacking %s", file.name)
        unpacked = scratch / "unpacked"
        unpack(file, unpacked)
        if hasattr(os, "sync"):
            os.sync()  # After a power cut, the folder must not be there with empty files.
        top = entries(unpacked)
        (top[0] if len(top) == 1 and top[0].is_dir() else unpacked).rename(target)


def _fetch(archive: Archive, folder: Path) -> Path:
    name = archive.url.rpartition("/")[2]
    log.info("Downloading %s", archive.url)
    pooch.get_logger().setLevel("WARNING")
    try:
        with _Megabytes(name) as bar:
            downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 20)
            return Path(pooch.retrieve(archive.url, f"sha256:{archive.sha256}", name, folder, downloader=downloader))
    except ValueError:
        raise UserError(
            f"{archive.url} does not have the expected SHA-256, {archive.sha256}, and was discarded. Try again."
        ) from None
    except OSError as error:
        raise UserError(
            f"Downloading {archive.url} failed: {error}. Try again, or unpack a copy of it in {folder.parent}."
        ) from None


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


class _Megabytes(ExitStack):
    """The progress bar that pooch asks for, on top of ours. pooch sets `total` once the server has answered."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._bytes, self.total = name, 0, 0
        self._advance: Callable[[int], None] | None = None

    def update(self, count: int) -> None:
        self._advance = self._advance or self.enter_context(progress(f"{self._name}, MB", self.total >> 20 or None))
        self._advance((self._bytes + count >> 20) - (self._bytes >> 20))
        self._bytes += count

    def reset(self) -> None:
        self._advance = lambda count: None  # pooch now reports the whole size a second time.
