"""Reads the YAML that users write, and writes YAML that Go reads as PyYAML does."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

import yaml

from ...module_utils.clients.document import check_yaml_size, pasted, unreadable
from ...module_utils.errors import KubeError
from .values import Copier, clean_text

# Keys such as `on` or `y` are booleans to YAML 1.1.
_BARE_KEY = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][A-Za-z0-9]*")


class Loader(yaml.SafeLoader):
    """Reads dates, `=` and 12:30 as text, as Kubernetes does, and refuses a key that is given twice."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise KubeError(f"The key {key.value!r} on line {key.start_mark.line + 1} is given twice.")
                seen.add(key.value)
        return node

    def construct_number(self, node: yaml.ScalarNode) -> Any:
        return node.value if ":" in node.value else yaml.SafeLoader.yaml_constructors[node.tag](self, node)


for _tag in ("timestamp", "value"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)
for _tag in ("int", "float"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", Loader.construct_number)


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise KubeError(f"The key {key!r} is given twice.")
        found[key] = value
    return found


def parse_all(text: str | bytes, loader: type[Loader] = Loader) -> list[Any]:
    try:
        # JSON first: it may be indented with tabs, which YAML forbids.
        return [json.loads(text, object_pairs_hook=_json_object)]
    except (ValueError, RecursionError):
        pass
    if flaw := pasted(text if isinstance(text, str) else text.decode("utf-8-sig", errors="replace")):
        raise KubeError(flaw)
    try:
        check_yaml_size(text)
        return list(yaml.load_all(text, loader))
    except yaml.reader.ReaderError:
        raise unreadable(text) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "a value does not fit its type"
        # To YAML, a bare password that begins with * or ! is an alias or a tag.
        problem = re.sub(r"(alias|tag|handle) ['\"].*", r"\1", problem)
        raise KubeError(f"It is not valid YAML or JSON{where}: {problem}.") from None


def load_all(text: str) -> list[Any]:
    """Return the documents of a YAML or JSON text, without the empty ones. Errors never quote a value."""
    copier = Copier()
    return [copier.copy(document) for document in parse_all(clean_text(text)) if document is not None]


def load(text: str) -> Any:
    found = load_all(text)
    if len(found) > 1:
        raise KubeError(f"It holds {len(found)} YAML documents. Give one.")
    return found[0] if found else None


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
