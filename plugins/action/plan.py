"""Plans a run on the controller, from the probes of its hosts."""

from __future__ import annotations

import dataclasses
import os

from ..module_utils.errors import KubeError
from ..module_utils.findings import Refused, by_text
from ..module_utils.kubeadm.enrolment import JOIN, JOIN_CONTROL_PLANE
from ..plugin_utils import admin_kubeconfig, api_context, slots
from ..plugin_utils.action import Action
from ..plugin_utils.bundle import check as bundles
from ..plugin_utils.plan import fleet, machine, membership, slices
from ..plugin_utils.plan import node as planning
from ..plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS, Survey, rivals, survey
from ..plugin_utils.plan.run import Run
from ..plugin_utils.plan.summary import NodePlan, Planned, summarise
from ..plugin_utils.task import Result


class ActionModule(Action):
    _requires_connection = False

    def no_hosts(self) -> None:
        """A slice may get none of the nodes."""
        if not self.sliced:
            theirs = ", ".join(name for name in fleet.KUBESPRAY_GROUPS if self.group(name))
            remedy = f"{theirs} is Kubespray's name, and has no effect here." if theirs else "Give it with -i."
            raise KubeError(f"The inventory has no host in {CONTROL_PLANES} or {WORKERS}. {remedy}")

    def survey(self) -> None:
        """Work out, once for all hosts, whether a cluster exists and who speaks for it."""
        in_play, control_planes = self.batch, self.group(CONTROL_PLANES)
        answers = {host: slots.OBSERVED.get(host).enrolment for host in in_play}
        answers |= {host: found for host in self.args["outsiders"] if (found := slots.ENROLMENT.find(host))}
        enrolments, strangers = machine.without_strangers(answers, map(self.claim_of, control_planes))
        self.changes.warnings += [notice for host, notice in strangers.items() if host not in in_play]
        live, unusable = None, []
        if self.settings.api_kubeconfig:
            try:
                live = api_context.administered(self.settings, control_planes, enrolments)
            except KubeError as error:
                unusable.append(self.redact(f"kube_api_kubeconfig: {error}"))
        cluster, problems = survey(control_planes, in_play, enrolments, live), list(rivals(control_planes, enrolments))
        # Before `kubeadm init` there may be no such file yet. If there is, it speaks of a cluster.
        is_expected = cluster.init_host and not os.path.exists(self.settings.api_kubeconfig or "")
        if not (is_expected or cluster.is_down):
            problems += unusable
        if "nodes" in cluster.live:
            slots.NODES.add(dict(cluster.live["nodes"]))
            cluster.live = {**cluster.live, "nodes": {}}
        slots.SURVEY.add(Survey(cluster, problems))
        slots.HOSTS.add(list(map(str, self.variables["ansible_play_hosts_all"])))

    def host_plan(self) -> Result:
        """Resolve and check one node, and note its problems without failing yet."""
        self.is_finding = self.flow == "audit"
        run = Run(self.roles, self.variables["ansible_play_batch"], self.inventory_hosts, self.flow)
        plan, strange = None, []
        with self.findings.about():
            if not (strange := list(membership.stranger_problems(self.node, self.claim_of(self.host)))):
                planning.check(self.node, self.documents, run, self.findings)
                plan = summarise(self.node, self.documents, self.flow)
        problems, notes = (strange, []) if strange else (self.findings.problems, self.findings.warnings)
        slots.PLANNED.add(Planned(plan, list(map(self.redact, problems)), list(map(self.redact, notes))), self.host)
        return {"node": dataclasses.asdict(plan) if plan else None}

    def preflight(self) -> Result:
        """Stop the run with every problem of every host, or say what it has to do."""
        planned = {host: found for host in self.batch if (found := slots.PLANNED.find(host))}
        nodes = {host: found.node for host, found in planned.items() if found.node}
        if self.flow:
            slices.require_whole(self.flow, self.sliced)
        elif "kubeadm" in self.roles and any(node.control_plane for node in nodes.values()):
            slices.require_whole("kubeadm", self.sliced)
        self.changes.warnings += by_text({host: found.notes for host, found in planned.items()})
        self.changes.warnings += fleet.warnings(nodes)
        whole, cluster = slots.SURVEY.get(), self.cluster
        whole.problems += self._shared_problems(nodes)
        problems = by_text({host: each.problems for host, each in planned.items()}) + whole.problems
        if problems and self.flow != "audit":
            raise Refused("This run", problems)
        whole.problems += self._verify_bundles(nodes)
        if cluster.init_host in nodes:
            whole.cluster.first_endpoint = nodes[cluster.init_host].own_endpoint
        slots.SURVEY.add(whole)
        joining = [node for node in nodes.values() if node.step in (JOIN, JOIN_CONTROL_PLANE)]
        # In the playbooks, a cluster that answers gets the right before the turns.
        is_unshared = cluster.live.get("shares_nodes") is False and not self.flow
        is_bridged = any(node.cni.mode == "bridge" for node in nodes.values())
        grant = "after init" if self.flow and cluster.init_host else "with the pod network"
        return {
            "api_host": cluster.api_host or self.host,
            # `ansible_check_mode` knows only of the command line, and not of the keyword.
            "is_check": self.check_mode,
            "has_admin": cluster.has_admin,
            "is_down": cluster.is_down,
            "fetches_kubeconfig": bool(self.settings.admin_kubeconfig_path and cluster.api_host),
            "grants_routes": grant if is_bridged and (is_unshared or cluster.init_host or cluster.is_down) else None,
            "joins": bool(joining),
            "needs_token": not all(node.has_token for node in joining),
            # A broken one gets its settings earlier, in its turn.
            "reconfigure": [
                host for host, node in nodes.items() if node.reconfigure and not (self.flow and node.is_broken)
            ],
        }

    def _shared_problems(self, nodes: dict[str, NodePlan]) -> list[str]:
        cluster, enrols = self.cluster, "kubeadm" in self.roles
        found = list(fleet.problems(nodes, cluster, self.variables["groups"], enrols))
        if enrols and cluster.api_host and self.flow != "audit":
            found += admin_kubeconfig.problems(self.settings.admin_kubeconfig_path)
        if enrols and "cni" in self.roles and self.flow != "audit":
            found += fleet.unrouted(nodes, cluster)
        if self.flow == "upgrade":
            found += fleet.upgrade_problems(nodes, cluster)
        return found

    def _verify_bundles(self, nodes: dict[str, NodePlan]) -> list[str]:
        """Return what is wrong with them, in an audit. Any other run stops at that."""
        needs = {host: node.bundle for host, node in nodes.items() if node.bundle}
        try:
            if needs and self.roles & {"binaries", "containerd"}:
                slots.BUNDLES.add(bundles.verify(needs))
        except KubeError as error:
            if self.flow != "audit":
                raise
            return [self.redact(str(error))]
        return []
