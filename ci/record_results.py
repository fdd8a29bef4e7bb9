"""Copy finished results into the package: python -m ci.record_results RUNS..."""

import argparse
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from vadbench.benchmarks.records import RECORD_FILE, Record
from vadbench.data.scorefile import read_own_scores, write_scores
from vadbench.data.stored import write_stored
from vadbench.errors import UserError
from vadbench.files import digest, slug
from vadbench.reports.sources import PACKED_SCORES_FILE, SHIPPED, named_results

# Options that say where things lie on one machine, and change no score.
PLACE_OPTIONS = ("--data-root", "--out")
FOLDER = re.compile(r"(^|[=,])~?/[^=,]*/")


def result_id(record: Record) -> str:
    """Equal for a result and the one that it replaces."""
    settings = sorted(record.settings.items())
    parts = [
        record.method,
        settings and f"{slug('_'.join(value for _, value in settings))[:20]}_{digest(settings)[:6]}",
        "_to_".join(dict.fromkeys([record.train or record.test, record.test])),
        record.corruption,
        record.profile,
        record.shots and f"{record.shots}shot",
        f"seed{record.seed}",
    ]
    return "-".join(slug(str(part)) for part in parts if part)


def without_folders(text: str) -> str:
    return FOLDER.sub(r"\1", text)


def portable_command(command: str) -> str:
    kept, words = [], iter(shlex.split(command))
    for word in words:
        if word in PLACE_OPTIONS:
            next(words, None)
        elif word.partition("=")[0] not in PLACE_OPTIONS:
            kept.append(without_folders(word))
    return shlex.join(kept)


def portable(record: Record) -> Record:
    changes = {
        "pictures": [],
        "command": portable_command(record.command),
        "label_source": without_folders(record.label_source),
        "repaired_frames": [without_folders(frame) for frame in record.repaired_frames],
        "settings": {key: without_folders(value) for key, value in record.settings.items()},
    }
    return record.model_copy(update=changes)


def record_results(runs: Iterable[Path], target: Path = SHIPPED) -> list[Path]:
    """Of several results with one id, the newest is kept."""
    oldest_first = sorted(named_results(runs), key=lambda result: result.record.created)
    newest = {target / result_id(portable(result.record)): result for result in oldest_first}
    for folder, result in newest.items():
        write_scores(folder / PACKED_SCORES_FILE, read_own_scores(result.scores_path))
        write_stored(portable(result.record), folder / RECORD_FILE)
    return list(newest)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="run folders, or folders of them")
    try:
        print(*(folder.name for folder in record_results(parser.parse_args().runs)), sep="\n")
    except UserError as error:
        sys.exit(f"Error: {error}")
