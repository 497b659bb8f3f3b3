"""The steps of the playbook `recover`."""

from __future__ import annotations

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.rebuild import survivor
from .. import store
from ..action import Action
from ..approval import steps
from ..approval.binding import Binding, Part
from ..plan import recovery, slices
from ..plan.cluster import CONTROL_PLANES
from ..task import Result
from . import approval

# It is None for a host that did not answer.
_STANDING = store.Slot["survivor.Standing | None"]("standing")


def intent(action: Action) -> None:
    slices.require_whole("recover", action.sliced)
    if outside := [host for host in action.group(CONTROL_PLANES) if host not in action.batch]:
        action.findings.problem(f"A recovery compares all control planes, and --limit leaves out {', '.join(outside)}.")
    if action.settings.etcd_external:
        action.findings.problem("kube_etcd_external is set, and that etcd is not the collection's to recover.")
    if not action.settings.recover_confirm and not action.check_mode:
        action.findings.problem(
            "kube_recover_confirm is not true. A recovery drops writes that the survivor never got."
        )
    action.findings.stop_if_any("This recovery")


def _addresses(action: Action, host: str) -> list[str]:
    """Where the inventory says that a host is. A name that it only goes by might be anyone's."""
    given = action.variables["hostvars"][host].get("ansible_host") or host
    return [str(given), *action.settings_of(host, "kube_node_ips").node_ips]


def ask(action: Action) -> None:
    others = [host for host in action.group(CONTROL_PLANES) if host != action.host]
    try:
        found = action.call(survivor.look, [address for host in others for address in _addresses(action, host)], "etcd")
    except AnsibleConnectionFailure:
        found = None
    _STANDING.add(found, action.host)


def choose(action: Action) -> Result:
    hosts = action.group(CONTROL_PLANES)
    standings = {host: found for host in hosts if (found := _STANDING.find(host))}
    silent = {host: _addresses(action, host) for host in hosts if host not in standings}
    chosen = recovery.choose(standings, silent, map(action.claim_of, standings), action.findings)
    action.changes.warnings += action.findings.warnings
    parts = {host: Part(steps=steps.of_recovery(standings.get(host), host == chosen)) for host in hosts}
    approval.hold_to(action, Binding("recover", standings[chosen].enrolment["ca_hashes"], parts))
    return {"survivor": chosen, "others": [host for host, found in standings.items() if found.log and host != chosen]}


def _order(action: Action) -> survivor.Order:
    found = _STANDING.get(action.host)
    assert found
    return survivor.Order(found.enrolment["machine_id"], action.settings.control_plane_timeout)


def stand_down(action: Action) -> None:
    action.call(survivor.stand_down, _order(action), "its etcd to stop")


def go_on(action: Action) -> None:
    action.call(survivor.go_on, _order(action), "etcd and the API server to work (kube_control_plane_timeout)")
