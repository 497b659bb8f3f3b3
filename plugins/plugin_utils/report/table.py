"""Words a report for people, and stores it for programs."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, zip_longest
from typing import Any, TypeVar

from ...module_utils.system.files import write_text

FORMAT = 1
T = TypeVar("T")


_NAMES_WIDTH, _NAMES_LINES = 40, 4
_SHORTEST_RANGE = 4


def table(header: Sequence[str], rows: Iterable[tuple[Sequence[str], Sequence[str], Sequence[str]]]) -> list[str]:
    """A row has its hosts, its cells, and its details, which take a line each."""
    lines = [list(header)]
    for hosts, cells, details in rows:
        for number, (names, detail) in enumerate(zip_longest(_names(hosts), details, fillvalue="")):
            lines.append([names, *("" if number else cell for cell in cells), detail])
    widths = [max(len(line[column]) for line in lines) for column in range(len(header) - 1)]
    return ["  ".join([*map(str.ljust, line, widths), line[-1]]).rstrip() for line in lines]


def alike(rows: Mapping[str, T], key: Callable[[T], Hashable]) -> list[list[str]]:
    """Return the hosts that can share a row."""
    groups = defaultdict(list)
    for host, row in rows.items():
        groups[key(row)].append(host)
    return list(groups.values())


def _names(hosts: Sequence[str]) -> list[str]:
    """Name hosts in a few lines, and count those that do not fit."""
    lines: list[str] = []
    left = len(hosts)
    for text, count in _ranges(hosts):
        if lines and len(f"{lines[-1]}, {text}") <= _NAMES_WIDTH:
            lines[-1] += f", {text}"
        elif len(lines) < _NAMES_LINES:
            lines.append(text)
        else:
            return [*lines, f"and {left} more"]
        left -= count
    return lines


def _ranges(hosts: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Hosts whose names differ only by a last number that counts up are given as the first and the last."""

    def series(item: tuple[int, str]) -> Hashable:
        match = re.fullmatch(r"(.*?)(\d{1,9})(\D*)", item[1])
        return (match[1], match[3], int(match[2]) - item[0]) if match else item

    for _, items in groupby(enumerate(hosts), series):
        names = [name for _, name in items]
        if len(names) >= _SHORTEST_RANGE:
            yield f"{names[0]} to {names[-1]}", len(names)
        else:
            yield from ((name, 1) for name in names)


def document(kind: str, nodes: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    return {"format": FORMAT, "kind": kind, "nodes": dict(nodes), **more}


def store(path: str, report: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(report, indent=2) + "\n")
