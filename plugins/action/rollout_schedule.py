"""Orders the live nodes that change."""

from __future__ import annotations

from ..module_utils.errors import KubeError, problem_list
from ..plugin_utils.action import DRIFT, ControllerAction, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import fleet, rollout, slices
from ..plugin_utils.plan.cluster import WORKERS


class ActionModule(ControllerAction):
    def act(self) -> Result:
        nodes, cluster = self.planned_nodes(), self.cluster
        drifts = {host: self.registered(DRIFT, host) for host in nodes}
        problems = {host: plain(drift["errors"]) for host, drift in drifts.items()}
        for host, drift in drifts.items():
            if drift["drain"] and not cluster.has_admin:
                problems[host].append(f"This node needs a drain ({drift['drain']}). Give kube_api_kubeconfig.")
        changing = [host for host in nodes if drifts[host]["has_turn"]]
        repairs = [host for host in changing if nodes[host]["is_broken"]]
        found = fleet.by_text(problems)
        if cluster.is_down and not repairs:
            found.append(f"The API is down, and this run has no change for a control plane. {cluster.obstacle}")
        if found:
            raise KubeError(problem_list("This run", found))

        size = rollout.batch_size(self.settings.rollout_batch, len(self.variables["groups"].get(WORKERS, ())))
        batches = rollout.batches(nodes, changing, size)
        if batches:
            slices.require_shared_batch(self.settings.rollout_batch, self.sliced)
        upgrades = [node for node in nodes.values() if node["control_plane"] and node["upgrade"]]
        return {
            "changed": False,
            "hosts": plain(self.variables["ansible_play_hosts_all"]),
            "turns": {
                # Ansible takes no empty list of hosts, but it takes a pattern that matches none.
                "hosts": [host for batch in batches for host in batch] or ["!all"],
                "sizes": [len(batch) for batch in batches] or [1],
            },
            "snapshot": f"before-v{upgrades[0]['version']}" if upgrades and not self.settings.etcd_external else None,
            "drains": [] if cluster.is_down else [plain(drift["terms"]) for drift in drifts.values() if drift["drain"]],
            # etcd may have no quorum, and so the cluster no API, until the last of them is repaired.
            "without_api": repairs[:-1] if cluster.is_down else [],
        }
