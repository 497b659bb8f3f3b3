"""What a plan binds, and the form in which a report holds it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.errors import KubeError
from ..settings import parsers
from ..settings.approved_plan import AGAIN

# It covers the words of the values and the steps too, and how a digest is made.
VERSION = 1
# In place of a host.
CLUSTER = ""


@dataclass(frozen=True)
class Step:
    """One thing that a run does. Two are the same if their group and their text are."""

    group: str
    text: str
    # The groups of a plan that include it without naming it.
    within: list[str] = field(default_factory=list)
    # Those whose rest it may be, once their work has begun.
    rest_of: list[str] = field(default_factory=list)
    # Whether other steps usually say more of the same, so that a refusal need not name it.
    is_summary: bool = False


@dataclass(frozen=True)
class Part:
    """Of a host, or of the cluster."""

    values: dict[str, str] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    # Whether an earlier run is seen to have stopped here.
    is_interrupted: bool = False


@dataclass(frozen=True)
class Binding:
    flow: str
    # The hashes of the cluster's CA. A cluster that is yet to be made has none.
    ca_hashes: list[str]
    parts: dict[str, Part]


def inert(value: Any) -> Any:
    """Break up what Jinja would take for a template, as a report may come back to Ansible as a variable."""
    if isinstance(value, Mapping):
        return {inert(key): inert(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(inert, value))
    return re.sub(r"\{(?=[{%#])|\A#(?=jinja2:)", r"\g<0> ", value) if isinstance(value, str) else value


def document(binding: Binding) -> dict[str, Any]:
    """What hosts have in common is told once. The entry without hosts is the cluster's."""
    hosts_of: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for host, part in binding.parts.items():
        # A host counts even if nothing is known of it.
        for item in (
            ("", "", ""),
            *(("values", *pair) for pair in part.values.items()),
            *(("steps", step.group, step.text) for step in part.steps),
        ):
            hosts_of[item][host] = None
    entries: dict[tuple[str, ...], dict[str, Any]] = {}
    for (kind, name, text), owners in hosts_of.items():
        groups: list[tuple[str, ...]] = [()] if CLUSTER in owners else []
        if named := tuple(host for host in owners if host != CLUSTER):
            groups.append(named)
        for hosts in groups:
            entry = entries.setdefault(hosts, {"hosts": list(hosts)})
            if kind == "values":
                entry.setdefault(kind, {})[name] = text
            elif kind == "steps":
                entry.setdefault(kind, {}).setdefault(name, []).append(text)
    found = {"version": VERSION, "flow": binding.flow, "ca_hashes": binding.ca_hashes, "bound": list(entries.values())}
    return dict(inert(found))


def parse(found: Mapping[str, Any]) -> Binding:
    if found.get("version") != VERSION:
        version = parsers.shown(found.get("version"))
        raise KubeError(f"Its approval has version {version}, and this release knows only {VERSION}. {AGAIN}")
    try:
        parts: dict[str, Part] = defaultdict(Part)
        for entry in _typed(found["bound"], list):
            values = {name: _typed(text, str) for name, text in _typed(entry, dict).get("values", {}).items()}
            steps = [Step(group, text) for group, texts in entry.get("steps", {}).items() for text in _texts(texts)]
            for host in _texts(entry["hosts"]) or [CLUSTER]:
                parts[host].values.update(values)
                parts[host].steps.extend(steps)
        return Binding(_typed(found["flow"], str), _texts(found["ca_hashes"]), dict(parts))
    except (KeyError, TypeError, AttributeError):
        raise KubeError(f"Its approval is damaged. {AGAIN}") from None


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _texts(value: Any) -> list[str]:
    return [_typed(item, str) for item in _typed(value, list)]
