"""What all of the collection's actions share: typed calls to a host, failures, diffs and the journal."""

from __future__ import annotations

import base64
import contextlib
import gc
from collections import defaultdict
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils import transport
from ..module_utils.errors import KubeError
from ..module_utils.model import codec
from ..module_utils.model.change import Change
from ..module_utils.redact import redact
from ..module_utils.runner import Answer, Call, Reply, Request, Step
from ..module_utils.system.changes import Changes
from ..module_utils.system.state import digest
from . import payload, store
from .failure import told_once
from .report.journal import JOURNAL, Entry
from .waiting import announced

Result = dict[str, Any]
# What Ansible adds to a module's result and wants back, such as the interpreter that it has discovered.
_ANSIBLES_OWN = ("ansible_facts", "warnings", "deprecations")


class Task(ActionBase):
    # Whether a failure is only one of an audit's findings.
    is_finding = False
    # Whether the host stays a part of the run when it cannot be reached.
    outlives_connection = True

    def act(self) -> Result:
        raise NotImplementedError

    def completed(self, result: Result) -> tuple[Result, list[Change]]:
        """Return the task's whole result, and what it changed."""
        for warning in self.changes.warnings:
            Display().warning(self.redact(warning))
        return {**self._ansibles_own, **self.changes.report(bool(self._task.diff)), **result}, self.changes.records

    def call(self, step: Step[Request, Answer], request: Request, awaited: str = "the host to answer") -> Answer:
        """Run a step on the task's host, or on the one that it is delegated to."""
        call = codec.encode(Call(codec.name_of(step), request, self.check_mode, store.KEY))
        options = {"code": payload.code(), "call": base64.b64encode(call).decode()}
        with announced(self.host, awaited):
            result = self._execute_module("baremetal.kube.node", options, task_vars=self.variables)
        self._ansibles_own |= {key: result[key] for key in _ANSIBLES_OWN if result.get(key)}
        if "reply" not in result:
            said = (str(result.get(key) or "").strip() for key in ("msg", "module_stdout", "module_stderr"))
            raise KubeError("\n".join(filter(None, said)))
        reply: Reply[Answer] = transport.unseal(result["reply"], store.KEY)
        return reply.enter(self.changes)

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        # This is a fork. A collection that walks what it has inherited would copy every page of it.
        gc.freeze()
        super().run(tmp, task_vars)
        self.variables: dict[str, Any] = task_vars or {}
        self.check_mode = bool(self._task.check_mode)
        self.changes = Changes(self.check_mode)
        self._ansibles_own: Result = {}
        self.is_journalled, self._is_unreachable = self.is_ours, False
        result, changes = self.completed(self._outcome())
        error = str(result.get("msg")) if result.get("failed") else None
        if self.is_journalled:
            entry = Entry(str(self._task.name), self.is_in_turn, changes, error, self._is_unreachable)
            JOURNAL.add(entry, store.RUN if self._task.run_once else self.host)
        if error and self.is_finding:
            return {"changed": False, "finding": error}
        return told_once(self._task, self._shown_once(result)) if self.is_ours else result

    def _outcome(self) -> Result:
        try:
            return self.act()
        except (KubeError, OSError) as error:
            text = str(error)
        except AnsibleConnectionFailure as error:
            # For a host that is unreachable, Ansible runs no further task, and so neither the undo nor the report.
            if not (self.flow and (self.outlives_connection or self.is_finding)):
                raise
            self._is_unreachable = True
            text = error.message
            if self.outlives_connection:
                text = f"{self._task.delegate_to or self.host} cannot be reached any more: {text}"
        except Exception as error:
            if not self.is_finding:
                raise
            text = f"{self._task.name} failed: {error!r}"
        finally:
            if not self._task.async_val:
                with contextlib.suppress(AnsibleConnectionFailure):
                    self._remove_tmp_path(self._connection._shell.tmpdir)
        return {"failed": True, "msg": self.redact(text)}

    def _shown_once(self, result: Result) -> Result:
        """Of hosts that have the same change to a file, only the first shows it."""
        own, shown_by = [], defaultdict(list)
        for diff in result.get("diff") or ():
            first = store.first_to_claim(digest(diff), self.host) if "after_header" in diff else self.host
            if first == self.host:
                own.append(diff)
            else:
                shown_by[first].append(diff["after_header"])
        if not shown_by:
            return result
        notes = [{"prepared": f"The same change as on {host}: {', '.join(names)}"} for host, names in shown_by.items()]
        return {**result, "diff": notes + own, "same_diff_as": dict(shown_by)}

    @property
    def host(self) -> str:
        return str(self.variables.get("inventory_hostname", ""))

    @property
    def flow(self) -> str | None:
        """The playbook that plans for all roles at once, if one does, such as bootstrap or audit."""
        flow = self.variables.get("_kube_flow")
        return str(flow) if flow else None

    @property
    def is_ours(self) -> bool:
        """Whether the collection wrote this task. Another's task gets a module's result as it is."""
        return True

    @property
    def is_in_turn(self) -> bool:
        return bool(self.variables.get("_kube_in_turn"))

    def redact(self, text: str) -> str:
        return redact(text)
