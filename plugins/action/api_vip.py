"""Renders keepalived's files."""

from __future__ import annotations

from ..module_utils.transport import pack_files
from ..plugin_utils.action import Action, Result
from ..plugin_utils.render import vip


class ActionModule(Action):
    def act(self) -> Result:
        return self.module(
            "api_vip", files=pack_files(vip.files(self.node.spec)), timeout=self.settings.service_timeout
        )
