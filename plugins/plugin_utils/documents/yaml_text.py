"""Reads the YAML that users write, and writes YAML that Go reads as PyYAML does."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

import yaml

from ...module_utils.api.document import check_yaml_size
from ...module_utils.errors import KubeError
from .values import clean_text, plain

# Keys such as `on` or `y` are booleans to YAML 1.1.
_BARE_KEY = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][A-Za-z0-9]*")


class _Loader(yaml.SafeLoader):
    """Keeps dates as text, as Kubernetes does, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise KubeError(f"The key {key.value!r} on line {key.start_mark.line + 1} is given twice.")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def load_all(text: str) -> list[Any]:
    """Return the documents of a YAML or JSON text, without the empty ones. Errors never quote the text."""
    text = clean_text(text)
    try:
        # JSON first: it may be indented with tabs, which YAML forbids.
        return [plain(json.loads(text))]
    except (ValueError, RecursionError):
        pass
    try:
        check_yaml_size(text)
        return [plain(document) for document in yaml.load_all(text, _Loader) if document is not None]
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise KubeError(f"It is not valid YAML or JSON{where}: {getattr(error, 'problem', 'bad value')}.") from None


def load(text: str) -> Any:
    documents = load_all(text)
    if len(documents) > 1:
        raise KubeError(f"It holds {len(documents)} YAML documents. Give one.")
    return documents[0] if documents else None


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"')

    def represent_table(self, table: dict[Any, Any]) -> yaml.MappingNode:
        node = self.represent_mapping("tag:yaml.org,2002:map", table)
        for key, _ in node.value:
            if _BARE_KEY.fullmatch(key.value):
                key.style = None
        return node


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(dict, _Dumper.represent_table)


def dump_all(documents: Iterable[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, explicit_start=True, width=1 << 30)
