"""Which folder a result belongs in, and who may write there."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from vadbench.benchmarks.runs.experiment import Experiment
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.benchmarks.runs.testset import TestSet
from vadbench.errors import UserError
from vadbench.files import PARTIAL_PREFIX, digest
from vadbench.progress import log

KEY_LENGTH = 8


def folder_for(experiment: Experiment, test_set: TestSet, seed: int) -> RunFolder:
    """The first folder of this run that holds no result on other test data of the same name."""
    recipe, request = experiment.recipe, experiment.request
    rest = digest(experiment.recipe_hash, recipe.name, recipe.about.model_dump(), dict(request.settings))
    name = f"{experiment.name(seed)}{experiment.model_key(seed)[:KEY_LENGTH]}-{rest[:KEY_LENGTH]}"
    folders = (RunFolder(request.out / (name if number == 1 else f"{name}-{number}")) for number in count(1))
    usable = (each for each in folders if each.path not in experiment.excluded_folders)
    return next(each for each in usable if not (held := each.record(test_set.folder_name)) or test_set.matches(held))


@contextmanager
def locked_folder(experiment: Experiment, test_set: TestSet, seed: int) -> Iterator[RunFolder]:
    while True:
        with locked(folder := folder_for(experiment, test_set, seed)):
            # Whoever held the lock may have filled the place with other test data.
            if folder_for(experiment, test_set, seed) == folder:
                yield folder
                return


@contextmanager
def locked(folder: RunFolder) -> Iterator[None]:
    """Lock a folder for writing, and delete the partial files that a killed run left."""
    folder.path.mkdir(parents=True, exist_ok=True)
    # A folder that came from someone else must not lead our writes out of it.
    if link := next((path for path in folder.path.rglob("*") if path.is_symlink()), None):
        raise UserError(f"{link} is a link, and run folders hold none. Remove it, or choose another --out.")
    with _acquired(folder.path):
        for partial in folder.path.rglob(f"{PARTIAL_PREFIX}*"):
            partial.unlink()
        yield


def run_with_same_weights(experiment: Experiment, seed: int) -> RunFolder | None:
    """A finished run with the same weights, which differs in test-time settings or test data."""
    key = experiment.model_key(seed)
    paths = set(experiment.request.out.glob(f"*-{key[:KEY_LENGTH]}-*")) - experiment.excluded_folders
    for run in map(RunFolder, sorted(paths)):
        if run.log_file.is_file() and (info := run.whole_model()) and info.model_key == key:
            return run
    return None


def _acquired(path: Path) -> AbstractContextManager[object]:
    lock = FileLock(path / ".lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        log.info("Another process is working in %s; waiting for it.", path)
        return lock.acquire()
