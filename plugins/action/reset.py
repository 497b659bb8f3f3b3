"""Checks that a reset is meant and safe, orders its hosts, and takes each out of the cluster."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

from ..module_utils.cluster import cordon
from ..module_utils.removal import member, reset
from ..module_utils.rollout import drain
from ..plugin_utils import api_context, owner, slots
from ..plugin_utils.action import Action
from ..plugin_utils.approval import steps, values
from ..plugin_utils.approval.binding import CLUSTER, Binding, Part
from ..plugin_utils.plan import drift, machine, removal, slices
from ..plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS, Cluster, Survey, rivals, survey
from ..plugin_utils.steps import approval
from ..plugin_utils.task import Result

_BOUND = ("drain_force", "drain_delete_emptydir")


class ActionModule(Action):
    def intent(self) -> Result:
        """Return the hosts to ask."""
        slices.require_whole("reset", self.sliced)
        named = self.settings.reset_hosts
        if not named:
            self.findings.problem("kube_reset_hosts is empty. Name the hosts to reset; there is no default.")
        for host in named:
            if host not in self.inventory_hosts:
                self.findings.problem(f"kube_reset_hosts: {host} is in neither {CONTROL_PLANES} nor {WORKERS}.")
            elif host not in self.variables["ansible_play_hosts_all"]:
                self.findings.problem(f"kube_reset_hosts: {host} is outside --limit.")
        if not self.settings.reset_confirm and not self.check_mode:
            self.findings.problem(
                "kube_reset_confirm is not true. A reset deletes the hosts' pods and their etcd data."
            )
        self.findings.stop_if_any("This reset")
        return {"ask": list(dict.fromkeys([*named, *self.group(CONTROL_PLANES)]))}

    def order(self) -> Result:
        named, control_planes = self.settings.reset_hosts, self.group(CONTROL_PLANES)
        others = [host for host in self.inventory_hosts if host not in named]
        heads = [host for host in control_planes if host not in named]
        answers = {host: found for host in (*named, *heads) if (found := slots.ENROLMENT.find(host))}
        answers, strangers = machine.without_strangers(answers, map(self.claim_of, heads))
        self.changes.warnings += strangers.values()
        live = None
        if self.settings.api_kubeconfig and (others or not control_planes):
            live = api_context.administered(self.settings, heads, answers)
        staying = {host: found for host, found in answers.items() if host in heads}
        cluster = survey(heads, [], staying, live)
        for problem in rivals(control_planes, staying):
            self.findings.problem(problem)
        targets = [
            removal.Target(self.claim_of(host), host in control_planes, answers.get(host), self.hints_for(host))
            for host in named
        ]
        removals = removal.plan(targets, others, cluster, self.findings, self.settings.join_ca_hash)
        self.findings.stop_if_any("This reset")
        self.changes.warnings += self.findings.warnings
        self._hold(removals, cluster)
        slots.SURVEY.add(Survey(dataclasses.replace(cluster, live={}), []))
        for each in removals:
            slots.REMOVAL.add(each, each.host)
        by_host = {each.host: vars(each) for each in removals}
        return {"api_host": cluster.api_host or self.host, "hosts": list(by_host), "removals": by_host}

    def _hold(self, removals: Sequence[removal.Removal], cluster: Cluster) -> None:
        nodes = cluster.live.get("nodes", {})
        parts = {CLUSTER: Part(values.of_variables(self.settings, _BOUND, self.redact))}
        parts |= {each.host: Part(steps=steps.of_removal(each, each.name in nodes)) for each in removals}
        approval.hold_to(self, Binding("reset", cluster.ca_hashes, parts))

    @functools.cached_property
    def removal(self) -> removal.Removal:
        return slots.REMOVAL.get(self.host)

    def _drains(self) -> drain.Drains:
        terms = drift.terms_of(self.removal.name, self.settings)
        if not self.removal.is_the_node:
            terms = dataclasses.replace(terms, delete_emptydir=True, is_dead=True)
        terms = dataclasses.replace(terms, is_running=self.removal.is_running, is_removed=True)
        return drain.Drains(
            self.admin_kubeconfig, [terms], cordon.mark_of(owner.this_run()), self.settings.drain_timeout
        )

    def check_drain(self) -> None:
        self.as_administrator(drain.check, self._drains())

    def drain(self) -> None:
        self.as_administrator(drain.drain, self._drains(), drain.AWAITED)

    def check_quorum(self) -> None:
        self.call(member.leave_etcd, member.Leaving(self.removal.name, self.removal.addresses, check_only=True), "etcd")

    def leave_etcd(self) -> None:
        self.call(member.leave_etcd, member.Leaving(self.removal.name, self.removal.addresses), "etcd")

    def empty_host(self) -> None:
        self.call(reset.converge, str(self.removal.machine_id), "its pods to stop, and their volumes to be unmounted")

    def delete_node(self) -> None:
        asked = member.Deletion(self.admin_kubeconfig, self.removal.name, self.settings.join_timeout)
        self.as_administrator(member.delete_node, asked)
