"""YAML as people type it.

YAML's own guesses turn `2e-4` into text and the clip `01_0014` into 4108. Here every scalar but null stays text, and
the declared type of its setting converts it.
"""

from pathlib import Path
from typing import Any, ClassVar

import yaml

from vadbench.errors import UserError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 32

_KEPT_TAGS = {"tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"}


class _TextLoader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a file, with its top-level keys in lower case."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a YAML file.")
    values = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise UserError(f"{path} should hold lines of the form 'key: value'.")
    return lower_keys(values, str(path))


def parse_yaml(text: str | bytes, where: str) -> Any:
    try:
        loader = _TextLoader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check(root, where)
        return loader.construct_document(root)
    except RecursionError:
        raise UserError(f"{where} is nested deeper than {MAX_DEPTH} levels.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{where} is not valid YAML: {' '.join(str(error).split())}") from None


def lower_keys(values: dict[Any, Any], where: str) -> dict[str, Any]:
    lowered = {str(key).lower(): value for key, value in values.items()}
    if len(lowered) < len(values):
        raise UserError(f"{where} gives one key twice, in different letter case. Keep one.")
    return lowered


def _check(root: yaml.Node, where: str) -> None:
    """Walk the document as its aliases would expand it, before anything is expanded."""
    pending, seen = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        seen += 1
        if seen > MAX_VALUES:
            raise UserError(f"{where} expands to more than {MAX_VALUES:,} values. Look at its aliases.")
        if depth > MAX_DEPTH:
            raise UserError(f"{where} is nested deeper than {MAX_DEPTH} levels.")
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                line = f"{where}, line {key.start_mark.line + 1}"
                if not isinstance(key, yaml.ScalarNode):
                    raise UserError(f"{line}: a key must be a plain name.")
                if key.value in keys:
                    raise UserError(f"{line}: '{key.value}' is given twice. Keep one.")
                keys.add(key.value)
                pending.append((value, depth + 1))
