"""Has the cluster accept this run's join token."""

from __future__ import annotations

from ..module_utils.cluster import tokens
from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        return self.as_administrator(
            "join_token",
            tokens.issue,
            token=str(self.registered("_kube_secrets")["token"]),
            ttl=self.settings.join_token_ttl + int(self.args.get("extra", 0)),
            timeout=self.settings.join_timeout,
        )
