"""Runs a step, which is a function of a request and the ledger: for a public module, or for the controller."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from .errors import KubeError
from .model import codec
from .model.change import Change, Diff
from .system.changes import Changes
from .transport import seal

Request = TypeVar("Request")
Answer = TypeVar("Answer")
Step = Callable[[Request, Changes], Answer]


@dataclass(frozen=True)
class Call:
    step: str
    request: object
    check_mode: bool
    # What the reply is sealed with.
    key: str


@dataclass(frozen=True)
class Reply(Generic[Answer]):
    """It tells of the step's changes even if the step failed."""

    answer: Answer | None
    error: str | None
    records: list[Change]
    diffs: list[Diff]
    warnings: list[str]

    def enter(self, changes: Changes) -> Answer:
        """Add the changes to the caller's ledger, and then return the answer or raise the error."""
        changes.records += self.records
        changes.diffs += self.diffs
        changes.warnings += self.warnings
        if self.error is not None:
            raise KubeError(self.error)
        return cast(Answer, self.answer)


def attempt(step: Step[Request, Answer], request: Request, changes: Changes) -> Reply[Answer]:
    answer, error = None, None
    try:
        answer = step(request, changes)
    except (KubeError, OSError) as failure:
        error = changes.redact(str(failure))
    return Reply(answer, error, changes.records, changes.diffs, list(map(changes.redact, changes.warnings)))


def serve(encoded: str) -> str:
    """Answer a call of the controller."""
    call: Call = codec.decode(base64.b64decode(encoded))
    return seal(attempt(codec.find(call.step), call.request, Changes(call.check_mode)), call.key)


def run_module(module: Any, step: Step[dict[str, Any], Mapping[str, object] | None]) -> None:
    """Run a step for an AnsibleModule and exit."""
    changes = Changes(module.check_mode)
    reply = attempt(step, module.params, changes)
    for warning in reply.warnings:
        module.warn(warning)
    if reply.error is not None:
        module.fail_json(**changes.report(module._diff), msg=reply.error)
    module.exit_json(**changes.report(module._diff), **reply.answer or {})
