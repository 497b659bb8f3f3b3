"""What an upgrade checks on all nodes before it touches the first."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, timedelta

from ...module_utils import paths
from ...module_utils.errors import KubeError
from ...module_utils.kubelet.flags import extra_flags
from ...module_utils.versions import Version, dotted
from .resolve import Resolved
from .version import of_control_plane

# What `kubeadm certs renew` renews, by the CA that signs it.
_LEAVES = {
    "ca": ("apiserver", "apiserver-kubelet-client"),
    "front-proxy-ca": ("front-proxy-client",),
    "etcd/ca": ("apiserver-etcd-client", "etcd/healthcheck-client", "etcd/peer", "etcd/server"),
}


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


def _ending(node: Resolved) -> dict[str, str]:
    """The certificates that end within kube_certificate_renew_days, each with its CA's key."""
    limit = str(date.today() + timedelta(days=node.spec.settings.certificate_renew_days))
    ends = node.enrolment.get("certificates", {}) if node.spec.control_plane else {}
    return {
        path: f"{paths.PKI_DIR}/{authority}.key"
        for authority, names in _LEAVES.items()
        for path in (f"{paths.PKI_DIR}/{name}.crt" for name in names)
        if ends.get(path, limit) < limit and not (authority == "etcd/ca" and node.spec.settings.etcd_external)
    }


def certificates_to_renew(node: Resolved) -> list[str]:
    return [path for path, key in _ending(node).items() if key in node.host["static_pods"]["keys"]]


def renews_certificates(node: Resolved) -> bool:
    return bool(certificates_to_renew(node))


def problems(node: Resolved) -> Iterator[str]:
    wanted, installed, server = node.spec.version, node.installed_version, node.known.version
    if not node.is_member:
        yield "This host is not a node. Join it with the bootstrap playbook, or leave it out with --limit."
        return
    if not node.spec.settings.version and (state := must_finish(node)):
        yield f"kube_version is not set. {state}"
        return
    for path, key in _ending(node).items() if not is_due(node, "upgrade") else ():
        if path not in certificates_to_renew(node):
            yield (
                f"{path} ends on {node.enrolment['certificates'][path]}, within kube_certificate_renew_days, and "
                f"kubeadm cannot renew it without {key}. Have your CA issue a new one."
            )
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
