"""Gathering every fault of an input, so that one pass mends them all."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from vadbench.errors import UserError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Faults(UserError):
    """Each argument is the message of one fault."""

    def __str__(self) -> str:
        return "\n- ".join(self.args if len(self.args) == 1 else [f"{len(self.args)} things to mend:", *self.args])


@contextmanager
def noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        faults += error.args


def refuse(faults: list[str]) -> None:
    if faults:
        raise Faults(*dict.fromkeys(faults))


def each_of(items: Mapping[str, Item], work: Callable[[Item], Outcome]) -> dict[str, Outcome]:
    """The outcome for each name, or the faults of all."""
    outcomes = {}
    faults: list[str] = []
    for name, item in items.items():
        with noting(faults):
            outcomes[name] = work(item)
    refuse(faults)
    return outcomes
