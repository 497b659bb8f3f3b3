"""Fills node_binaries' options from the NodeSpec."""

from __future__ import annotations

from ..module_utils.transport import pack
from ..plugin_utils.action import Action, Result
from ..plugin_utils.render.artifacts import artifacts
from ..plugin_utils.render.host import proxy_environment


class ActionModule(Action):
    def act(self) -> Result:
        spec = self.node.spec
        return self.module(
            "node_binaries",
            artifacts=pack([vars(item) for item in artifacts(self.settings, spec.version, spec.architecture)]),
            proxy=pack(proxy_environment(spec)),
            timeout=self.settings.download_timeout,
        )
