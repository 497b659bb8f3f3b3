"""What the collection's filters share: warnings and errors reach Ansible redacted."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.utils.display import Display

from ..module_utils.errors import KubeError
from ..module_utils.findings import Findings
from ..module_utils.redact import redact
from .documents.values import plain
from .settings import structures


@contextlib.contextmanager
def reporting(name: str, secrets: Sequence[str] = ()) -> Iterator[Findings]:
    """Yield the findings of one call of a filter, and fail with all its problems at the end."""
    findings = Findings()
    with findings.about():
        yield findings
    for warning in findings.warnings:
        Display().warning(redact(f"baremetal.kube.{name}: {warning}", secrets))
    if findings.problems:
        lines = findings.problems if len(findings.problems) == 1 else [f"\n- {text}" for text in findings.problems]
        raise AnsibleFilterError(redact(f"baremetal.kube.{name}: {''.join(lines)}", secrets))


def input_text(value: Any, language: str) -> str:
    if not isinstance(text := plain(value), str):
        raise KubeError(f"The input must be {language} text.")
    return text


def patch_list(value: Any) -> list[Any]:
    return [] if value is None else structures.patches(plain(value))
