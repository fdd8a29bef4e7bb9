"""The order of the frames in a folder, from the numbers in their names."""

import os
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from vadbench.data.names import IMAGE_SUFFIXES, is_hidden
from vadbench.errors import UserError

SMALLEST_TIMESTAMP = 10**9
DATE = re.compile(r"(19|20)[0-9]{2}[-_.]?[01][0-9][-_.]?[0-3][0-9]")


def is_image(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES and not is_hidden(name)


def frame_files(folder: Path) -> list[str]:
    """The images' names in numeric order. A stray, doubled or missing one would shift labels, so it is refused."""
    with os.scandir(folder) as found:
        names = sorted(entry.name for entry in found if is_image(entry.name))
    if len(names) < 2:
        return names
    numbers = {name: tuple(map(int, re.findall(r"[0-9]+", name.rpartition(".")[0]))) for name in names}
    usual = Counter(map(len, numbers.values())).most_common(1)[0][0]
    for name in names:
        if not numbers[name] or len(numbers[name]) != usual:
            raise UserError(
                f"{folder / name} is not numbered like a frame of its folder. "
                "Move it away, or name the frames 000, 001, 002 and so on."
            )
    names.sort(key=numbers.__getitem__)
    for before, after in pairwise(names):
        if numbers[before] == numbers[after]:
            raise UserError(f"{folder} holds one frame number twice: {before} and {after}. Remove one of them.")
    varying = [column for column in zip(*map(numbers.__getitem__, names), strict=True) if len(set(column)) > 1]
    counter = varying[0] if len(varying) == 1 else _counter_among(varying)
    if counter and not _is_clock(counter, names[0]):
        _refuse_gaps(folder, names, counter)
    return names


def _counter_among(columns: list[tuple[int, ...]]) -> tuple[int, ...]:
    """Of several changing numbers, such as a count and a time, the first that always rises."""
    return next((column for column in columns if all(a < b for a, b in pairwise(column))), ())


def _is_clock(numbers: tuple[int, ...], name: str) -> bool:
    """Dates and times skip from 59 to 00, and skip any picture that the camera did not take."""
    is_time_of_day = all(number % 100 < 60 and number % 10_000 < 6000 for number in numbers) and numbers[-1] >= 100
    return numbers[0] >= SMALLEST_TIMESTAMP or (is_time_of_day and bool(DATE.search(name)))


def _refuse_gaps(folder: Path, names: list[str], numbers: tuple[int, ...]) -> None:
    steps = [after - before for before, after in pairwise(numbers)]
    stride = min(steps, default=1)
    # Time stamps step unevenly, and say nothing of gaps.
    if any(step % stride for step in steps) or steps.count(stride) < len(steps) // 2:
        return
    for index, step in enumerate(steps):
        if step != stride:
            first, last = numbers[index] + stride, numbers[index + 1] - stride
            missing = f"frame {first} is" if first == last else f"frames {first} to {last} are"
            raise UserError(
                f"{folder} has a gap: {missing} missing between {names[index]} and {names[index + 1]}. "
                "Restore what is missing, or number the frames again if nothing is."
            )
