"""Finds out, in one call and with no change, what the roles would do to a live node."""

from __future__ import annotations

from typing import Any

from ..module_utils import paths
from ..module_utils.cluster.cordon import UNTRIED
from ..module_utils.names import Taint
from ..module_utils.transport import pack
from ..plugin_utils import sealing
from ..plugin_utils.action import PLAN, Options, Result
from ..plugin_utils.bundle.delivery import BundleAction
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import drift
from ..plugin_utils.steps import inspection
from ..plugin_utils.steps import sync as sync_step

_NOTHING: Result = {
    "changed": False,
    "steps": {},
    "cluster": None,
    "errors": [],
    "causes": [],
    "will_restart": [],
    "drain": None,
    "has_turn": False,
    "needs_trial": True,
}


class ActionModule(BundleAction):
    def act(self) -> Result:
        node = plain(self.registered(PLAN)["node"])
        if not (node and node["is_member"]) or (node["is_foreign"] and self.flow == "audit"):
            return dict(_NOTHING)
        steps = pack(inspection.options(self, node))
        result = self.module("node_probe", steps=steps, cluster=pack(self._cluster_audit()), key=sealing.KEY)
        if result.get("failed"):
            return result
        found = plain(result["steps"])
        return {
            **_NOTHING,
            "cluster": result.get("cluster"),
            **self._judged(node, found, sealing.unseal(result["edits"])),
        }

    def failed_in_audit(self, message: str) -> Result:
        return {**_NOTHING, "errors": [message]}

    def _judged(self, node: dict[str, Any], found: drift.Steps, edits: drift.Edits) -> Result:
        enrolment, settings, cni = self.node.enrolment, self.settings, node["cni"]
        own = {name: step for name, step in found.items() if cni["is_live"] or name not in drift.NETWORK_STEPS}
        live = enrolment.get("node") or {}
        relabels, taints = drift.relabelling(self.node, node)
        cordon = live.get("cordon") if live.get("cordon") != UNTRIED else None
        renews = node["control_plane"] and (node["upgrade"] or node["renew_certificates"])
        causes = drift.causes(own, edits)
        if relabels:
            causes.append("the Node's labels or taints")
        if enrolment.get("guard") or cordon:
            causes.append("an earlier run did not finish here")
        if node["upgrade"] or renews:
            causes.append(f"kube_version {node['version']}" if node["upgrade"] else "certificates")
        if node["is_broken"]:
            causes += [f"the settings of {part}" for part in node["reconfigure"]]
        drain = drift.drain_reason(self.node, own, self.stream)
        terms = {"name": node["name"], "force": settings.drain_force, "delete_emptydir": settings.drain_delete_emptydir}
        if taints and not drain:
            listed = ", ".join(str(Taint(taint["key"], taint.get("value", ""), taint["effect"])) for taint in taints)
            drain, terms = f"the taint {listed} removes its pods", {**terms, "taints": taints}
        is_untried = (enrolment["record"] or {}).get("untried", False)
        return {
            "steps": found,
            "errors": [step["msg"] for step in own.values() if step["msg"]],
            "causes": list(map(self.redact, causes)),
            "will_restart": [name for step in own.values() for name in step["restarts"]] + ["control plane"] * renews,
            # With no API server there is nothing to drain through.
            "drain": None if node["is_broken"] and self.cluster.is_down else drain,
            "terms": terms,
            "cordon": cordon,
            "relabels": relabels,
            "has_turn": bool(causes),
            "needs_trial": is_untried
            or node["is_broken"]
            or (cni["mode"] == "bridge" and not (cni["is_live"] and live.get("ready"))),
        }

    def _cluster_audit(self) -> Options | None:
        """The control plane that speaks for the cluster audits all Nodes in this call, which spares it another."""
        cluster = self.cluster
        if self.flow != "audit" or self.host != cluster.api_host or cluster.uses_kubeconfig or cluster.is_down:
            return None
        nodes = filter(sync_step.is_audited, self.planned_nodes().values())
        return {**sync_step.options(self, nodes), "kubeconfig": paths.ADMIN_KUBECONFIG}
