"""Converges a role's resources on a host, in one call."""

from __future__ import annotations

import dataclasses
import functools

from ..module_utils import paths
from ..module_utils.errors import KubeError
from ..module_utils.findings import Findings
from ..module_utils.resources import steps
from ..module_utils.resources.order import BY_NAME, ORDER
from ..module_utils.resources.steps import Convergence, Pause
from ..module_utils.system.state import digest
from ..plugin_utils import slots, store
from ..plugin_utils.action import Action
from ..plugin_utils.bundle import delivery
from ..plugin_utils.plan import containerd
from ..plugin_utils.plan.desired import Desired
from ..plugin_utils.plan.kubelet import envfile_options
from ..plugin_utils.plan.summary import pod_network_plan
from ..plugin_utils.report.journal import JOURNAL
from ..plugin_utils.settings.read import read
from ..plugin_utils.task import Result

_ATTEMPTS = 3


class ActionModule(Action):
    def act(self) -> Result:
        if not self.flow:
            self._check_own_variables()
        names = self._due()
        only = self.args.get("only")
        if not names or (self.check_mode and self.flow and not (only or self.plan.is_member) and self._foreseen(names)):
            return {}
        desired = dataclasses.replace(
            self.desired,
            pod_cidrs=self.args.get("pod_cidrs", self.plan.cni.pod_cidrs),
            routes_only=only == "routes",
            has_certificates=only == "kubelet",
            is_in_turn=self.is_in_turn,
            has_moved=bool(self.args.get("has_moved")),
        )
        earlier = [path for entry in JOURNAL.all(self.host) for change in entry.changes for path in change.paths]
        pauses: list[Pause] = []
        while configs := desired.configs(BY_NAME[name] for name in names):
            awaited = ", or for ".join(BY_NAME[name].awaited for name in configs)
            pause = self.call(steps.converge, Convergence(configs, earlier + self.changes.paths), awaited)
            if not pause:
                break
            pauses.append(pause)
            desired = self._replanned(desired, pauses) if pause.facts else self._with_files(desired, pause)
            names = names[names.index(pause.resource) :]
        return {}

    def _check_own_variables(self) -> None:
        """The preflight runs before a play's first role, and has not seen what only a later role is given."""
        findings, role = Findings(), self.args["role"]
        read(self.variables, functools.partial(self.evaluated, self.variables), findings)
        if findings.problems:
            raise KubeError("\n- ".join([f"The variables of the role {role} have problems.", *findings.problems]))
        has_other_flags = role == "kubelet" and envfile_options(self.node, self.documents) != self.plan.envfile
        if has_other_flags or (role == "cni" and pod_network_plan(self.node) != self.plan.cni):
            raise KubeError(
                f"The role {role} is given variables that were not there when the play's first role made the plan. "
                "Give them in the play's vars, or in the inventory."
            )

    def _due(self) -> list[str]:
        """In the playbooks, a node's turn and the play after the rollout each have resources of their own."""
        if self.args.get("has_moved"):
            return [self.args["only"]] if self.desired.former_vip else []
        due = self.evaluated(self.variables, "_kube_due") if "_kube_due" in self.variables else BY_NAME
        own = [each for each in ORDER if each.role == self.args["role"] and each.name in due and not each.module]
        if only := self.args.get("only"):
            return [each.name for each in own if each.name == only]
        return [each.name for each in own if self.is_in_turn or not each.has_own_task]

    def _foreseen(self, names: list[str]) -> bool:
        """Check mode leaves a new host as it is, so the first task's call can answer for the later ones too."""
        if (found := slots.FORESEEN.find(self.host)) is None:
            # Of hosts that lack the same downloads, one asks whether they exist.
            lack = digest([repr(self.desired.binaries().artifacts), self.node.host["binaries"]])
            looks = store.first_to_claim(lack, self.host) == self.host
            desired = dataclasses.replace(
                self.desired, pod_cidrs=self.plan.cni.predicted_cidrs, looks_for_downloads=looks
            )
            own = (each for each in ORDER if not (each.module or each.has_own_task))
            found = self.call(steps.foresee, desired.configs(own))
            slots.FORESEEN.add(found, self.host)
        replies = [found[name] for name in names if name in found]
        if any(reply.answer for reply in replies):
            return False
        for reply in replies:
            reply.enter(self.changes)
        return True

    def _replanned(self, desired: Desired, pauses: list[Pause]) -> Desired:
        """Other software has edited containerd's files since the host was probed."""
        facts = [pause.facts for pause in pauses if pause.facts]
        if len(facts) >= _ATTEMPTS:
            raise KubeError(
                f"Something keeps rewriting {paths.CONTAINERD_CONFIG} or a hosts.toml, so they were left as they are. "
                "Let it finish, and run again."
            )
        node = dataclasses.replace(desired.node, host={**desired.node.host, **facts[-1]})
        containerd.check(node, self.documents, self.findings)
        self.findings.stop_if_any(self.host)
        return dataclasses.replace(desired, node=node)

    def _with_files(self, desired: Desired, pause: Pause) -> Desired:
        needs, bundles = self.plan.bundle, desired.bundles
        assert needs
        assert bundles
        if desired.copied:
            raise KubeError(f"This host lost {', '.join(pause.lacking)} during the copy. Run again.")
        entries = [entry for entry in (*bundles.binaries(needs), *bundles.images(needs)) if entry.name in pause.lacking]
        return dataclasses.replace(desired, copied=delivery.send(needs.path, entries, self.send))
