"""Drains a node, or gives it back, with the cluster's credential."""

from __future__ import annotations

from ..module_utils.cluster import cordon
from ..module_utils.rollout import drain
from ..plugin_utils import owner
from ..plugin_utils.action import Action, Result
from ..plugin_utils.documents.values import plain


class ActionModule(Action):
    def act(self) -> Result:
        if self.check_mode and self.cluster.is_down:
            return {"changed": self.args["state"] == "drained" or bool(self.args.get("drained"))}
        given, settings = plain(self.args), self.settings
        usual = {"force": settings.drain_force, "delete_emptydir": settings.drain_delete_emptydir}
        return self.as_administrator(
            "node_drain",
            drain.converge,
            state=given["state"],
            nodes=[{**usual, **terms} for terms in given["nodes"]],
            marks=[cordon.mark_of(owner.this_run()), *filter(None, given.get("marks", ()))],
            drained=given.get("drained", False),
            timeout=settings.drain_timeout,
        )
