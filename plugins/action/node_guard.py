"""Arms, disarms or fires a live node's undo, as this run."""

from __future__ import annotations

from ..module_utils import paths
from ..module_utils.errors import KubeError
from ..module_utils.host.running import KUBEADM_FILES
from ..plugin_utils import owner
from ..plugin_utils.action import DRIFT, PLAN, Action, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan.drift import UNDONE_STEPS
from ..plugin_utils.render import kubelet


class ActionModule(Action):
    def act(self) -> Result:
        state, settings = self.args["state"], self.settings
        if state != "armed":
            return self.module("node_guard", state=state, owner=owner.this_run(), timeout=settings.service_timeout)

        self._require_budget()
        node, drift = self.registered(PLAN)["node"], plain(self.registered(DRIFT))
        planned = [path for name, step in drift["steps"].items() if name in UNDONE_STEPS for path in step["paths"]]
        # The plan may be stale if another run held the lock, so the files that a run always manages are kept too.
        always = [file.path for file in kubelet.files(self.stream)] + [paths.CONTAINERD_CONFIG, paths.KUBELET_ENV_FILE]
        upgrade = [*KUBEADM_FILES, paths.KUBEADM_CONFIG] if node["upgrade"] else []
        holder = (self.node.enrolment.get("guard") or {}).get("owner")
        is_slow = node["control_plane"] and (node["upgrade"] or node["renew_certificates"])
        return self.module(
            "node_guard",
            state=state,
            owner=owner.this_run(),
            dead_owner=holder if holder and owner.is_dead(holder) else None,
            paths=sorted({*planned, *always, *upgrade, f"{paths.STATE_DIR}/state.json"} - {paths.CONTAINERD_ORIGINAL}),
            etcd_member=node["name"] if node["control_plane"] and (drift["restarts"] or is_slow) else None,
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
