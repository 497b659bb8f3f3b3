"""Finds out, in one call and with no change, what the roles would do to a live node."""

from __future__ import annotations

from typing import Any

from ..module_utils import paths
from ..module_utils.transport import pack
from ..modules import cni_conflist, kubelet_envfile
from ..plugin_utils.action import PLAN, SURVEY, Options, Result
from ..plugin_utils.bundle.delivery import BundleAction
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import drift
from ..plugin_utils.steps import binaries as binaries_step
from ..plugin_utils.steps import containerd as containerd_step
from ..plugin_utils.steps import host as host_step
from ..plugin_utils.steps import images as images_step
from ..plugin_utils.steps import kubelet as kubelet_step
from ..plugin_utils.steps import sync as sync_step
from ..plugin_utils.steps.sync import is_audited


def _with_defaults(argument_spec: Any, options: Options) -> Options:
    return {**{name: option.get("default") for name, option in argument_spec.items()}, **options}


class ActionModule(BundleAction):
    def act(self) -> Result:
        node, found, result = plain(self.registered(PLAN)["node"]), {}, {}
        if node and node["is_member"] and not (node["is_foreign"] and self.flow == "audit"):
            result = self.module("node_probe", steps=pack(self._steps(node)), cluster=pack(self._cluster_audit()))
            if result.get("failed"):
                return result
            found = plain(result["steps"])
        own = {name: step for name, step in found.items() if name in drift.ROLLOUT_STEPS}
        enrolment = self.node.enrolment
        live = enrolment.get("node") or {}
        unfinished = bool(enrolment.get("guard") or live.get("cordoned_by_run"))
        causes = drift.causes(own) + ["an earlier run did not finish here"] * unfinished
        renews = bool(node and node["control_plane"] and (node["upgrade"] or node["renew_certificates"]))
        causes += [f"kube_version {node['version']}"] if node and node["upgrade"] else ["certificates"] * renews
        has_turn = bool(causes)
        network = [step for name, step in found.items() if name not in own]
        return {
            "changed": False,
            "steps": found,
            "cluster": result.get("cluster"),
            "errors": [step["msg"] for step in own.values() if step["msg"]],
            "causes": causes,
            "restarts": [name for step in own.values() for name in step["restarts"]] + ["control plane"] * renews,
            "drain": drift.drain_reason(self.node, own, self.stream) if found else None,
            "has_turn": has_turn,
            "is_unfinished": unfinished,
            "network_is_settled": bool(network and live["ready"] and "--node-ip" not in causes)
            and not any(step["paths"] or step["actions"] or step["msg"] for step in network),
        }

    def _cluster_audit(self) -> Options | None:
        """The control plane that speaks for the cluster audits all Nodes in this call, which spares it another."""
        cluster = self.cluster
        if self.flow != "audit" or self.host != cluster.api_host or cluster.uses_kubeconfig:
            return None
        nodes = filter(is_audited, self.planned_nodes().values())
        return {**sync_step.options(self, nodes), "kubeconfig": paths.ADMIN_KUBECONFIG}

    def _steps(self, node: dict[str, Any]) -> dict[str, Options]:
        wanted = {"host": host_step.options(self)}
        if not node["as_adopted"]:
            wanted |= {
                "binaries": binaries_step.options(self),
                "containerd": containerd_step.options(self)[0],
                "envfile": _with_defaults(kubelet_envfile.ARGUMENT_SPEC, node["envfile"]),
                "kubelet": kubelet_step.options(self),
            }
            if node["bundle"]:
                wanted["images"] = {**images_step.options(self), "parcels": None}
        pod_cidrs = (self.node.enrolment.get("node") or {}).get("pod_cidrs")
        if node["cni"]["mode"] == "bridge" and pod_cidrs:
            wanted["network"] = {
                "node_name": node["name"],
                "pod_cidrs": pod_cidrs,
                "table": plain(self.registered(SURVEY)["cluster"]["live"].get("table")),
                "masquerade": node["cni"]["masquerade"],
            }
            conflist = {key: node["cni"][key] for key in ("mtu", "multicall_binary", "on_shadow")}
            conflist |= {"pod_cidrs": pod_cidrs, "interface": node["interface"], "bin_dir": paths.CNI_BIN_DIR}
            wanted["conflist"] = _with_defaults(cni_conflist.ARGUMENT_SPEC, conflist)
        return wanted
