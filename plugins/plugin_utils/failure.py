"""Fails a task so that its error is printed once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleActionFail


class _Failure(AnsibleActionFail):
    """From 2.19, ansible-core prints an exception's message and then the result, which has the whole error."""

    def __init__(self, result: Mapping[str, Any]) -> None:
        super().__init__("The cause is in the result below.")
        self._whole = result

    @property
    def result_contribution(self) -> Mapping[str, Any]:
        return self._whole


def told_once(task: Any, result: dict[str, Any]) -> dict[str, Any]:
    """A module that crashed keeps Ansible's own account of it."""
    # An exception would pass these by.
    if task.failed_when or task.changed_when or task.until or task.retries:
        return result
    is_ours = (
        result.get("failed") and "module_stderr" not in result and ("actions" in result or "exception" not in result)
    )
    if is_ours and hasattr(AnsibleActionFail, "result_contribution"):
        raise _Failure({key: value for key, value in result.items() if key != "exception"})
    return result
