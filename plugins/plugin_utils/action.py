"""What the internal actions share: the variables, what the run knows, and where a step runs."""

from __future__ import annotations

import dataclasses
import functools
import gc
import importlib
from collections.abc import Collection, Mapping
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils import paths
from ..module_utils.clients.kubeconfig import Credential, InContext
from ..module_utils.errors import KubeError
from ..module_utils.findings import Findings
from ..module_utils.redact import redact
from ..module_utils.resources.order import ORDER
from ..module_utils.runner import Answer, Request, Step, attempt
from ..module_utils.system.changes import Changes
from . import slots, store
from .documents.values import plain
from .libraries import preload
from .plan import slices, tags
from .plan.cluster import CONTROL_PLANES, WORKERS, Cluster
from .plan.desired import Desired
from .plan.machine import Claim
from .plan.resolve import Resolved, resolve
from .plan.summary import NodePlan
from .render.kubeadm_documents import KubeadmDocuments
from .settings import approved_plan
from .settings.read import read
from .settings.variables import Settings
from .task import Result, Task
from .waiting import announced

preload("netaddr", "tomlkit")
# No fork then compiles the redactor's patterns, and no collection walks the code that is loaded.
redact('""')
gc.freeze()


class Action(Task):
    """A subclass has a method for each `step` that its tasks name. It may return values for later tasks. A step
    such as `backup.take` is a function in `steps/`, which only the runs that need it load.

    Each task resolves the node again, from the same probe, since a role may be given variables of its own.
    """

    def act(self) -> Result:
        group, _, step = self.args["step"].rpartition(".")
        if group:
            return getattr(importlib.import_module(f".steps.{group}", __package__), step)(self) or {}
        return getattr(self, step)() or {}

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        self.args: dict[str, Any] = plain(self._task.args)
        self.findings = Findings()
        return super().run(tmp, task_vars)

    def redact(self, text: str) -> str:
        return redact(text, [*self.changes.secrets, *self.settings.secrets])

    # Calls

    def remote_path(self, name: str) -> str:
        """In the SSH user's temporary directory, which is removed when the task ends."""
        shell = self._connection._shell
        return str(shell.join_path(shell.tmpdir or self._make_tmp_path(), name))

    def send(self, path: str, name: str) -> str:
        return str(self._transfer_file(path, self.remote_path(name)))

    def fetch(self, remote: str, path: str) -> None:
        self._connection.fetch_file(remote, path)

    def call_here(self, step: Step[Request, Answer], request: Request, awaited: str = "the controller") -> Answer:
        with announced(self.host, awaited):
            return attempt(step, request, Changes(self.check_mode)).enter(self.changes)

    def as_administrator(
        self, step: Step[Request, Answer], request: Request, awaited: str = "the API server"
    ) -> Answer:
        """Run a step with `admin_kubeconfig`: here with kube_api_kubeconfig, else on the delegated control plane."""
        if self.cluster.uses_kubeconfig:
            return self.call_here(step, request, awaited)
        if self.cluster.init_host and self.cluster.init_host not in self.variables["ansible_play_hosts"]:
            raise KubeError(f"There is no cluster to go on with, because {self.cluster.init_host} failed.")
        return self.call(step, request, awaited)

    @property
    def admin_kubeconfig(self) -> Credential:
        if self.cluster.uses_kubeconfig:
            return InContext(str(self.settings.api_kubeconfig), self.cluster.api_context)
        return paths.ADMIN_KUBECONFIG

    # The variables and the inventory

    @functools.cached_property
    def settings(self) -> Settings:
        """Without the approved plan, which grows with the cluster. `steps/approval.py` reads it."""
        names = (name for name in self.variables if name != approved_plan.VARIABLE)
        return read(names, functools.partial(self.evaluated, self.variables), self.findings)

    def evaluated(self, variables: Mapping[str, Any], name: str) -> Any:
        try:
            return plain(self._templar.template(variables[name]))
        # ansible-core before 2.19 lets Python's own errors through, as of a division by zero.
        except (AnsibleError, ArithmeticError, LookupError, ValueError) as error:
            # It also has no such class, and gives a placeholder for `omit`.
            if type(error).__name__ == "AnsibleValueOmittedError":
                return None
            raise KubeError(f"It cannot be evaluated: {getattr(error, 'message', error)}") from None

    def settings_of(self, host: str, *names: str) -> Settings:
        """Some variables of another host. It lacks those of the play."""
        return read(names, self.variables["hostvars"][host].get, Findings())

    def group(self, name: str) -> list[str]:
        return list(map(str, self.variables["groups"].get(name, ())))

    @functools.cached_property
    def inventory_hosts(self) -> Collection[str]:
        return store.OnDemand(lambda: dict.fromkeys(self.group(CONTROL_PLANES) + self.group(WORKERS)))

    @property
    def batch(self) -> list[str]:
        """The hosts that are still in this play, or in its present batch."""
        return list(map(str, self.variables["ansible_play_batch"]))

    def hints_for(self, host: str) -> list[str]:
        """The names and addresses that the inventory has for a host, the likeliest name first."""
        own = self.settings_of(host, "kube_node_name", "kube_node_ips")
        address = self.variables["hostvars"][host].get("ansible_host")
        given = [own.node_name, host, host.partition(".")[0], address, *own.node_ips]
        return [str(hint).lower() for hint in given if hint]

    def claim_of(self, host: str) -> Claim:
        """Which machine the inventory means by a host."""
        own = self.settings if host == self.host else self.settings_of(host, "kube_node_name")
        return Claim(host, own.node_name, self.inventory_hosts)

    @property
    def sliced(self) -> str | None:
        """Why this run counts as a slice of its inventory, if it does."""
        return slices.evidence(self.settings, self.variables)

    @property
    def roles(self) -> set[str]:
        """The collection's roles that this run applies."""
        if self.flow:
            return {resource.role for resource in ORDER}
        names = [*self.variables.get("ansible_role_names", ()), *self.variables.get("ansible_parent_role_names", ())]
        return {name.removeprefix("baremetal.kube.") for name in names if name.startswith("baremetal.kube.")} - {"plan"}

    @functools.cached_property
    def components(self) -> frozenset[str]:
        """Those that the run's tags leave. Roles on their own are tagged by their user."""
        only, skipped = (self.variables.get(f"ansible_{name}_tags", ()) for name in ("run", "skip"))
        if self.flow in (None, "audit"):
            return tags.COMPONENTS
        return tags.chosen(only, skipped, [tag for tag in self._task.tags if isinstance(tag, str)])

    # What the run knows

    @functools.cached_property
    def cluster(self) -> Cluster:
        found = slots.SURVEY.get().cluster
        if "nodes" not in found.live:
            return found
        return dataclasses.replace(found, live={**found.live, "nodes": store.OnDemand(slots.NODES.get)})

    @functools.cached_property
    def node(self) -> Resolved:
        observed, groups = slots.OBSERVED.get(self.host), self.variables["group_names"]
        return resolve(self.host, groups, self.settings, observed, self.cluster, self.findings)

    @functools.cached_property
    def documents(self) -> KubeadmDocuments:
        return KubeadmDocuments(self.node.spec, self.findings)

    @functools.cached_property
    def plan(self) -> NodePlan:
        plan = slots.PLANNED.get(self.host).node
        assert plan, "the preflight stops a run that has a host without a plan"
        return plan

    def plans(self) -> dict[str, NodePlan]:
        """Those of the whole batch. Call it in one task for all, not for each host."""
        found = {host: slots.PLANNED.find(host) for host in self.batch}
        return {host: planned.node for host, planned in found.items() if planned and planned.node}

    @functools.cached_property
    def desired(self) -> Desired:
        bundles = slots.BUNDLES.find() if self.plan.bundle else None
        cidrs = self.plan.cni.pod_cidrs
        return Desired(
            self.node, self.documents, self.plan, self.flow, bundles, cidrs, self.check_mode, self.components
        )
