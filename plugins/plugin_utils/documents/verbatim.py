"""Reads a user's YAML or JSON so that it can be written back with each value spelt as it was."""

from __future__ import annotations

import json
from typing import Any

import yaml

from ...module_utils.errors import KubeError
from . import yaml_text


class _Scalar(str):
    """PyYAML and Go disagree on which bare words are text, so a value keeps its quotes, or its lack of them."""

    tag: str
    style: str | None


class _Loader(yaml_text.Loader):
    def construct_verbatim(self, node: yaml.ScalarNode) -> _Scalar:
        scalar = _Scalar(node.value)
        scalar.tag, scalar.style = node.tag, node.style
        return scalar


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


for _tag in ("str", "int", "float", "timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_verbatim)
_Dumper.add_representer(_Scalar, lambda dumper, scalar: dumper.represent_scalar(scalar.tag, str(scalar), scalar.style))


def load(text: str | bytes) -> Any:
    """None if the text holds only comments. What could not be written back whole is refused."""
    documents = [document for document in yaml_text.parse_all(text, _Loader) if document is not None]
    if len(documents) > 1:
        raise KubeError(f"It holds {len(documents)} YAML documents, and only the first would count.")
    return documents[0] if documents else None


def dump(document: Any, like: bytes) -> str:
    """Write JSON if the file `like` is JSON, else YAML. Comments are lost."""
    try:
        json.loads(like)
    except ValueError:
        return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
