"""The `vadbench` command: gathers the sub-commands and turns failures into short messages."""

import io
import pkgutil
import sys
from importlib import import_module

import typer

from vadbench.cli import commands
from vadbench.errors import UserError
from vadbench.process import set_up_process
from vadbench.progress import stderr

USER_MISTAKE = 2

app = typer.Typer(
    help="Train, score and compare one-class video anomaly detectors.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}").add_to(app)


def main(arguments: list[str] | None = None) -> None:
    set_up_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # A name that the terminal cannot show must not lose a result.
    try:
        app(arguments, prog_name="vadbench")
    except (UserError, OSError) as error:
        stderr.print(f"Error: {error}")
        sys.exit(USER_MISTAKE)
