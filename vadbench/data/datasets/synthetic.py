"""The reader of the built-in `synthetic` dataset."""

from pathlib import Path

from vadbench.data.datasets.folders import building
from vadbench.data.datasets.layout import LABELS_FILE
from vadbench.data.datasets.reader import DatasetReader
from vadbench.errors import UserError
from vadbench.files import cache_folder, file_hash
from vadbench.registry.catalog import register


@register("synthetic")
class Synthetic(DatasetReader):
    """A small drawn street, for trying and testing the pipeline."""

    label = "synthetic"
    category = "synthetic"
    folder_names = ()  # A copy that was written out is an example of a user's own folder.

    @classmethod
    def generate(cls, folder: Path | None = None) -> Path:
        from vadbench.data.datasets import street  # OpenCV is slow to import.

        # Other drawing code gets another folder in the cache.
        folder = folder or cache_folder() / f"synthetic-{file_hash(Path(street.__file__))}"
        if (folder / LABELS_FILE).exists():
            return folder
        with building(folder) as scratch:
            if not (folder / LABELS_FILE).exists():  # Another process may have written it while this one waited.
                if folder.exists() and any(folder.iterdir()):
                    raise UserError(f"{folder} holds other files, and is never overwritten. Move it away first.")
                street.write_dataset(scratch)
                scratch.rename(folder)
        return folder
