"""Looks at a host, and changes nothing."""

# ruff: noqa: E402
from __future__ import annotations

from ..plugin_utils import payload

# Every run that calls a host has this action. The nodes' code is compiled while Ansible loads the rest.
_COMPILER = payload.begin()

import dataclasses
import time

from ansible.errors import AnsibleConnectionFailure

from ..module_utils import probe
from ..module_utils.cluster.sync import Sync
from ..module_utils.errors import KubeError
from ..module_utils.model.observed import JoinToken, Questions
from ..module_utils.resources import steps
from ..module_utils.resources.order import ORDER, roles_of
from ..plugin_utils import slots, store
from ..plugin_utils.action import Action
from ..plugin_utils.plan import containerd, control_plane, drift, endpoint, host_checks
from ..plugin_utils.plan.cluster import CONTROL_PLANES, outsiders
from ..plugin_utils.plan.summary import NodePlan
from ..plugin_utils.task import Result

_AWAITED = "the host, and the API server from there, to answer"


class ActionModule(Action):
    def facts(self) -> Result:
        """A run begins here. A playbook may import several of ours."""
        if "_kube_probes_again" not in self.variables:
            store.clear(store.RUN)
            store.clear(self.host)
        self.outlives_connection, self.is_finding = False, self.flow == "audit"
        self._require_lockstep()
        settings, is_control_plane = self.settings, CONTROL_PLANES in self.variables["group_names"]
        is_trusted = settings.join_ca_hash or settings.join_unsafe_skip_ca_verification
        join = JoinToken(settings.join_token, settings.join_ca_hash) if settings.join_token and is_trusted else None
        questions = Questions(
            host=host_checks.questions(settings, is_control_plane),
            containerd=containerd.questions(settings),
            control_plane=control_plane.questions(settings),
            node_name=settings.node_name,
            endpoint=endpoint.given(settings) if join or is_control_plane else None,
            join=join,
            wants_admin_kubeconfig=is_control_plane and bool(settings.admin_kubeconfig_path) and self.flow != "audit",
            is_audit=self.flow == "audit",
        )
        before = time.time()
        observed = self.call(probe.whole, questions, _AWAITED)
        # The host read its clock at some moment of the call.
        clock = observed.host["time"]
        observed.host["clock_offset"] = clock - min(max(clock, before), time.time())
        slots.OBSERVED.add(observed, self.host)
        may_initialise = is_control_plane and (self.flow == "restore" or not observed.enrolment["record"])
        return {"also_ask": outsiders(self.variables["groups"], self.variables["ansible_play_batch"], may_initialise)}

    def _require_lockstep(self) -> None:
        strategy = self._task.get_play().strategy
        if strategy.endswith(("free", "host_pinned")) and len(self.variables["ansible_play_batch"]) > 1:
            raise KubeError(
                f"This play has the strategy {strategy}, and the roles check all hosts before they change any. "
                "Give the play `strategy: linear`."
            )

    def enrolment(self) -> None:
        """Ask another host whose node it is. It may be dead."""
        try:
            found = self.call(probe.enrolment_only, None, _AWAITED)
        except (AnsibleConnectionFailure, KubeError):
            found = None
        slots.ENROLMENT.add(found, self.args["host"])

    def inspection(self) -> Result:
        """Find out, in one call, what the roles would do to a live node."""
        self.is_finding = self.flow == "audit"
        planned = slots.PLANNED.find(self.host)
        plan, found = planned.node if planned else None, drift.Drift()
        if self.flow == "maintain":
            from ..plugin_utils.steps import maintenance

            found = maintenance.inspect(self)
        elif self.flow != "audit" and self._awaits_revival(plan):
            found = drift.Drift(needs_trial=False)
        elif plan and plan.is_member and not (plan.is_foreign and self.flow == "audit"):
            desired = dataclasses.replace(self.desired, is_inspection=True)
            inspected = self.call(
                steps.inspect, steps.Inspecting(desired.configs(ORDER), self._nodes_to_compare(), self.flow == "audit")
            )
            if inspected.nodes:
                slots.COMPARED.add(inspected.nodes)
            found = drift.judge(self.node, plan, inspected, self.redact, self.components)
        slots.DRIFT.add(found, self.host)
        maintenance_kind = found.maintenance.kind if found.maintenance else ""
        return {
            "has_turn": found.has_turn,
            "drains": bool(found.drain),
            "has_cordon": bool(found.drain or found.cordon) and maintenance_kind != "out",
            "relabels": bool(found.labels),
            "may_restart_api": bool(plan and plan.control_plane and (found.drain or plan.upgrade or plan.is_broken)),
            "needs_trial": found.needs_trial,
            "maintenance": maintenance_kind,
            "resources": found.later,
            "roles": roles_of(found.later),
        }

    def _awaits_revival(self, plan: NodePlan | None) -> bool:
        """Check mode leaves certificates expired, and so cannot see the node, or the cluster, as the run will."""
        return self.check_mode and bool(plan and (plan.has_expired or slots.SURVEY.get().is_asleep))

    def _nodes_to_compare(self) -> Sync | None:
        cluster = self.cluster
        if self.host != cluster.api_host or cluster.uses_kubeconfig or cluster.is_down:
            return None
        return Sync(self.admin_kubeconfig, [node.node_object for node in self.plans().values() if node.is_managed])
