"""Orders the live nodes that change."""

from __future__ import annotations

from ..module_utils.cluster import peers
from ..module_utils.errors import KubeError, problem_list
from ..plugin_utils.action import DRIFT, SURVEY, ControllerAction, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import fleet, rollout, slices
from ..plugin_utils.plan.cluster import WORKERS


class ActionModule(ControllerAction):
    def act(self) -> Result:
        nodes = self.planned_nodes()
        drifts = {host: self.registered(DRIFT, host) for host in nodes}
        problems = {host: plain(drift["errors"]) for host, drift in drifts.items()}
        for host, drift in drifts.items():
            if drift["drain"] and not self.cluster.has_admin:
                problems[host].append(f"This node needs a drain ({drift['drain']}). Give kube_api_kubeconfig.")
        if any(problems.values()):
            raise KubeError(problem_list("This run", fleet.by_text(problems)))

        size = rollout.batch_size(self.settings.rollout_batch, len(self.variables["groups"].get(WORKERS, ())))
        batches = rollout.batches(nodes, [host for host in nodes if drifts[host]["has_turn"]], size)
        if batches:
            slices.require_shared_batch(self.settings.rollout_batch, self.sliced)
        upgrades = [node for node in nodes.values() if node["control_plane"] and node["upgrade"]]
        turns = {
            # Ansible takes no empty list of hosts, but it takes a pattern that matches none.
            "hosts": [host for batch in batches for host in batch] or ["!all"],
            "sizes": [len(batch) for batch in batches] or [1],
        }
        schedule = {
            "snapshot": f"before-v{upgrades[0]['version']}" if upgrades and not self.settings.etcd_external else None,
            "network_is_settled": all(drift["network_is_settled"] for drift in drifts.values()),
        }
        table = self.registered(SURVEY)["cluster"]["live"].get("table")
        # Otherwise the network's own steps say this.
        if table and schedule["network_is_settled"]:
            for warning in peers.warnings(plain(table), [node["name"] for node in nodes.values()]):
                self.warn(warning)
        return {"changed": False, "turns": turns, **schedule}
