"""Judges an operator's JMESPath conditions, and says what they saw."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .libraries import library

_LONGEST = 200
_CONNECTIVES = ("and_expression", "or_expression", "not_expression", "comparator")


def fault(query: str, found: object, is_secret: bool = False) -> str | None:
    """Return why the condition does not hold, if it does not."""
    jmespath = library("jmespath")
    parsed = jmespath.compile(query)
    try:
        if parsed.search(found):
            return None
        seen = {_name(each): _value(each, found) for each in _operands(parsed.parsed)}
    except (jmespath.exceptions.JMESPathError, TypeError) as error:
        is_shown = not is_secret and len(str(error)) <= _LONGEST
        return f"{query} cannot be evaluated{f': {error}' if is_shown else ''}"
    values = ", ".join(f"{name} is {value}" for name, value in seen.items())
    return f"{query} is not true{f', as {values}' if values and not is_secret else ''}"


def _operands(tree: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if tree["type"] in _CONNECTIVES:
        for child in tree["children"]:
            yield from _operands(child)
    elif tree["type"] == "pipe":
        # A pipe binds less tightly than a comparison.
        source, rest = tree["children"]
        yield from ({**tree, "children": [source, operand]} for operand in _operands(rest))
    elif tree["type"] != "literal":
        yield tree


def _name(tree: dict[str, Any]) -> str:
    if tree["type"] == "field":
        return str(tree["value"])
    if tree["type"] == "function_expression":
        return f"{tree['value']}(...)"
    parts = tree["children"][:2] if tree["type"] == "filter_projection" else tree["children"]
    return ".".join(filter(None, (_name(part) for part in parts if isinstance(part, dict))))


def _value(tree: dict[str, Any], found: object) -> str:
    """A long value is not cut, as the redactor would miss half a secret."""
    text = json.dumps(library("jmespath").visitor.TreeInterpreter().visit(tree, found))
    return text if len(text) <= _LONGEST else f"a value of {len(text)} characters"
