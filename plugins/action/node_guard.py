"""Arms, disarms or fires a live node's undo, as this run."""

from __future__ import annotations

from ..module_utils.errors import KubeError
from ..plugin_utils import owner
from ..plugin_utils.action import DRIFT, PLAN, Action, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.render import host as host_needs
from ..plugin_utils.steps import inspection, trial


class ActionModule(Action):
    def act(self) -> Result:
        state, settings, me = self.args["state"], self.settings, owner.this_run()
        if state != "armed":
            return self.module("node_guard", state=state, owner=me, host=self.host, timeout=settings.service_timeout)
        self._require_budget()
        node, drift = plain(self.registered(PLAN)["node"]), plain(self.registered(DRIFT))
        holder = (self.node.enrolment.get("guard") or {}).get("owner")
        is_slow = node["is_broken"] or (node["control_plane"] and (node["upgrade"] or node["renew_certificates"]))
        disturbs_etcd = {"containerd", "kubelet", "control plane"} & {*drift["will_restart"]}
        return self.module(
            "node_guard",
            state=state,
            owner=me,
            dead_owner=holder if holder and owner.is_dead(holder) else None,
            node_name=node["name"],
            trial=trial.options(self, after=False),
            paths=inspection.files_to_keep(self, node, drift["steps"]),
            sysctls=list(host_needs.sysctls(self.node.spec)),
            drains=bool(drift["drain"]),
            etcd_member=node["name"] if node["control_plane"] and disturbs_etcd else None,
            undo_after=settings.undo_timeout
            + settings.drain_timeout * bool(drift["drain"])
            + 4 * settings.control_plane_timeout * bool(is_slow),
            timeout=settings.lock_timeout,
        )

    def _require_budget(self) -> None:
        """Ansible itself stops when a whole batch fails, such as the canary or a control plane."""
        working = set(self.variables["ansible_play_hosts"])
        failed = [host for host in self.variables["ansible_play_hosts_all"] if host not in working]
        if len(failed) > self.settings.rollout_max_failures:
            raise KubeError(
                f"The rollout stops here, since {', '.join(failed)} failed and kube_rollout_max_failures is "
                f"{self.settings.rollout_max_failures}. This node was not changed."
            )
