"""The `vadbench` command: gathers the sub-commands and turns failures into short messages."""

import logging
import os
import pkgutil
import sys
from importlib import import_module

import typer

from vadbench.cli import commands
from vadbench.errors import UserError
from vadbench.progress import log, stderr

USER_MISTAKE = 2

app = typer.Typer(
    help="Train, score and compare one-class video anomaly detectors.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}").add_to(app)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    log.handlers = [_StderrHandler()]
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    log.propagate = False
    try:
        app(arguments, prog_name="vadbench")
    except (UserError, OSError) as error:
        stderr.print(f"Error: {error}")
        sys.exit(USER_MISTAKE)
