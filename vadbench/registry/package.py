"""Which vadbench this is, by its code and not by its version alone."""

from pathlib import Path

from vadbench import __version__
from vadbench.files import digest
from vadbench.progress import log

PACKAGE = Path(__file__).parents[1]
# They only ask for results and show them. Recipes count through the settings that they resolve to.
CHANGE_NO_RESULT = ("cli", "reports")


def hash_package(root: Path = PACKAGE) -> str:
    """Of contents alone: paths, dates and line endings differ between a wheel and a checkout."""
    names = (path.relative_to(root) for path in root.rglob("[!.]*.py"))
    counted = (name for name in names if name.parts[0] not in CHANGE_NO_RESULT and "." not in "".join(name.parts[:-1]))
    return digest(__version__, sorted(digest((root / name).read_text("utf-8", "replace")) for name in counted))


_at_import = _running = hash_package()


def package_hash() -> str:
    """For the key of anything that this code computes and stores."""
    return _running


def notice_package_edits() -> None:
    """Modules are imported as they are needed, so after an edit this process is neither the old code nor the new."""
    global _running
    if (now := hash_package()) != _at_import:
        log.warning("vadbench's files changed after this process started. Restart it to run the new code.")
        _running = digest(_at_import, now)
