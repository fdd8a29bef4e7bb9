"""What a user asks `run` for."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vadbench.errors import UserError, require_extra

MAX_SEED = 2**32 - 1


def require_shots(shots: int) -> None:
    if shots < 0:
        raise UserError(f"--shots counts windows and cannot be negative; got {shots}.")


@dataclass(frozen=True)
class Request:
    method: str
    dataset: str
    test_on: Sequence[str] = ()
    shots: int = 0
    profile: str | None = None
    seeds: Sequence[int] = (0,)
    settings: Mapping[str, str] = field(default_factory=dict)
    device: str | None = None
    data_root: Path | None = None
    masks: Path | None = None
    plugins: Sequence[Path] = ()
    out: Path = Path("runs")
    repeat: bool = False
    resume: Path | None = None
    labels: Path | None = None
    tensorboard: bool = False

    def __post_init__(self) -> None:
        if not self.seeds or not all(0 <= seed <= MAX_SEED for seed in self.seeds):
            raise UserError(f"Seeds are whole numbers from 0 to {MAX_SEED}, as in --seeds 0,1,2.")
        require_shots(self.shots)
        if self.tensorboard:
            require_extra("tensorboard", "tensorboard")
        if self.labels and len(set(self.test_on)) > 1:
            raise UserError("--labels names the labels of one test set. Give one in --test-on.")
        if self.resume and (self.repeat or len(set(self.seeds)) > 1):
            raise UserError("--resume continues one run. Give that run's seed alone, and no --repeat.")

    def command(self, profile: str | None, seed: int, test: str | None) -> str:
        """The command for one result, without the places of data and output, which differ between machines."""
        words = ["vadbench", "run", "--method", self.method, "--dataset", self.dataset]
        words += ["--test-on", test] if test else []
        words += ["--shots", str(self.shots)] if self.shots else []
        words += [*(["--profile", profile] if profile else []), "--seeds", str(seed)]
        words += [word for key, value in self.settings.items() for word in ("--set", f"{key}={value}")]
        words += [word for plugin in self.plugins for word in ("--plugin", str(plugin))]
        words += ["--resume", str(self.resume)] if self.resume else []
        return shlex.join(words)
