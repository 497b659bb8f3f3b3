"""Refuses a new host on which something that is not ours would run beside the node, or be taken for its own."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils import paths
from .resolve import Resolved

_IF_MEANT = "If that is meant, set kube_preflight_skip: leftovers."
_ETCD_CHECKS = {"all", "diravailable--var-lib-etcd"}


def problems(node: Resolved) -> Iterator[str]:
    """A host with a kubelet's or a control plane's main files is refused as a whole, or adopted, elsewhere."""
    spec, settings, enrolment, found = node.spec, node.spec.settings, node.enrolment, node.host["leftovers"]
    if enrolment["record"] or enrolment["traces"]:
        return
    if units := " ".join(found["units"]):
        yield (
            f"Another Kubernetes starts at boot on this host, and would take the kubelet's ports: {units}. "
            f"Uninstall it, or run `systemctl disable --now {units}`."
        )
    if found["manifests"]:
        yield f"The kubelet would run {', '.join(found['manifests'])} as static pods. Move them away. {_IF_MEANT}"
    if found["credentials"]:
        yield (
            f"This host is no node, yet has {', '.join(found['credentials'])}, which would be used in place of new "
            f"credentials. Move them away. {_IF_MEANT}"
        )
    ours, theirs = set(node.known.ca_hashes), set(enrolment["ca_hashes"])
    if ours and theirs and not ours & theirs and not spec.issued:
        yield f"{paths.CLUSTER_CA} is the CA of another cluster. Move {paths.PKI_DIR} away."
    if found["interfaces"] and settings.cni == "bridge":
        yield (
            f"kube_cni is bridge, and another pod network has left the interfaces {', '.join(found['interfaces'])}, "
            "whose routes and rules would take pod traffic. Uninstall it, and reboot."
        )
    has_etcd = spec.control_plane and not settings.etcd_external and not enrolment["etcd_data"]
    is_excused = _ETCD_CHECKS & {name.lower() for name in settings.kubeadm_ignore_preflight_errors}
    if has_etcd and found["in_etcd_directory"] and not is_excused:
        yield f"kubeadm needs {paths.ETCD_DIR} empty. Move {', '.join(found['in_etcd_directory'])} away."
