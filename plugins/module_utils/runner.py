"""What every module's main() does around its one call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .errors import KubeError
from .system.changes import Changes

Step = Callable[[dict[str, Any], Changes], "Mapping[str, Any] | None"]


def outcome(step: Step, params: dict[str, Any], changes: Changes, with_diff: bool) -> dict[str, Any]:
    """Run a step and return its Ansible result, which tells of its changes even if it failed."""
    try:
        values = dict(step(params, changes) or {})
    except (KubeError, OSError) as error:
        values = {"failed": True, "msg": changes.redact(str(error))}
    return {**changes.report(with_diff), **values}


def run_module(module: Any, step: Step) -> None:
    """Run a step for an AnsibleModule and exit."""
    changes = Changes(module.check_mode)
    result = outcome(step, module.params, changes, module._diff)
    for warning in changes.warnings:
        module.warn(changes.redact(warning))
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
