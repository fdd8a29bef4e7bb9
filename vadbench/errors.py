"""The one error that users are meant to see, and the wording shared by its messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class UserError(Exception):
    """A mistake in the user's input. The message names the cause and the fix; commands exit with status 2."""


def unknown(what: str, name: object, choices: Iterable[str]) -> UserError:
    """The error for a name that is not among the choices, with the nearest one."""
    names = sorted(choices)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UserError(f"Unknown {what} '{name}'.{hint} Choices: {', '.join(names) or 'there are none'}.")


def require_extra(extra: str, *modules: str) -> None:
    """Stop, naming the extra to install, unless its modules are there."""
    for module in modules:
        if find_spec(module) is None:
            raise UserError(
                f"This needs '{module}', from the '{extra}' extra. In the vadbench checkout: pip install \".[{extra}]\""
            )
