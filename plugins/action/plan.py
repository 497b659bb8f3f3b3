"""Plans a run on the controller, from the probes of its hosts."""

from __future__ import annotations

import dataclasses
import os
import re

from ..module_utils.backup.archive import Contents
from ..module_utils.errors import KubeError, some_of
from ..module_utils.findings import Findings, Refused, by_text
from ..module_utils.kubeadm.enrolment import JOIN, JOIN_CONTROL_PLANE
from ..module_utils.model.observed import Enrolment
from ..plugin_utils import admin_kubeconfig, api_context, slots
from ..plugin_utils.action import Action
from ..plugin_utils.bundle import check as bundles
from ..plugin_utils.plan import encryption, endpoint, fleet, machine, membership, rebuilding, restoring, slices, tags
from ..plugin_utils.plan import node as planning
from ..plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS, Cluster, Survey, known_to, rivals, survey
from ..plugin_utils.plan.run import Run
from ..plugin_utils.plan.summary import NodePlan, Planned, summarise
from ..plugin_utils.steps import approval
from ..plugin_utils.task import Result


class ActionModule(Action):
    _requires_connection = False

    def no_hosts(self) -> None:
        """A slice may get none of the nodes."""
        if not self.sliced:
            theirs = ", ".join(name for name in fleet.KUBESPRAY_GROUPS if self.group(name))
            remedy = f"{theirs} is Kubespray's name, and has no effect here." if theirs else "Give it with -i."
            raise KubeError(f"The inventory has no host in {CONTROL_PLANES} or {WORKERS}. {remedy}")

    def no_control_plane(self) -> None:
        if not set(self.batch) & set(self.group(CONTROL_PLANES)):
            raise KubeError(f"This run has no host of {CONTROL_PLANES}. Check the inventory and --limit.")

    def survey(self) -> None:
        """Work out, once for all hosts, whether a cluster exists and who speaks for it."""
        in_play, control_planes = self.batch, self.group(CONTROL_PLANES)
        answers = {host: slots.OBSERVED.get(host).enrolment for host in in_play}
        answers |= {host: found for host in self.args["outsiders"] if (found := slots.ENROLMENT.find(host))}
        whole = "ansible_play_batch" if "_kube_own_batches" in self.variables else "ansible_play_hosts_all"
        slots.HOSTS.add(list(map(str, self.variables[whole])))
        if self.flow == "restore":
            self._survey_for_restore({host: found for host, found in answers.items() if host not in control_planes})
            return
        enrolments, strangers = machine.without_strangers(answers, map(self.claim_of, control_planes))
        self.changes.warnings += [notice for host, notice in strangers.items() if host not in in_play]
        heads = {host: enrolments[host] for host in control_planes if host in enrolments}
        removed = rebuilding.removed(heads)
        for host in (host for host in removed if host in in_play and self.flow == "bootstrap"):
            if machine.is_proven(self.claim_of(host), heads[host]):
                enrolments[host] = self._as_blank(host, None)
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
        problems += rebuilding.problems(heads, removed)
        if self.flow not in (None, "audit", "bootstrap"):
            problems += [
                f"etcd has removed {host}. Join it again with bootstrap." for host in removed if host in in_play
            ]
        if self.flow in ("bootstrap", "audit") and cluster.live and cluster.api_host and self.host in control_planes:
            self._look_for_move(cluster, answers[self.host])
        if "nodes" in cluster.live:
            slots.NODES.add(dict(cluster.live["nodes"]))
            cluster.live = {**cluster.live, "nodes": {}}
        slots.SURVEY.add(Survey(cluster, problems))

    def _as_blank(self, host: str, backup: Contents | None) -> Enrolment:
        name = self.claim_of(host).node_name
        observed = rebuilding.as_blank(slots.OBSERVED.get(host), host, name, str(self.flow), backup)
        slots.OBSERVED.add(observed, host)
        return observed.enrolment

    def _survey_for_restore(self, workers: dict[str, Enrolment]) -> None:
        backup, claims = slots.BACKUP.get(slots.ACROSS_PROBES), list(map(self.claim_of, self.group(CONTROL_PLANES)))
        observed = {host: slots.OBSERVED.get(host) for host in self.batch}
        cluster = restoring.survey(backup, self.settings, claims, observed, workers, self.findings)
        for host in observed:
            self._as_blank(host, restoring.shared_files(backup))
        slots.SURVEY.add(Survey(cluster, []))

    def _look_for_move(self, cluster: Cluster, enrolment: Enrolment) -> None:
        """The play's first host is a control plane, if it has one."""
        wanted = endpoint.wanted(self.settings)
        if wanted and endpoint.in_use(known_to(cluster, enrolment, Findings()), self.settings) not in (None, wanted):
            # kube_api_kubeconfig may lead to an address that ends with the move.
            cluster.moving_to, cluster.uses_kubeconfig = wanted, False

    def host_plan(self) -> Result:
        """Resolve and check one node, and note its problems without failing yet."""
        self.is_finding = self.flow == "audit"
        run = Run(self.roles, self.variables["ansible_play_batch"], self.inventory_hosts, self.flow)
        plan, strange = None, []
        with self.findings.about():
            if not (strange := list(membership.stranger_problems(self.node, self.claim_of(self.host)))):
                planning.check(self.node, self.documents, run, self.findings)
                plan = summarise(self.node, self.documents, self.flow)
                approval.note(self)
                if "control_plane" not in self.components:
                    plan = dataclasses.replace(plan, reconfigure=[], renew_certificates=False, keys=None)
                if self.flow not in (None, "audit") and (plan.around.before or plan.around.after):
                    from ..plugin_utils.steps import hooks

                    for problem in hooks.problems(self):
                        self.findings.problem(problem)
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
        self.changes.warnings += self._limit_warnings()
        whole, cluster = slots.SURVEY.get(), self.cluster
        whole.problems += self._shared_problems(nodes)
        if self.components != tags.COMPONENTS:
            whole.problems += tags.problems(self.flow, nodes, bool(cluster.moving_to))
        maintains = self.flow == "maintain"
        if maintains:
            from ..plugin_utils.steps import maintenance

            whole.problems += maintenance.problems(self, nodes)
        key_steps = self._key_steps({} if maintains else nodes, whole.problems)
        has_addons = self._plan_addons(nodes, whole.problems)
        problems = by_text({host: each.problems for host, each in planned.items()}) + whole.problems
        if problems and self.flow != "audit":
            raise Refused("This run", problems)
        whole.problems += self._verify_bundles(nodes)
        approval.admit(self, nodes)
        if cluster.init_host in nodes:
            whole.cluster.first_endpoint = nodes[cluster.init_host].own_endpoint
        revives = bool(self.flow) and not maintains and any(node.has_expired for node in nodes.values())
        whole.is_asleep = revives and cluster.is_down and any(n.has_expired and n.control_plane for n in nodes.values())
        slots.SURVEY.add(whole)
        joining = [node for node in nodes.values() if node.step in (JOIN, JOIN_CONTROL_PLANE)]
        # In the playbooks, a cluster that answers gets the right before the turns.
        is_unshared = cluster.live.get("shares_nodes") is False and not self.flow
        reads_nodes = self.flow != "restore" and any(node.reads_nodes for node in nodes.values())
        grant = "after init" if self.flow and cluster.init_host else "with the pod network"
        return {
            "api_host": cluster.api_host or self.host,
            # `ansible_check_mode` knows only of the command line, and not of the keyword.
            "is_check": self.check_mode,
            "has_admin": cluster.has_admin,
            "is_down": cluster.is_down,
            "fetches_kubeconfig": bool(self.settings.admin_kubeconfig_path and cluster.api_host),
            "grants_routes": grant if reads_nodes and (is_unshared or cluster.init_host or cluster.is_down) else None,
            "revives": revives,
            "rebuilds": any(node.is_rebuilt for node in nodes.values()),
            "key_steps": [step.host for step in key_steps],
            "key_restarts": [number for number, step in enumerate(key_steps) if step.kind == "move"],
            "has_addons": has_addons,
            "surrounds": bool(self.flow)
            and any(n.around.gates or n.around.before or n.around.after for n in nodes.values()),
            "has_gates": any(node.around.gates for node in nodes.values()),
            "moves": bool(cluster.moving_to),
            "joins": bool(joining),
            "needs_token": not all(node.has_token for node in joining),
            # A broken one gets its settings earlier, in its turn.
            "reconfigure": [
                host for host, node in nodes.items() if node.reconfigure and not (self.flow and node.is_broken)
            ],
        }

    def _limit_warnings(self) -> list[str]:
        """Ansible drops a host of --limit that no play has, without a word."""
        named = re.split(r"[,:]", self.variables.get("ansible_limit") or "") if self.flow else []
        hosts = set(self.group("all")) if any(named) else set()
        if strays := [name for name in map(str.strip, named) if name in hosts and name not in self.inventory_hosts]:
            return [f"--limit names {some_of(strays)}, which is in neither {CONTROL_PLANES} nor {WORKERS}."]
        return []

    def _key_steps(self, nodes: dict[str, NodePlan], problems: list[str]) -> list[encryption.Step]:
        hosts = {host: node.keys for host, node in nodes.items() if node.keys and "kubeadm" in self.roles}
        rotates = self.flow == "rotate" and "encryption_key" in self.settings.rotate
        steps = encryption.steps(hosts, self.cluster.api_host, rotates)
        absent = steps and encryption.absent(hosts, self.group(CONTROL_PLANES), self.cluster)
        if steps and self.flow == "audit":
            problems.append("The Secrets are not encrypted as asked, or a change of their key has not finished.")
        elif absent and (rotates or not any(len(keys.names or ()) > 1 or keys.is_pending for keys in hosts.values())):
            problems.append(f"A change of the encryption key takes every control plane, and this run lacks {absent}.")
        elif absent:
            # A control plane may need a repair before all can be there.
            self.changes.warn(f"A change of the encryption key stays unfinished, as this run lacks {absent}.")
        steps = [] if absent or self.flow == "audit" else steps
        slots.KEY_STEPS.add(steps)
        return steps

    def _plan_addons(self, nodes: dict[str, NodePlan], problems: list[str]) -> bool:
        """They are a control plane's variables. Without one in the run, nothing says what the cluster should have."""
        node = nodes.get(self.host)
        if self.flow not in ("bootstrap", "upgrade", "audit") or not (
            node and node.control_plane and self.settings.has_addons and "addons" in self.components
        ):
            return False
        # Most runs need none of that code.
        from ..plugin_utils.plan import addons

        findings, first = Findings(), nodes.get(self.cluster.init_host or "")
        found = addons.plan(self.node.spec, first.own_endpoint if first else None, len(self.inventory_hosts), findings)
        problems += map(self.redact, findings.problems)
        if not findings.problems:
            slots.ADDONS.add(found)
        return not findings.problems

    def _shared_problems(self, nodes: dict[str, NodePlan]) -> list[str]:
        cluster, enrols = self.cluster, "kubeadm" in self.roles
        found = list(fleet.problems(nodes, cluster, self.variables["groups"], enrols))
        if enrols and cluster.api_host and self.flow != "audit":
            found += admin_kubeconfig.problems(self.settings.admin_kubeconfig_path)
        if enrols and "cni" in self.roles and self.flow != "audit":
            found += fleet.unrouted(nodes, cluster)
        found += endpoint.move_problems(cluster, self.flow, self.batch, self.inventory_hosts)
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
