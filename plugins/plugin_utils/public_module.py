"""The action of a public module: it reads the options as people give them, and runs the module."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..module_utils.errors import KubeError
from ..module_utils.redact import redact
from . import journal
from .failure import told_once
from .settings import module_options
from .waiting import announced


class PublicModule(ActionBase):
    """Subclasses give the module's name and argument spec."""

    name: str
    spec: Mapping[str, Any]
    _supports_async = True

    def for_module(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the options as the module gets them."""
        return options

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        result = self._outcome(variables)
        journal.note(self._task, variables, self.name, result)
        return told_once(self._task, result) if "_kube_flow" in variables else result

    def _outcome(self, variables: dict[str, Any]) -> dict[str, Any]:
        in_background = self._task.async_val and not self._connection.has_native_async
        host = variables.get("inventory_hostname", "")
        try:
            options = self.for_module(module_options.read(self.name, self._task.args, self.spec))
            module = f"baremetal.kube.{self.name}"
            with announced(host, self.name):
                return dict(self._execute_module(module, options, task_vars=variables, wrap_async=in_background))
        except KubeError as error:
            return {"failed": True, "changed": False, "msg": redact(str(error))}
        except AnsibleConnectionFailure as error:
            # In the collection's playbooks, the undo and the report must still run.
            if "_kube_flow" not in variables:
                raise
            return {"failed": True, "changed": False, "msg": f"{host} cannot be reached any more: {error.message}"}
        finally:
            if not in_background:
                with contextlib.suppress(AnsibleConnectionFailure):
                    self._remove_tmp_path(self._connection._shell.tmpdir)
