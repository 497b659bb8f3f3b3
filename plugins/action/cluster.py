"""The steps that concern the cluster as a whole, or need its administrator's credential."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from ..module_utils import paths, probe
from ..module_utils.cilium import node as cilium_node
from ..module_utils.cluster import endpoint as endpoint_move
from ..module_utils.cluster import node_readers, sync
from ..module_utils.cluster.sync import Sync, Synced
from ..module_utils.errors import KubeError, some_of
from ..module_utils.kubeadm import snapshot
from ..module_utils.kubeadm.enrolment import ISSUED
from ..module_utils.model.change import Change
from ..module_utils.system.changes import Changes
from ..plugin_utils import admin_kubeconfig, slots
from ..plugin_utils.action import Action
from ..plugin_utils.plan import cilium, endpoint, rollout, slices
from ..plugin_utils.plan.cluster import WORKERS
from ..plugin_utils.plan.summary import NodePlan
from ..plugin_utils.steps import approval
from ..plugin_utils.task import Result

_KUBELETS = "the kubelets to show their settings and ask for certificates (kube_service_timeout)"
# Ansible takes no empty list of hosts, but it takes a pattern that matches none.
_NO_HOSTS = ["!all"]


class ActionModule(Action):
    def schedule(self) -> Result:
        """Order the rollout, refuse what it cannot do, and prepare the cluster. Return the hosts of the next plays."""
        nodes, cluster, settings = self.plans(), self.cluster, self.settings
        if self.check_mode and slots.SURVEY.get().is_asleep:
            self.changes.warn("What else the run does can be told only once the API works on its new certificates.")
            return {"order": {"turns": _NO_HOSTS, "sizes": [1], "afterwards": _NO_HOSTS}}
        drifts = {host: slots.DRIFT.get(host) for host in nodes}
        found = rollout.schedule(nodes, drifts, cluster, settings, len(self.group(WORKERS)))
        if found.batches:
            slices.require_shared_batch(settings.rollout_batch, self.sliced)
        turns = {
            "turns": [host for batch in found.batches for host in batch] or _NO_HOSTS,
            "sizes": [len(batch) for batch in found.batches] or [1],
        }
        slots.SCHEDULE.add(found)
        if self.flow == "maintain":
            from ..plugin_utils.steps import maintenance

            maintenance.check(self, nodes, drifts)
            self._vet(nodes, found)
            maintenance.begin(self, nodes, drifts)
            return {"order": {**turns, "afterwards": _NO_HOSTS}}
        self._vet(nodes, found)
        for_addons = self._busy_with_addons(nodes)
        # Live nodes need the right to read each other in their turns.
        if cluster.live.get("shares_nodes") is False and any(node.reads_nodes for node in nodes.values()):
            self.grant_routes()
        if found.snapshot:
            self.call(snapshot.take, found.snapshot, "the snapshot of etcd")
        busy = {host for host, node in nodes.items() if rollout.has_work_afterwards(node, drifts[host])}
        busy |= {*found.without_api, *self._unsettled(h for h in nodes if h not in busy and not drifts[h].has_turn)}
        busy |= {*for_addons, *(step.host for step in slots.KEY_STEPS.get())}
        if not busy and not self._has_kubeconfig():
            busy.add(self.host)
        return {"order": {**turns, "afterwards": [host for host in nodes if host in busy] or _NO_HOSTS}}

    def _vet(self, nodes: dict[str, NodePlan], found: rollout.Schedule) -> None:
        """The last checks before any change. Most runs need none of their code."""
        approval.hold(self, nodes, found)
        hosts = [host for batch in found.batches for host in batch] + [step.host for step in slots.KEY_STEPS.get()]
        hosts += [host for host, node in nodes.items() if node.reconfigure]
        if hosts:
            from ..plugin_utils.steps import workloads

            workloads.foresee(self, nodes, found)
        if gated := [nodes[host] for host in hosts if nodes[host].around.gates]:
            from ..plugin_utils.steps import gates

            gates.check(self, gated)
        if any(node.upgrade for node in nodes.values()):
            from ..plugin_utils.steps import rehearse

            rehearse.upgrade(self, nodes, found)

    def _busy_with_addons(self, nodes: dict[str, NodePlan]) -> list[str]:
        """What the API server or helm refuses of them stops the run here, before any node changes."""
        if not (addons := slots.ADDONS.find()):
            return []
        is_due = self.cluster.is_down or self._pending_addons()
        live = self.cluster.live.get("nodes", {}) if addons.awaits_ready else {}
        unready = [host for host, node in nodes.items() if node.name in live and not live[node.name]["ready"]]
        return [*unready, *([self.host] if is_due else [])]

    def _pending_addons(self) -> list[Change]:
        # Most runs need none of that code.
        from ..plugin_utils.steps import addons

        return addons.pending(self)

    def _unsettled(self, hosts: Iterable[str]) -> list[str]:
        """Return those whose Node and kubelet are not seen to be as asked at the first look."""
        if "kubelet" not in self.components:
            return []
        nodes = {host: node for host in hosts if (node := slots.PLANNED.get(host).node)}
        if nodes and self.cluster.has_admin and not self.cluster.is_down:
            # What cannot be asked now is asked again after the rollout, with patience.
            with contextlib.suppress(KubeError):
                found = self._compare(nodes.values())
                names = {*found.problems, *(change.node for change in found.pending)}
                return [host for host, node in nodes.items() if node.name in names or None in names]
        return list(nodes)

    def _compare(self, nodes: Iterable[NodePlan]) -> Synced:
        if found := slots.COMPARED.find():
            return found.enter(self.changes)
        return self.as_administrator(sync.compare, Sync(self.admin_kubeconfig, [node.node_object for node in nodes]))

    def _has_kubeconfig(self) -> bool:
        path, dry = self.settings.admin_kubeconfig_path, Changes(check_mode=True)
        if path and self.cluster.api_host:
            seen = slots.OBSERVED.find(self.cluster.api_host)
            text = seen.admin_kubeconfig if seen else None
            admin_kubeconfig.store(path, self._for_outside(text or self.call(probe.admin_kubeconfig, None)), dry)
        return not dry.changed

    def kubeconfig(self) -> None:
        is_predicted = self.check_mode and self.cluster.init_host
        text = self._restored_kubeconfig() if is_predicted else self.call(probe.admin_kubeconfig, None)
        former = f"https://{self.node.former_endpoint}" if self.cluster.moving_to else None
        if text and former and self.check_mode:
            text = text.replace(former, f"https://{self.cluster.moving_to}")
        if text is None and not self.check_mode:
            raise KubeError(f"{self.cluster.api_host} has no {paths.ADMIN_KUBECONFIG}.")
        admin_kubeconfig.store(str(self.settings.admin_kubeconfig_path), self._for_outside(text), self.changes, former)

    def _restored_kubeconfig(self) -> str | None:
        if not self.cluster.restored:
            return None
        backup, path = slots.BACKUP.get(slots.ACROSS_PROBES), paths.ADMIN_KUBECONFIG
        own = slots.OBSERVED.get(str(self.cluster.init_host)).admin_kubeconfig
        return backup.content(path).decode() if path in backup.files else own

    def _for_outside(self, text: str | None) -> str | None:
        return endpoint.for_outside(text, self.settings, self.cluster)

    def move_endpoint(self) -> None:
        if behind := [host for host in slots.HOSTS.get() if not self._has_moved(host)]:
            raise KubeError(
                f"{some_of(behind)} failed, so the cluster keeps its old endpoint beside the new. Run again."
            )
        former, wanted = str(self.node.former_endpoint), str(self.cluster.moving_to)
        asked = endpoint_move.Move(self.admin_kubeconfig, former, wanted, self.settings.control_plane_timeout)
        self.as_administrator(endpoint_move.publish, asked, "kube-proxy to restart (kube_control_plane_timeout)")
        if self.settings.cni != "bridge":
            self.changes.warn(f"If the pod network's own settings name {former}, change them to {wanted}.")

    def _has_moved(self, host: str) -> bool:
        drift, turn = slots.DRIFT.find(host), slots.TURN.find(host)
        if drift is None:
            return False
        return not drift.has_turn or bool(turn and turn.state == "confirmed")

    def grant_routes(self) -> None:
        if self.check_mode and not self.cluster.exists:
            self.changes.do(node_readers.GRANT, None)
        elif not (self.check_mode and self.cluster.is_down):
            self.as_administrator(node_readers.grant, self.admin_kubeconfig)

    def audit(self) -> None:
        self.is_finding = True
        nodes = [node for node in self.plans().values() if node.is_managed]
        if nodes and self.cluster.has_admin and not self.cluster.is_down:
            slots.SYNCED.add(self._compare(nodes))
            if slots.ADDONS.find():
                whole = slots.SURVEY.get()
                whole.problems += [f"A run would {change.description}." for change in self._pending_addons()]
                slots.SURVEY.add(whole)

    def sync_all(self) -> Result:
        """Converge the Nodes that have not been in their turn."""
        if self.cluster.restored:
            # Check mode cannot read them from the backup.
            self.changes.do("give the restored Nodes the inventory's labels and taints", None)
        slots.SYNCED.add(found := self._sync([node for host, node in self.plans().items() if self._is_due(host)]))
        return {"failing": list(found.problems)}

    def sync_one(self) -> None:
        """Converge this host's Node, or else report what `sync_all` found wrong with it."""
        if self.is_in_turn:
            found = self._sync([] if self.host in slots.SCHEDULE.get().without_api else [self.plan])
        elif self.cluster.has_admin:
            found = slots.SYNCED.get()
        else:
            found = self._sync([self.plan] if self._is_due(self.host) else [])
        if problem := found.problems.get(self.plan.name):
            raise KubeError(problem)

    def _is_due(self, host: str) -> bool:
        return not self.flow or not slots.DRIFT.get(host).has_turn or host in slots.SCHEDULE.get().without_api

    def _sync(self, nodes: list[NodePlan]) -> Synced:
        if not nodes or "kubelet" not in self.components or (self.check_mode and self.cluster.is_down):
            return Synced()
        wanted = [node.node_object for node in nodes]
        timeouts = (self.settings.ready_timeout, self.settings.service_timeout)
        if self.cluster.has_admin:
            kubeconfig = self.admin_kubeconfig if self.cluster.exists or not self.check_mode else None
            return self.as_administrator(sync.converge, Sync(kubeconfig, wanted, False, *timeouts), _KUBELETS)
        has_credential = not self.check_mode or (nodes[0].is_member and nodes[0].step != ISSUED)
        own = paths.KUBELET_KUBECONFIG if has_credential else None
        found = self.call(sync.converge, Sync(own, wanted, True, *timeouts), "the API server")
        self._left_undone(*found.undone, "checking the kubelet's effective settings")
        return found

    def _left_undone(self, *steps: str) -> None:
        self.changes.warn(f"{self.host}: Left undone for want of kube_api_kubeconfig: {'; '.join(steps)}.")

    def restore_labels(self) -> None:
        earlier = self.node.enrolment["node_metadata"]
        if not earlier or self.check_mode:
            return
        if self.cluster.has_admin:
            self.as_administrator(sync.take_back, sync.Reversal(self.admin_kubeconfig, self.plan.name, earlier))
        else:
            self.call(sync.take_back, sync.Reversal(paths.KUBELET_KUBECONFIG, self.plan.name, earlier))

    def cilium_node(self) -> None:
        """A kubelet's credential cannot do this."""
        if "cni" not in self.components or (self.settings.cilium_version and not self.settings.cilium_node):
            # The agents of the chart register their nodes.
            return
        if not self.cluster.has_admin:
            self._left_undone("registering its CiliumNode")
            return
        options = {**cilium.options(self.node.spec), "kubeconfig": self.admin_kubeconfig}
        self.as_administrator(cilium_node.converge, options, "the API server to take the CiliumNode")
