"""Gathering every problem of an input, so that one pass mends them all."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from vadbench.errors import UserError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Problems(UserError):
    """Each argument is the message of one problem."""

    def __str__(self) -> str:
        return "\n- ".join(self.args if len(self.args) == 1 else [f"{len(self.args)} things to mend:", *self.args])


@contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        problems += error.args


def refuse(problems: list[str]) -> None:
    if problems:
        raise Problems(*dict.fromkeys(problems))


def each_of(items: Mapping[str, Item], work: Callable[[Item], Outcome]) -> dict[str, Outcome]:
    """The outcome for each name, or the problems of all."""
    outcomes = {}
    problems: list[str] = []
    for name, item in items.items():
        with noting(problems):
            outcomes[name] = work(item)
    refuse(problems)
    return outcomes
