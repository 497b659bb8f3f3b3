"""Fills pod_network's options from the NodeSpec."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result
from ..plugin_utils.plan import pod_network
from ..plugin_utils.steps import network


class ActionModule(Action):
    def act(self) -> Result:
        routes_only = self.args.get("routes_only", False)
        waits = pod_network.needs_peers(self.node) and not routes_only
        options = network.options(self, self.args["pod_cidrs"], routes_only)
        return self.module("pod_network", **options, peers_timeout=self.settings.ready_timeout if waits else None)
