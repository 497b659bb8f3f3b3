"""Words a report for people, and stores it for programs."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.system.files import write_text

FORMAT = 1


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str]:
    """The last cell of a row is a list, which takes a line for each entry."""
    lines = [list(header)]
    for *cells, details in rows:
        lines.append([*cells, *details[:1]])
        lines += [[*[""] * len(cells), detail] for detail in details[1:]]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header) - 1)]
    return ["  ".join([*map(str.ljust, line, widths), *line[len(widths) :]]).rstrip() for line in lines]


def document(kind: str, nodes: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    return {"format": FORMAT, "kind": kind, "nodes": dict(nodes), **more}


def store(path: str, report: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(report, indent=2) + "\n")
