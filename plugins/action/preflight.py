"""Stops the run with every problem of every host, or says what the run has to do."""

from __future__ import annotations

from ..module_utils.errors import KubeError, problem_list
from ..plugin_utils import admin_kubeconfig
from ..plugin_utils.action import PLAN, SURVEY, ControllerAction, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import fleet, slices, upgrading
from ..plugin_utils.plan.cluster import Cluster


class ActionModule(ControllerAction):
    def act(self) -> Result:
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
        if self.flow == "upgrade":
            shared += upgrading.fleet_problems(nodes, cluster)
        problems = fleet.by_text({host: plan["problems"] for host, plan in plans.items()}) + shared
        if problems and self.flow != "audit":
            raise KubeError(problem_list("This run", problems))

        if cluster.init_host in nodes:
            cluster.first_endpoint = nodes[str(cluster.init_host)]["own_endpoint"]
        # Only the checks needed every Node, and each later task would copy them.
        cluster.live = {key: value for key, value in cluster.live.items() if key not in ("nodes", "table")}
        return {
            "changed": False,
            "cluster": cluster.as_result(),
            "problems": shared,
            "has_admin": cluster.has_admin,
            "api_host": cluster.api_host or self.host,
            **fleet.agenda(nodes),
        }
