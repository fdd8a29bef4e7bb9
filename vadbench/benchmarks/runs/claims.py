"""Which folder a result belongs in, and who may write there."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from vadbench.benchmarks.runs.experiment import Experiment, Target
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.errors import UserError
from vadbench.files import PARTIAL_PREFIX, digest
from vadbench.progress import log

KEY_LENGTH = 8


def folder_for(experiment: Experiment, target: Target, seed: int) -> RunFolder:
    """The first folder of this run that holds no result on other test data of the same name."""
    recipe, request = experiment.recipe, experiment.request
    rest = digest(experiment.recipe_hash, recipe.name, recipe.about.model_dump(), dict(request.settings))
    name = f"{experiment.name(seed)}{experiment.model_key(seed)[:KEY_LENGTH]}-{rest[:KEY_LENGTH]}"
    folders = (RunFolder(request.out / (name if number == 1 else f"{name}-{number}")) for number in count(1))
    usable = (each for each in folders if each.path not in experiment.set_aside)
    return next(each for each in usable if not (record := each.record(target.folder_name)) or target.is_that_of(record))


@contextmanager
def claim(experiment: Experiment, target: Target, seed: int) -> Iterator[RunFolder]:
    """Lock the result's folder, and sweep out what a killed run left."""
    while True:
        folder = folder_for(experiment, target, seed)
        folder.path.mkdir(parents=True, exist_ok=True)
        # A folder that came from someone else must not lead our writes out of it.
        if link := next((path for path in folder.path.rglob("*") if path.is_symlink()), None):
            raise UserError(f"{link} is a link, and run folders hold none. Remove it, or choose another --out.")
        with _locked(folder.path):
            # Whoever held the lock may have filled the place with other test data.
            if folder_for(experiment, target, seed) == folder:
                for partial in folder.path.rglob(f"{PARTIAL_PREFIX}*"):
                    partial.unlink()
                yield folder
                return


def trained_twin(experiment: Experiment, seed: int) -> RunFolder | None:
    """A finished run with the same weights, which differs in test-time settings or test data."""
    key = experiment.model_key(seed)
    paths = set(experiment.request.out.glob(f"*-{key[:KEY_LENGTH]}-*")) - experiment.set_aside
    for twin in map(RunFolder, sorted(paths)):
        if twin.log_file.is_file() and (info := twin.whole_model()) and info.model_key == key:
            return twin
    return None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Another process is working in %s; waiting for it.", path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
