"""Renders containerd's files, and reports the keys that containerd did not take."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result
from ..plugin_utils.render.containerd_ignored import ignored_keys
from ..plugin_utils.steps import containerd as containerd_step


class ActionModule(Action):
    def act(self) -> Result:
        options, config = containerd_step.options(self)
        result = self.module("containerd_service", **options, **self.args)
        if "understood" in result:
            result["ignored"] = ignored_keys(config, result.pop("understood"), result.pop("complaints"))
            if result["ignored"]:
                version = self.settings.containerd_version
                self.warn(f"{self.host}: containerd {version} ignores these keys: {', '.join(result['ignored'])}")
        return result
