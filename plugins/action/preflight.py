"""Stops the run with every problem of every host, or says what the run has to do."""

from __future__ import annotations

from ..module_utils.errors import KubeError, problem_list
from ..plugin_utils import admin_kubeconfig
from ..plugin_utils.action import PLAN, SURVEY, ControllerAction, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import fleet, pod_network, slices, upgrading
from ..plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS, Cluster


class ActionModule(ControllerAction):
    def act(self) -> Result:
        if self.args.get("no_hosts"):
            return self._without_hosts()
        survey = plain(self.registered(SURVEY))
        cluster = Cluster.from_result(survey["cluster"])
        plans = {str(host): plain(self.registered(PLAN, host)) for host in self.variables["ansible_play_batch"]}
        nodes = {host: plan["node"] for host, plan in plans.items() if plan["node"]}
        enrols_control_plane = "kubeadm" in self.roles and any(node["control_plane"] for node in nodes.values())
        slices.require_whole(self.flow or "kubeadm" * enrols_control_plane, self.sliced)

        notes = fleet.by_text({host: plan["notes"] for host, plan in plans.items()})
        for note in [*notes, *fleet.warnings(nodes)]:
            self.warn(note)
        shared = [
            *survey["problems"],
            *fleet.problems(nodes, cluster, self.variables["groups"], "kubeadm" in self.roles),
        ]
        if "kubeadm" in self.roles and cluster.api_host and self.flow != "audit":
            shared += admin_kubeconfig.problems(self.settings.admin_kubeconfig_path)
        if "cni" in self.roles and "kubeadm" in self.roles and self.flow != "audit":
            shared += pod_network.fleet_problems(nodes, cluster)
        if self.flow == "upgrade":
            shared += upgrading.fleet_problems(nodes, cluster)
        problems = fleet.by_text({host: plan["problems"] for host, plan in plans.items()}) + shared
        if problems and self.flow != "audit":
            raise KubeError(problem_list("This run", problems))

        if cluster.init_host in nodes:
            cluster.first_endpoint = nodes[str(cluster.init_host)]["own_endpoint"]
        # Only the checks needed every Node, and each later task would copy them.
        cluster.live = {key: value for key, value in cluster.live.items() if key != "nodes"}
        return {
            "changed": False,
            "cluster": cluster.as_result(),
            "problems": shared,
            "has_admin": cluster.has_admin,
            "api_host": cluster.api_host or self.host,
            "grants_routes": self._when_to_grant(cluster)
            if any(n["cni"]["mode"] == "bridge" for n in nodes.values())
            else None,
            **fleet.agenda(nodes, has_turns=bool(self.flow)),
        }

    def _when_to_grant(self, cluster: Cluster) -> str | None:
        """Live nodes need the right to read each other in their turns, if there is an API to give it by then."""
        if cluster.live.get("shares_nodes") is False:
            return "first" if self.flow else "with the network"
        return "with the network" if cluster.init_host or cluster.is_down else None

    def _without_hosts(self) -> Result:
        """A slice may get none of the nodes."""
        if self.sliced:
            return {"changed": False}
        theirs = [name for name in fleet.KUBESPRAY_GROUPS if self.variables["groups"].get(name)]
        remedy = f"{', '.join(theirs)} is Kubespray's name, and has no effect here." if theirs else "Give it with -i."
        raise KubeError(f"The inventory has no host in {CONTROL_PLANES} or {WORKERS}. {remedy}")
