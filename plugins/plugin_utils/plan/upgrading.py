"""What an upgrade checks on all nodes before it touches the first."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, timedelta

from ...module_utils.errors import KubeError
from ...module_utils.kubeadm import pki
from ...module_utils.kubeadm.ring import PLAIN
from ...module_utils.kubelet.flags import extra_flags
from ...module_utils.versions import KUBERNETES, Version, dotted
from .resolve import Resolved
from .version import of_control_plane

# An earlier member brings members that were removed back into etcd 3.6 (https://github.com/etcd-io/etcd/issues/20995).
_BEFORE_3_6 = (3, 5, 26)
_ANY_END = 100 * 365


def _running(node: Resolved) -> dict[str, Version]:
    """The versions on a live node, the kubelet's first. state.json alone cannot tell, since the undo puts it back."""
    if not node.installed_version:
        return {}
    found = {"the kubelet": node.installed_version}
    if node.spec.control_plane:
        found |= of_control_plane(node.enrolment, node.host["static_pods"]["manifests"], node.known)
    return found


def _is_adopted_skew(node: Resolved) -> bool:
    """Plain kubeadm often leaves a kubelet some patch releases from its control plane. That is no half upgrade."""
    record, running = node.enrolment["record"], list(_running(node).values())
    is_adopted = not record or "adopted" in record
    return is_adopted and len(set(running[1:])) == 1 and running[0].series == running[1].series


def is_due(node: Resolved, flow: str | None = None) -> bool:
    running, wanted = set(_running(node).values()), node.spec.version
    if node.installed_version == wanted and _is_adopted_skew(node):
        return flow == "upgrade" and min(running) < wanted
    return bool(running - {wanted})


def must_finish(node: Resolved) -> str | None:
    """Say why no other run may touch this control plane, if that is so."""
    return None if _is_adopted_skew(node) else unfinished(node)


def unfinished(node: Resolved) -> str | None:
    """Say how far an upgrade has come, if a control plane is in the middle of one."""
    running = _running(node)
    if len(set(running.values())) < 2:
        return None
    places = {version: [where for where in running if running[where] == version] for version in running.values()}
    found = "; ".join(f"{version} in {', '.join(places[version])}" for version in sorted(places))
    return (
        f"An upgrade has not finished on this control plane, which has {found}. Set kube_version to {max(places)}, "
        "and run the playbook baremetal.kube.upgrade."
    )


def present_pause_image(node: Resolved, wanted: str) -> str:
    """That of the version which the node leaves."""
    row = KUBERNETES.get(node.installed_version.series) if node.installed_version else None
    return f"{wanted.rpartition(':')[0]}:{row.pause}" if row else wanted


def _ending(node: Resolved, days: int) -> dict[str, str]:
    """The certificates that end within some days, each with its CA's key."""
    limit = str(date.today() + timedelta(days=days))
    ends = node.enrolment.get("certificates", {}) if node.spec.control_plane else {}
    return {
        path: key
        for path, key in pki.LEAVES.items()
        if ends.get(path, limit) < limit and not (key == pki.ETCD_CA_KEY and node.spec.settings.etcd_external)
    }


def _asked(node: Resolved, flow: str | None) -> dict[str, str]:
    if flow == "rotate":
        return _ending(node, _ANY_END) if "certificates" in node.spec.settings.rotate else {}
    return _ending(node, node.spec.settings.certificate_renew_days)


def certificates_to_renew(node: Resolved, flow: str | None) -> list[str]:
    facts = node.host["static_pods"]
    if flow in ("upgrade", "rotate"):
        return [path for path, key in _asked(node, flow).items() if key in facts["keys"]]
    # One that does not work is repaired first, and its timer then renews them.
    works = node.is_member and not node.is_broken and node.enrolment.get("kubelet_command_line")
    return facts.get("due", []) if flow == "bootstrap" and works else []


def renewal_problems(node: Resolved, flow: str | None) -> Iterator[str]:
    for path, key in _asked(node, flow).items():
        if key not in node.host["static_pods"]["keys"]:
            within = ", within kube_certificate_renew_days" if flow == "upgrade" else ""
            yield (
                f"{path} ends on {node.enrolment['certificates'][path]}{within}, and "
                f"kubeadm cannot renew it without {key}. Have your CA issue a new one."
            )


def _has_key(node: Resolved) -> bool:
    names = set(node.host["static_pods"].get("ring", {}).get("names", ()))
    return (
        node.spec.standing.has_keys
        and node.spec.settings.encryption != "none"
        and bool(names - {PLAIN} or node.spec.settings.encryption)
    )


def rotation_problems(node: Resolved) -> Iterator[str]:
    if not node.spec.settings.rotate:
        yield "kube_rotate is empty. Name what to replace: certificates, encryption_key or both."
    if "encryption_key" in node.spec.settings.rotate and not _has_key(node):
        yield "kube_rotate: this cluster has no key of the collection's. Run bootstrap with kube_encryption: secretbox."
    if not node.is_member:
        yield "This host is not a node. Join it with the bootstrap playbook, or leave it out with --limit."
    yield from renewal_problems(node, "rotate")


def etcd_problems(node: Resolved, wanted_tag: object) -> Iterator[str]:
    """For a run that writes etcd's manifest anew. With no tag given, kubeadm has etcd 3.6 since 1.34."""
    image = re.search(r"(?m)^ *image: \S+:v?(3)\.(5)\.(\d+)", node.host["static_pods"]["manifests"].get("etcd", ""))
    is_3_6 = re.match(r"v?3\.6\.", str(wanted_tag)) if wanted_tag else node.spec.version.series >= (1, 34)
    if image and is_3_6 and (present := tuple(map(int, image.groups()))) < _BEFORE_3_6:
        least = Version(*_BEFORE_3_6)
        yield (
            f"etcd would go from {Version(*present)} to 3.6, in which members that were removed can come back. Bring "
            f"it to {least} or later first: patch etcd.local.imageTag of the ClusterConfiguration to {least}-0, and "
            "run bootstrap with the present kube_version. Then take that patch out."
        )


def problems(node: Resolved) -> Iterator[str]:
    wanted, installed, server = node.spec.version, node.installed_version, node.known.version
    if not node.is_member:
        yield "This host is not a node. Join it with the bootstrap playbook, or leave it out with --limit."
        return
    if not node.spec.settings.version and (state := must_finish(node)):
        yield f"kube_version is not set. {state}"
        return
    if not is_due(node, "upgrade"):
        yield from renewal_problems(node, "upgrade")
    # A control plane whose upgrade was interrupted is further than its kubelet, even while its API server is down.
    newest = max(filter(None, [server, *_running(node).values()]), default=None)
    beside = newest if node.spec.control_plane and newest != installed else None
    for what, present in (("this node's", installed), ("the API server's", beside)):
        if present and wanted.series < present.series:
            yield f"kube_version: {wanted} is older than {what} {present}. A cluster cannot go back a minor version."
        elif present and wanted.minor > present.minor + 1:
            step = dotted((present.major, present.minor + 1))
            yield f"kube_version: {wanted} skips a minor version after {what} {present}. Upgrade to {step} first."
    for path, flags in node.enrolment.get("operator_flags", {}).items():
        try:
            extra_flags({flag: "" for flag in flags if flag.startswith("--")}, wanted)
        except KubeError as error:
            yield f"{path}: {error}"
