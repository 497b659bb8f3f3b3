"""Notes what a check run has shown, and holds a run to the plan that was approved."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils.errors import KubeError, some_of
from ...module_utils.findings import Findings, Refused
from ...module_utils.kubeadm.applied import PENDING
from ...module_utils.redact import redact
from .. import slots
from ..action import Action
from ..approval import binding, compare, steps, values
from ..approval.binding import CLUSTER, Binding, Part, Step
from ..plan import tags
from ..plan.rollout import Schedule
from ..plan.summary import NodePlan
from ..settings import approved_plan
from ..settings.approved_plan import VARIABLE
from ..settings.read import read
from ..store import Slot

_MOST_DIFFERENCES = 20


@dataclass(frozen=True)
class _Noted:
    values: dict[str, str]
    # Whether a change of its control plane has not finished.
    is_pending: bool


_NOTED = Slot[_Noted]("bound-values")
# Each host that has the variable, and its text unless it is data.
_GIVEN = Slot[list[str]]("approved-for")
# What this run was last found to do. That of a check run goes into its report.
BINDING = Slot[Binding]("binding")


def binds(action: Action) -> bool:
    """Whether the run has an approved plan."""
    return _given(action)[0] is not None


def note(action: Action) -> None:
    """Only a host's own task sees all of its variables."""
    if VARIABLE in action.variables and action.flow != "audit":
        _GIVEN.add([action.host, _as_given(action)])
    is_wanted = action.check_mode or VARIABLE in action.variables
    if is_wanted and action.flow not in (None, "audit") and not action.findings.problems:
        node = action.node
        parts = (node.enrolment["record"] or {}).get("parts", {})
        _NOTED.add(_Noted(values.of_node(node.spec, action.redact), PENDING in parts.values()), action.host)


def _as_given(action: Action) -> str:
    given = action.variables.get(VARIABLE)
    return str.__str__(given) if isinstance(given, str) else type(given).__name__


def admit(action: Action, nodes: Mapping[str, NodePlan]) -> None:
    """Refuse a plan that cannot bind this run. Expired certificates are replaced before `hold` sees the rest."""
    if action.flow == "audit":
        return
    _refuse_partial(action, [host for host, given in _GIVEN.all() if given != _as_given(action)])
    approved = _approved(action)
    if approved and not action.flow:
        problem = (
            f"{VARIABLE} is set, and neither a role on its own nor the playbook routes can be held to a plan. "
            "Use bootstrap, or unset it."
        )
        raise Refused("This run", [problem])
    if approved and not action.check_mode:
        _refuse_partial(action, sorted(nodes.keys() - {host for host, _ in _GIVEN.all()}))
    if action.flow and (approved or action.check_mode) and any(node.has_expired for node in nodes.values()):
        found = {host: steps.of_revival(node) for host, node in nodes.items()}
        _require(action, _of_run(action, nodes, {CLUSTER: [], **found}, set()))


def hold(action: Action, nodes: Mapping[str, NodePlan], schedule: Schedule) -> None:
    """Refuse, before any change, a run that would do anything else."""
    if not (action.check_mode or _approved(action)):
        return
    drifts = {host: slots.DRIFT.get(host) for host in nodes}
    found = {host: steps.of_node(node, drifts[host]) for host, node in nodes.items()}
    found[CLUSTER] = steps.of_keys(slots.KEY_STEPS.get(), nodes) + steps.of_move(action.cluster.moving_to)
    if slots.ADDONS.find() and not action.cluster.is_down:
        # Most runs need none of that code.
        from . import addons

        found[CLUSTER] += steps.of_addons(addons.pending(action))
    elif slots.ADDONS.find() and action.check_mode:
        found[CLUSTER].append(steps.UNSEEN_ADDONS)
    present = _of_run(action, nodes, found, {host for host, drift in drifts.items() if drift.is_interrupted})
    _require(action, present, has_revived=bool(BINDING.find()) and not action.check_mode)


def _of_run(
    action: Action, nodes: Mapping[str, NodePlan], work: Mapping[str, list[Step]], interrupted: set[str]
) -> Binding:
    key, bundles = values.key_of(node.machine_id for node in nodes.values()), slots.BUNDLES.find()
    shared = _of_addons(action)
    shared["the choice of --tags"] = (
        "all" if action.components == tags.COMPONENTS else ", ".join(sorted(action.components))
    )
    if action.flow == "restore":
        shared |= values.of_backup(slots.BACKUP.get(slots.ACROSS_PROBES))
    of_bundle = {path: values.of_bundle(text) for path, text in bundles.manifests.items()} if bundles else {}
    parts = {CLUSTER: Part(values.keyed(shared, key), work[CLUSTER])}
    for host, node in nodes.items():
        noted = _NOTED.get(host)
        own = {values.MACHINE: values.machine(node.machine_id), **noted.values}
        own |= of_bundle.get(node.bundle.path, {}) if node.bundle else {}
        parts[host] = Part(values.keyed(own, key), work[host], noted.is_pending or host in interrupted)
    return Binding(str(action.flow), action.cluster.ca_hashes, parts)


def _of_addons(action: Action) -> dict[str, str]:
    found = slots.ADDONS.find()
    if not found:
        return {}
    from . import addons

    # `action.redact` knows the secrets that its own task has met, and so would give each task other digests.
    secrets = [*action.settings.secrets, *addons.secrets_in([release.values for release in found.releases])]
    return values.of_addons(found, functools.partial(redact, secrets=secrets))


def hold_to(action: Action, present: Binding) -> None:
    """For a playbook that has no plan of each node, and so tells what it does itself."""
    if VARIABLE not in action.variables:
        _refuse_partial(
            action, [host for host in present.parts if host and VARIABLE in action.variables["hostvars"][host]]
        )
    _require(action, present)


def _refuse_partial(action: Action, others: list[str]) -> None:
    if others:
        problem = f"{VARIABLE} is not the same for {action.host} as for {some_of(others)}. Give it with -e."
        raise Refused("This run", [problem])


def _require(action: Action, present: Binding, has_revived: bool = False) -> None:
    approved = _approved(action)
    if found := approved and compare.differences(approved, present):
        done = "The expired certificates were replaced, and nothing else" if has_revived else "Nothing"
        more = [f"and {len(found) - _MOST_DIFFERENCES} more"] if len(found) > _MOST_DIFFERENCES else []
        lines = [f"- {text}" for text in found[:_MOST_DIFFERENCES] + more]
        head = f"This run is not the one that {VARIABLE} shows. {done} was changed."
        raise KubeError("\n".join([head, *lines, "Put that back as it was, or make a new plan with --check."]))
    BINDING.add(present)


@functools.cache
def _given(action: Action) -> tuple[str | dict[str, object] | None, list[str]]:
    findings = Findings()
    names = [VARIABLE] if VARIABLE in action.variables else []
    return read(names, functools.partial(action.evaluated, action.variables), findings).approved_plan, findings.problems


@functools.cache
def _approved(action: Action) -> Binding | None:
    given, problems = _given(action)
    try:
        if not problems:
            return None if given is None else binding.parse(approved_plan.section(given))
    except KubeError as error:
        problems = [f"{VARIABLE}: {error}"]
    raise Refused("This run", problems)


def is_stored_at(action: Action, path: str) -> bool:
    """Whether a file is the approved plan, which the rest of an interrupted run needs again."""
    given, _ = _given(action)
    return isinstance(given, str) and os.path.realpath(given) == os.path.realpath(path)
