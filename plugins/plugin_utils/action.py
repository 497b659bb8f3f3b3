"""What the collection's actions share: variables in, a NodeSpec, one module call, a redacted result out."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils import paths
from ..module_utils.clients.kubeconfig import InContext
from ..module_utils.errors import KubeError
from ..module_utils.findings import Findings
from ..module_utils.redact import redact
from ..module_utils.runner import Step, outcome
from ..module_utils.system.changes import Changes
from . import journal, sealing
from .documents.values import plain
from .failure import told_once
from .libraries import preload
from .plan import slices
from .plan.cluster import CONTROL_PLANES, WORKERS, Cluster
from .plan.machine import Claim
from .plan.resolve import Resolved, resolve
from .render.kubeadm_documents import KubeadmDocuments
from .settings.read import read
from .settings.variables import Settings
from .waiting import announced

Result = dict[str, Any]
Options = dict[str, Any]

# The results that the plan role registers. They live for one run and are never cached.
PROBE, SURVEY, PLAN, RUN, DRIFT = "_kube_probe", "_kube_survey", "_kube_plan", "_kube_run", "_kube_drift"
SCHEDULE = "_kube_schedule"
_ALL_ROLES = frozenset(("host", "binaries", "containerd", "kubelet", "kubeadm", "cni"))

preload("netaddr", "tomlkit")


class Action(ActionBase):
    """Subclasses implement `act`.

    No NodeSpec is passed between tasks, since patches may hold secrets. Each action resolves it again from
    the same variables and the same probe.
    """

    def act(self) -> Result:
        raise NotImplementedError

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.variables: dict[str, Any] = task_vars or {}
        self.findings = Findings()
        result = self._outcome()
        if result.get("failed") and self._is_finding:
            return {"changed": False, **self.failed_in_audit(str(result["msg"]))}
        journal.note(self._task, self.variables, self.step, result)
        return told_once(self._task, result)

    def _outcome(self) -> Result:
        try:
            with announced(self.host, self.step):
                return self.act()
        except KubeError as error:
            text = str(error)
        except AnsibleConnectionFailure as error:
            # For a host that is unreachable, Ansible runs no further task, and so neither the undo nor the report.
            if not self.flow or self.step == journal.PROBE:
                raise
            text = f"{self._task.delegate_to or self.host} cannot be reached any more: {error.message}"
        except Exception as error:
            if not self._is_finding:
                raise
            text = f"{self.step} failed: {error!r}"
        finally:
            with contextlib.suppress(AnsibleConnectionFailure):
                self._remove_tmp_path(self._connection._shell.tmpdir)
        return {"failed": True, "changed": False, "msg": self.redact(text)}

    def failed_in_audit(self, message: str) -> Result:
        """Override this with the result that stands for a failure, which then does not stop the audit."""
        raise NotImplementedError

    @property
    def _is_finding(self) -> bool:
        return self.flow == "audit" and type(self).failed_in_audit is not Action.failed_in_audit

    @property
    def host(self) -> str:
        return str(self.variables["inventory_hostname"])

    @property
    def step(self) -> str:
        """The action's name, by which the user is told what it waits for."""
        return type(self).__module__.rpartition(".")[2]

    @property
    def args(self) -> Mapping[str, Any]:
        return dict(self._task.args)

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    @functools.cached_property
    def settings(self) -> Settings:
        return read(self.variables, self._value_of, self.findings)

    def _value_of(self, name: str) -> object:
        return self.evaluated(self.variables, name)

    def evaluated(self, variables: Mapping[str, Any], name: str) -> object:
        try:
            return plain(self._templar.template(variables[name]))
        except AnsibleError as error:
            # ansible-core before 2.19 has no such class, and gives a placeholder for `omit`.
            if type(error).__name__ == "AnsibleValueOmittedError":
                return None
            raise KubeError(f"It cannot be evaluated: {error.message}") from None

    def registered(self, name: str, host: str | None = None) -> Any:
        variables = self.variables if host is None else self.variables["hostvars"][host]
        if name not in variables:
            raise KubeError(f"{self._task.action} is internal. Use the roles of baremetal.kube, which plan first.")
        return variables[name]

    def planned_nodes(self) -> dict[str, Any]:
        """The summaries of the hosts that are still in the run. Call it in one task for all, not per host."""
        plans = {host: self.registered(PLAN, host) for host in self.variables["ansible_play_batch"]}
        return {str(host): plain(plan["node"]) for host, plan in plans.items() if plan["node"]}

    @functools.cached_property
    def cluster(self) -> Cluster:
        return Cluster.from_result(plain(self.registered(RUN)["cluster"]))

    @functools.cached_property
    def node(self) -> Resolved:
        groups = self.variables["group_names"]
        return resolve(self.host, groups, self.settings, self.probe_of(), self.cluster, self.findings)

    def probe_of(self, host: str | None = None) -> dict[str, Any]:
        return dict(sealing.unseal(self.registered(PROBE, host)["found"]))

    @functools.cached_property
    def stream(self) -> KubeadmDocuments:
        return KubeadmDocuments(self.node.spec, self.findings)

    @property
    def flow(self) -> str | None:
        """The playbook that plans for all roles at once, if one does: bootstrap, join, upgrade or audit."""
        flow: str | None = self.variables.get("_kube_flow")
        return flow

    @property
    def sliced(self) -> str | None:
        """Why this run counts as a slice of its inventory, if it does."""
        return slices.evidence(self.settings, self.variables)

    @property
    def roles(self) -> set[str]:
        """The collection's roles that this run applies."""
        if self.flow:
            return set(_ALL_ROLES)
        names = [
            *self.variables.get("ansible_role_names", ()),
            *self.variables.get("ansible_parent_role_names", ()),
        ]
        return {name.removeprefix("baremetal.kube.") for name in names if name.startswith("baremetal.kube.")} - {"plan"}

    def hints_for(self, host: str) -> list[str]:
        """The names and addresses that the inventory has for a host, the likeliest name first."""
        own, address = self._names_of(host), self.variables["hostvars"][host].get("ansible_host")
        given = [own.node_name, host, host.partition(".")[0], address, *own.node_ips]
        return [str(hint).lower() for hint in given if hint]

    def _names_of(self, host: str) -> Settings:
        return read(("kube_node_name", "kube_node_ips"), self.variables["hostvars"][host].get, Findings())

    def claim_of(self, host: str) -> Claim:
        """Which machine the inventory means by a host."""
        own = self.settings if host == self.host else self._names_of(host)
        return Claim(host, own.node_name, self.inventory_hosts)

    @functools.cached_property
    def inventory_hosts(self) -> list[str]:
        groups = self.variables["groups"]
        return list(dict.fromkeys([*groups.get(CONTROL_PLANES, ()), *groups.get(WORKERS, ())]))

    def redact(self, text: str) -> str:
        return redact(text, self.settings.secrets)

    def warn(self, text: str) -> None:
        Display().warning(self.redact(text))

    def module(self, name: str, **options: Any) -> Result:
        given = {key: value for key, value in options.items() if value is not None}
        return dict(self._execute_module(f"baremetal.kube.{name}", given, task_vars=self.variables))

    def on_controller(self, step: Step, **options: Any) -> Result:
        changes = Changes(self.check_mode)
        result = outcome(step, options, changes, bool(self._task.diff))
        for warning in changes.warnings:
            self.warn(warning)
        return result

    def as_administrator(self, name: str, step: Step, **options: Any) -> Result:
        """Run a cluster-wide step: here with kube_api_kubeconfig, else on the delegated control plane."""
        if self.cluster.uses_kubeconfig:
            chosen = InContext(str(self.settings.api_kubeconfig), self.cluster.api_context)
            return self.on_controller(step, kubeconfig=chosen, **options)
        if self.cluster.init_host and self.cluster.init_host not in self.variables["ansible_play_hosts"]:
            raise KubeError(f"There is no cluster to go on with, because {self.cluster.init_host} failed.")
        return self.module(name, kubeconfig=paths.ADMIN_KUBECONFIG, **options)

    def read_sealed(self, files: Sequence[str]) -> dict[str, str]:
        """Return the text of those files that exist, without it passing through any log."""
        result = self.module("sealed_read", files=list(files), key=sealing.KEY)
        if result.get("failed"):
            raise KubeError(result["msg"])
        return dict(sealing.unseal(result["sealed"]))


class ControllerAction(Action):
    """An action that never touches the host."""

    _requires_connection = False
