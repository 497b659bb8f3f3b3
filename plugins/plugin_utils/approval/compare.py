"""Finds what a run would do that its approved plan did not show."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils.errors import some_of
from ...module_utils.findings import by_text
from ..settings.variables import PREFIX
from .binding import CLUSTER, Binding, Part, inert
from .values import DIGEST, MACHINE


def differences(approved: Binding, present: Binding) -> list[str]:
    """With other hosts or machines, the digests have another key, and so nothing else can be compared."""
    if found := list(_of_the_run(approved, present)):
        return found
    pairs = {host: (approved.parts.get(inert(host), Part()), part) for host, part in present.parts.items()}
    by_host = {host: [*_of_values(*pair), *_of_steps(*pair)] for host, pair in pairs.items()}
    return by_host.pop(CLUSTER, []) + by_text(by_host)


def _of_the_run(approved: Binding, present: Binding) -> Iterator[str]:
    if approved.flow != present.flow:
        yield f"The plan is for the playbook {approved.flow}, and this is {present.flow}."
        return
    if approved.ca_hashes and not set(approved.ca_hashes) & set(present.ca_hashes):
        found = present.ca_hashes[0] if present.ca_hashes else "none"
        yield f"The plan is for the cluster whose CA is {approved.ca_hashes[0]}, and this run finds {found}."
    planned = {host: part for host, part in approved.parts.items() if host != CLUSTER}
    here = {inert(host): part for host, part in present.parts.items() if host != CLUSTER}
    if lacking := [host for host in planned if host not in here]:
        yield f"{some_of(lacking)}: in the plan, and not in this run. See the inventory, --limit and who answered."
    if added := [host for host in here if host not in planned]:
        yield f"{some_of(added)}: in this run, and not in the plan."
    machines = (
        (host, planned[host].values.get(MACHINE), here[host].values.get(MACHINE)) for host in planned.keys() & here
    )
    if others := sorted(host for host, before, now in machines if before != now):
        yield f"{some_of(others)}: another machine than in the plan, or one that was reinstalled."


def _of_values(approved: Part, present: Part) -> Iterator[str]:
    values = inert(present.values)
    for name in sorted({*approved.values, *values}):
        before, now = approved.values.get(name), values.get(name)
        if before == now:
            continue
        if before and now and before.startswith(DIGEST) and now.startswith(DIGEST):
            yield f"{name} has another value than in the plan."
        else:
            yield f"{name} is {_shown(name, now)}, and in the plan it is {_shown(name, before)}."


def _shown(name: str, value: str | None) -> str:
    if value is None:
        return "at its default" if name.startswith(PREFIX) else "absent"
    return "set" if value.startswith(DIGEST) else value or "empty"


def _of_steps(approved: Part, present: Part) -> Iterator[str]:
    planned = {(step.group, step.text) for step in approved.steps}
    steps = {(inert(step.group), inert(step.text)): step for step in present.steps}
    groups = {group for group, _ in planned}
    # The work has begun if some of it is done.
    begun = groups if present.is_interrupted or planned - steps.keys() else set()
    lacking = {
        name: step
        for name, step in steps.items()
        if not (name in planned or groups.intersection(step.within) or begun.intersection(step.rest_of))
    }
    for group, text in [name for name, step in lacking.items() if not step.is_summary] or lacking:
        instead = sorted(other for own, other in planned - steps.keys() if own == group)
        yield f"Not in the plan: {group}: {text}." + (f" The plan has: {some_of(instead, 3)}." if instead else "")
