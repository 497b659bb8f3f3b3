"""Reads kube_approved_plan, and refuses a report that cannot bind a run."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import KubeError
from . import parsers, sources

VARIABLE = "kube_approved_plan"
# The key of a report under which its binding stands.
SECTION = "approval"
AGAIN = "Make a new plan with --check."
_KINDS = {"run": "a real run", "audit": "an audit"}


def parse(value: Any) -> str | dict[str, Any]:
    """Return the path of a report, which only the tasks that need it read, or else its binding."""
    return parsers.controller_path(value) if sources.is_path(value) else _section(sources.document(value))


def section(given: str | dict[str, Any]) -> dict[str, Any]:
    """Return the binding of what `parse` has returned."""
    if isinstance(given, dict):
        return given
    return sources.file(given, _in_file)


def as_artifact(report: Mapping[str, Any]) -> dict[str, Any]:
    """AWX passes on an artifact's text as `!unsafe '50'`, which ansible-core 2.19 reads as a number.

    So the binding travels as one text.
    """
    return {key: json.dumps(value) if key == SECTION else value for key, value in report.items()}


def _in_file(content: bytes) -> dict[str, Any]:
    documents = sources.in_bytes(content)
    if len(documents) != 1:
        raise KubeError(f"It holds {len(documents)} documents. Give the report of one check run.")
    return _section(documents[0])


def _section(report: Any) -> dict[str, Any]:
    # AWX gives a job's artifacts by their names.
    if isinstance(report, dict) and "kube_report" in report:
        report = report["kube_report"]
    if not (isinstance(report, dict) and {"format", "kind", "nodes"} <= report.keys()):
        raise KubeError("It is not a report. Give the kube_report_path or the artifact kube_report of a check run.")
    if report["format"] != 1:
        raise KubeError(f"It has format {parsers.shown(report['format'])}, which this release does not know. {AGAIN}")
    if report["kind"] != "plan":
        raise KubeError(f"It is the report of {_KINDS.get(str(report['kind']), 'another kind')}, not a plan. {AGAIN}")
    if report.get("succeeded") is not True:
        raise KubeError(f"Its check run failed, and so did not show all of the work. {AGAIN}")
    found = report.get(SECTION)
    found = parsers.structure(found) if isinstance(found, str) else found
    if not isinstance(found, dict):
        raise KubeError(f"It has no key {SECTION}, as a plan from an earlier release, and so binds nothing. {AGAIN}")
    return dict(found)
