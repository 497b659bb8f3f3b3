"""What upstream says of its releases: when each ends, what goes with what, and the checksums of their files.

The facts are in catalogue.json, which `make catalogue` refreshes.
"""

from __future__ import annotations

import functools
import json
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from ..module_utils.versions import Minor, Version, dotted, parse_version

PATH = Path(__file__).with_suffix(".json")
# The releases of Kubernetes that the cluster tests run.
WERE_RUN = ("1.33.4", "1.34.3")
_NOTICE = timedelta(days=90)


@functools.cache
def _data() -> dict[str, Any]:
    return dict(json.loads(PATH.read_bytes()))


def _rows(program: str) -> dict[Minor, dict[str, Any]]:
    return {parse_version(f"{series}.0").series: row for series, row in _data()[program].items()}


def _row_for(kubernetes: Version) -> dict[str, Any]:
    rows = _rows("kubernetes")
    return rows.get(kubernetes.series) or rows[max(rows)]


def supported(today: date) -> list[str]:
    """Return the newest release of each series of Kubernetes that has not ended."""
    return [row["newest"] for row in _rows("kubernetes").values() if row["ends"] >= str(today) and "newest" in row]


def defaults(kubernetes: Version) -> dict[str, Version]:
    """Return what a new node gets, by program."""
    runtime = _data()["containerd"][_row_for(kubernetes)["default_containerd"]]
    found = {"containerd": runtime["newest"], "runc": runtime["runc"], "cni_plugins": _data()["cni_plugins"]}
    return {name: parse_version(text) for name, text in found.items()}


def listed_containerd(kubernetes: Version) -> list[Version]:
    """Return the first release of each series of containerd that upstream lists for this Kubernetes."""
    return list(map(parse_version, _row_for(kubernetes)["containerd"]))


def next_containerd(present: Version) -> list[Minor] | None:
    """Return the series to which upstream supports an upgrade, or None if the catalogue cannot tell."""
    rows = _rows("containerd")
    later = [series for series in sorted(rows) if series > present.series]
    if present.series not in rows or not later:
        return None
    return [later[0], *(parse_version(f"{series}.0").series for series in rows[present.series].get("also_to", ()))]


def end_of_life(program: str, version: Version, today: date) -> str | None:
    """Return a notice, from three months before the end."""
    ends = _rows(program.lower()).get(version.series, {}).get("ends")
    if not ends or ends > str(today + _NOTICE):
        return None
    return (
        f"{program} {dotted(version.series)} {'reached' if ends < str(today) else 'reaches'} its end of life on {ends}."
    )


def checksum(name: str, path: str) -> str | None:
    """`path` is the file's place below its program's base URL."""
    found: str | None = _data()["checksums"].get(name, {}).get(path)
    return found
