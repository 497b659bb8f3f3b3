"""Brings single objects in AWX, and the links between them, to a wanted state."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..redact import MASK
from ..system.changes import Changes
from ..unknown import UNKNOWN
from .client import Client

# What somebody has put in these may be a secret.
_PRIVATE = ("extra_vars", "extra_data")


@dataclass(eq=False)
class Object:
    """In check mode, one that is yet to be made has no fields."""

    kind: str
    label: str
    fields: dict[str, Any]
    is_new: bool = False

    @property
    def id(self) -> int | str:
        found: int | str = self.fields.get("id", UNKNOWN)
        return found

    @property
    def path(self) -> str:
        return f"{self.kind}/{self.id}/"


class Objects:
    def __init__(self, client: Client, changes: Changes) -> None:
        self.client = client
        self.changes = changes

    def find(self, kind: str, label: str, /, **key: Any) -> Object:
        found = [] if UNKNOWN in key.values() else self.client.page(f"{kind}/", **key)
        return Object(kind, label, found[0] if found else {})

    def ensure(self, kind: str, label: str, key: Mapping[str, Any], fields: Mapping[str, Any]) -> Object:
        """Fields that are not named stay as they are."""
        found = self.find(kind, label, **key)
        if found.fields:
            self.update(found, fields)
        else:
            self.create(found, f"{kind}/", {**key, **fields})
        return found

    def create(self, target: Object, path: str, fields: Mapping[str, Any]) -> None:
        target.is_new = True
        self.changes.do(f"create {target.label}", functools.partial(self._write, target, "POST", path, fields))

    def update(self, target: Object, fields: Mapping[str, Any]) -> None:
        wanted = {name: value for name, value in fields.items() if _decoded(target.fields, name) != value}
        if not wanted:
            return
        if not target.is_new:
            before = {name: MASK if name in _PRIVATE else target.fields.get(name) for name in wanted}
            self.changes.show(target.label, _text(before), _text(wanted))
        write = functools.partial(self._write, target, "PATCH", target.path, wanted)
        self.changes.do(f"set {', '.join(wanted)} of {target.label}", write)

    def survey(self, target: Object, questions: list[Any]) -> None:
        path = f"{target.path}survey_spec/"
        present = self.client.request("GET", path).get("spec") if target.fields else None
        if present != questions:
            if present:
                self.changes.show(f"the survey of {target.label}", _text(present), _text(questions))
            self.post(f"set the survey of {target.label}", path, {"name": "", "description": "", "spec": questions})

    def linked(self, target: Object, relation: str) -> list[dict[str, Any]]:
        return self.client.page(f"{target.path}{relation}/") if target.fields else []

    def link(self, target: Object, relation: str, others: Collection[Object]) -> None:
        present = [each["id"] for each in self.linked(target, relation)]
        for other in others:
            if other.id not in present:
                description = f"add {other.label} to the {relation} of {target.label}"
                self.post(description, f"{target.path}{relation}/", {"id": other.id})

    def unlink(self, target: Object, relation: str, others: Collection[Object]) -> None:
        present = [each["id"] for each in self.linked(target, relation)] if others else []
        for other in others:
            if other.id in present:
                description = f"take {other.label} out of the {relation} of {target.label}"
                self.post(description, f"{target.path}{relation}/", {"id": other.id, "disassociate": True})

    def post(self, description: str, path: str, body: Mapping[str, Any]) -> None:
        self.changes.do(description, lambda: self.client.request("POST", path, body))

    def _write(self, target: Object, method: str, path: str, fields: Mapping[str, Any]) -> None:
        encoded = {name: json.dumps(value) if name == "extra_vars" else value for name, value in fields.items()}
        target.fields = self.client.request(method, path, encoded)


def _decoded(fields: Mapping[str, Any], name: str) -> Any:
    """AWX keeps extra_vars as the text that it was given."""
    if name == "extra_vars":
        with contextlib.suppress(ValueError):
            return json.loads(fields.get(name, ""))
    return fields.get(name)


def _text(value: Any) -> str:
    return json.dumps(value, indent=2, sort_keys=True) + "\n"
