"""Resolves and checks one node, and reports its problems without failing yet."""

from __future__ import annotations

import functools

from ..plugin_utils.action import SURVEY, ControllerAction, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import membership
from ..plugin_utils.plan import node as planning
from ..plugin_utils.plan.cluster import Cluster
from ..plugin_utils.plan.run import Run
from ..plugin_utils.plan.summary import summarise


class ActionModule(ControllerAction):
    @functools.cached_property
    def cluster(self) -> Cluster:
        """This runs for each host, so what grows with the cluster is not copied. One Node is looked up in it."""
        found = self.registered(SURVEY)["cluster"]
        live = {key: found["live"][key] if key == "nodes" else plain(found["live"][key]) for key in found["live"]}
        return Cluster.from_result({**{key: plain(found[key]) for key in found if key != "live"}, "live": live})

    def act(self) -> Result:
        run = Run(self.roles, self.variables["ansible_play_batch"], len(self.inventory_hosts), self.flow)
        summary = None
        with self.findings.about():
            if strange := list(membership.stranger_problems(self.node, self.claim_of(self.host))):
                return {"changed": False, "node": None, "problems": strange, "notes": []}
            planning.check(self.node, self.stream, run, self.findings)
            summary = summarise(self.node, self.stream, self.flow)
        return {
            "changed": False,
            "node": summary,
            "problems": list(map(self.redact, self.findings.problems)),
            "notes": list(map(self.redact, self.findings.warnings)),
        }

    def failed_in_audit(self, message: str) -> Result:
        return {"node": None, "problems": [message], "notes": []}
