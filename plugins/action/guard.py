"""The steps of a live node's turn, around its change."""

from __future__ import annotations

import functools

from ..module_utils.cluster import cordon
from ..module_utils.errors import KubeError
from ..module_utils.kubeadm.manifests import COMPONENTS
from ..module_utils.poller import Deadline, NotYet, poll
from ..module_utils.resources.order import BY_NAME, roles_of
from ..module_utils.rollout import drain, gate, guard
from ..module_utils.system import restore
from ..module_utils.versions import reported_version
from ..plugin_utils import conditions, owner, slots
from ..plugin_utils.action import Action
from ..plugin_utils.plan import trial
from ..plugin_utils.plan.drift import Drift
from ..plugin_utils.render import host
from ..plugin_utils.report.journal import FOREIGN_TASK, JOURNAL, Entry, Turn
from ..plugin_utils.task import Result
from ..plugin_utils.waiting import announced

_HEALTH = "a fresh Ready heartbeat and a working pod (kube_ready_timeout)"


class ActionModule(Action):
    @functools.cached_property
    def drift(self) -> Drift:
        return slots.DRIFT.get(self.host)

    def arm(self) -> Result:
        """Return what the turn converges."""
        self._require_budget()
        self.changes.do("keep the last good files, and arm the undo timer", None)
        awaited = "the node's lock (kube_lock_timeout)"
        due = self.drift.due(still_holds=self.check_mode or self.call(guard.arm, self._arming(), awaited))
        slots.TURN.add(Turn("armed"), self.host)
        return {"resources": due, "roles": roles_of(due)}

    def _require_budget(self) -> None:
        """Ansible itself stops when a whole batch fails, such as the canary or a control plane."""
        working = set(self.variables["ansible_play_hosts"])
        failed = [name for name in self.variables["ansible_play_hosts_all"] if name not in working]
        if len(failed) > self.settings.rollout_max_failures:
            # To the report, this node was not reached.
            self.is_journalled = False
            raise KubeError(
                f"The rollout stops here, since {', '.join(failed)} failed and kube_rollout_max_failures is "
                f"{self.settings.rollout_max_failures}. This node was not changed."
            )

    def _arming(self) -> guard.Arming:
        plan, drift, settings, holder = self.plan, self.drift, self.settings, self.node.enrolment["guard"]
        # The plan may be stale if another run holds the lock, so the files that a run always manages are kept too.
        work, kept = drift.maintenance, {restore.STATE_FILE}
        for name in () if work else drift.guarded:
            changed = [path for change in drift.changes if change.resource == name for path in change.paths]
            kept.update(BY_NAME[name].kept(self.desired, changed))
        restarts = {name for change in drift.in_turn for name in change.restarts}
        undo_after = settings.undo_timeout
        if drift.drain:
            undo_after += settings.drain_timeout
        if plan.is_broken or restarts.intersection(COMPONENTS):
            undo_after += len(COMPONENTS) * settings.control_plane_timeout
        if work:
            undo_after += settings.package_timeout + settings.reboot_timeout
        stops_etcd = restarts & {restore.CONTAINERD, restore.KUBELET, *COMPONENTS} or (work and drift.drain)
        return guard.Arming(
            owner=owner.this_run(),
            dead_owner=holder["owner"] if holder and owner.is_dead(holder["owner"]) else None,
            node_name=plan.name,
            trial=trial.setting(self.node, self.documents, after=False),
            paths=sorted(kept),
            sysctls=[] if work else list(host.sysctls(self.node.spec)),
            # Maintenance cannot be undone, so only a run that has tried the node lifts its cordon.
            drains=bool(drift.drain) and not work,
            disturbs_etcd=plan.control_plane and bool(stops_etcd),
            stamp=drift.stamp,
            undo_after=undo_after,
            timeout=settings.lock_timeout,
            is_maintenance=bool(work),
        )

    def drain(self) -> None:
        assert self.drift.terms
        if self.check_mode and self.cluster.is_down:
            self.changes.do(f"drain {self.plan.name}", None)
            return
        mark = cordon.mark_of(owner.this_run())
        asked = drain.Drains(self.admin_kubeconfig, [self.drift.terms], mark, self.settings.drain_timeout)
        self.as_administrator(drain.drain, asked, drain.AWAITED)

    def health(self) -> None:
        if not self.check_mode:
            self.call(gate.wait, self._gate(self.settings.ready_timeout, with_trial=True), _HEALTH)
            slots.TURN.add(Turn("healthy"), self.host)

    def confirm(self) -> Result:
        """With no gates of the operator's, the health check and the disarming are one call."""
        if not self.check_mode:
            # A node that leaves for a repair need not be well.
            leaves = bool(self.drift.maintenance and self.drift.maintenance.kind == "out")
            is_healthy = leaves or slots.TURN.get(self.host).state == "healthy"
            if self.settings.rollout_gates and self._asks_cluster and not leaves:
                if not is_healthy:
                    self.health()
                self._pass_own_gates()
                is_healthy = True
            unpassed = None if is_healthy else self._gate(self.settings.ready_timeout, with_trial=True)
            self.call(guard.confirm, guard.Confirmation(owner.this_run(), self.host, unpassed), _HEALTH)
        self.changes.do("disarm the undo timer", None)
        slots.TURN.add(Turn("confirmed"), self.host)
        return {"turn": "confirmed"}

    @functools.cached_property
    def _asks_cluster(self) -> bool:
        return self.host not in slots.SCHEDULE.get().without_api

    @property
    def _has_new_minor_version(self) -> bool:
        """The Node tells which kubelet ran, as an interrupted run may have replaced the program already."""
        live = self.node.enrolment.get("node")
        if not (self.plan.upgrade and live and live["version"]):
            return self.plan.upgrade
        return reported_version(live["version"]).series != self.node.spec.version.series

    def _gate(self, timeout: int, with_trial: bool) -> gate.Gate:
        live, cni = self.node.enrolment.get("node"), self.plan.cni
        may_lose_network = cni.leaves_bridge and "address" in self.settings.trial_skip
        work = self.drift.maintenance
        returns = bool(work and work.kind != "whole")
        return gate.Gate(
            node_name=self.plan.name,
            # A node that was not Ready, for want of a CNI say, is not made worse by staying so.
            require_ready=returns or (bool(live and live["ready"]) and not may_lose_network),
            require_routes=cni.is_live and cni.needs_peers and not self.cluster.is_down,
            asks_cluster=self._asks_cluster,
            drained=returns or bool(self.drift.drain),
            replaces_components=self.plan.control_plane and self._has_new_minor_version,
            trial=trial.setting(self.node, self.documents, after=True) if with_trial else None,
            trial_timeout=self.settings.service_timeout,
            timeout=timeout,
        )

    def _pass_own_gates(self) -> None:
        deadline, awaited = Deadline(self.settings.ready_timeout), "kube_rollout_gates (kube_ready_timeout)"

        def passed() -> None:
            node = self.call(gate.wait, self._gate(int(deadline.allow(deadline.seconds)), with_trial=False), _HEALTH)
            if closed := list(filter(None, (conditions.fault(query, node) for query in self.settings.rollout_gates))):
                raise NotYet(f"not true of the Node: {'; '.join(closed)}")

        with announced(self.host, awaited):
            poll(passed, awaited, deadline, interval=2)

    def restore(self) -> None:
        if (task := FOREIGN_TASK.find(self.host)) and not any(entry.error for entry in JOURNAL.all(self.host)):
            JOURNAL.add(Entry(task, in_turn=True, error="It failed."), self.host)
        if not self.check_mode:
            slots.TURN.add(Turn("stays" if self.drift.maintenance else "restoring"), self.host)
            asked = guard.Undoing(owner.this_run(), self.settings.service_timeout)
            left = self.call(guard.take_back, asked, "its last good state to run again (kube_service_timeout)")
            if not self.drift.maintenance:
                slots.TURN.add(Turn("restored" if self.changes.changed else "nothing to restore", left), self.host)

    def uncordon(self) -> None:
        drift, name = self.drift, self.plan.name
        if self.check_mode and self.cluster.is_down:
            if drift.drain:
                self.changes.do(f"uncordon {name}", None)
            return
        marks = [cordon.mark_of(owner.this_run()), *filter(None, [drift.cordon])]
        asked = drain.Release(self.admin_kubeconfig, name, marks, bool(drift.drain), self.settings.drain_timeout)
        self.as_administrator(drain.release, asked)
