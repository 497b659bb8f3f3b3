"""Renders containerd's files, and again if other software edited them since the host was probed."""

from __future__ import annotations

import dataclasses

from ..module_utils import paths
from ..module_utils.errors import KubeError
from ..plugin_utils import sealing
from ..plugin_utils.action import Action, Result
from ..plugin_utils.plan import containerd as planning
from ..plugin_utils.steps import containerd as containerd_step

_ATTEMPTS = 3


class ActionModule(Action):
    def act(self) -> Result:
        for _ in range(_ATTEMPTS):
            options = containerd_step.options(self)[0]
            result = self.module("containerd_service", **options, **self.args, key=sealing.KEY)
            if "stale" not in result:
                return result
            self.node = dataclasses.replace(self.node, host={**self.node.host, **sealing.unseal(result["stale"])})
            planning.check(self.node, self.stream, self.findings)
        raise KubeError(
            f"Something keeps rewriting {paths.CONTAINERD_CONFIG} or a hosts.toml, so they were left as they are. "
            "Let it finish, and run again."
        )
