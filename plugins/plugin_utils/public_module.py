"""The action of a public module: it reads the options as people give them, and runs the module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.model.change import Change
from .settings import module_options
from .task import Result, Task
from .waiting import announced


class PublicModule(Task):
    """Subclasses give the module's name and argument spec, and what it can wait for."""

    name: str
    spec: Mapping[str, Any]
    awaited = "the host to answer"
    _supports_async = True

    def for_module(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the options as the module gets them."""
        return options

    def act(self) -> Result:
        in_background = self._task.async_val and not self._connection.has_native_async
        options = self.for_module(module_options.read(self.name, self._task.args, self.spec))
        module = f"baremetal.kube.{self.name}"
        with announced(self.host, self.awaited):
            return dict(self._execute_module(module, options, task_vars=self.variables, wrap_async=in_background))

    def completed(self, result: Result) -> tuple[Result, list[Change]]:
        files = [Change("file", resource=self.name, paths=[path]) for path in result.get("paths", ())]
        return {"changed": False, **result}, files

    @property
    def is_ours(self) -> bool:
        return self._task._role is not None and self._task._role._role_collection == "baremetal.kube"
