"""The action of a public module: it reads the options as people give them, and runs the module."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils.errors import KubeError
from ..module_utils.model.change import Change
from ..module_utils.runner import Step
from .settings import module_options
from .task import Result, Task
from .waiting import announced


class PublicModule(Task):
    """Subclasses give the module's name, argument spec and step, and what it can wait for."""

    name: str
    spec: Mapping[str, Any]
    step: ClassVar[Step[dict[str, Any], Mapping[str, object] | None]]
    awaited = "the host to answer"
    _supports_async = True

    def for_module(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the options as the module gets them."""
        return options

    def act(self) -> Result:
        options = self.for_module(module_options.read(self.name, self._task.args, self.spec))
        if self.is_ours:
            return self._as_step(options)
        in_background = self._task.async_val and not self._connection.has_native_async
        module = f"baremetal.kube.{self.name}"
        with announced(self.host, self.awaited):
            return dict(self._execute_module(module, options, task_vars=self.variables, wrap_async=in_background))

    def _as_step(self, options: dict[str, Any]) -> Result:
        """The roles run the module's step as any other, which spares Ansible the packing of it."""
        checked = ArgumentSpecValidator(self.spec).validate(options)
        if checked.error_messages:
            raise KubeError(f"{self.name}: {' '.join(checked.error_messages)}")
        answer = self.call(type(self).step, dict(checked.validated_parameters), self.awaited)
        return dict(answer or {})

    def completed(self, result: Result) -> tuple[Result, list[Change]]:
        whole, changes = super().completed(result) if self.is_ours else ({"changed": False, **result}, [])
        return whole, [dataclasses.replace(change, resource=self.name) for change in changes]

    @property
    def is_ours(self) -> bool:
        return self._task._role is not None and self._task._role._role_collection == "baremetal.kube"
