"""Decides when a kubelet with issued certificates needs new ones."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from ...module_utils.identity.credentials import CLIENT, SERVING
from .. import certificates, signing
from ..settings.variables import Settings
from . import endpoint
from .resolve import Resolved

# The longest common name that X.509 allows, less "system:node:".
_LONGEST_NAME = 52


def authority(settings: Settings) -> signing.Authority | None:
    if settings.signing_ca_cert and settings.signing_ca_key:
        return signing.Authority(settings.signing_ca_cert, settings.signing_ca_key)
    return None


def wanted_ca_hashes(node: Resolved) -> set[str]:
    return set(certificates.pins(node.spec.settings.signing_ca_cert or "") or node.known.ca_hashes)


def reissue_reason(node: Resolved) -> str | None:
    spec, found = node.spec, node.enrolment.get("credentials")
    if not found:
        return "the node is new"
    if not (found.get(CLIENT) and found.get(SERVING)):
        return "a certificate or its key is missing"
    if (found["directory"], found["server"]) != (spec.credentials_directory, f"https://{spec.endpoint}"):
        return "their directory or the endpoint changed"
    if not wanted_ca_hashes(node) <= set(certificates.pins(found["ca"])):
        return "the CA changed"
    trusted = certificates.load(found["ca"])
    for use in (CLIENT, SERVING):
        own = certificates.first(found[use])
        if certificates.common_name(own) != f"system:node:{spec.name}" or not signing.signed_by(own, trusted):
            return f"the {use} certificate has another subject or issuer"
        if use == SERVING and set(certificates.alternative_names(own)) != set(signing.serving_names(spec)):
            return "the node's names or addresses changed"
        now, end = datetime.now(timezone.utc), certificates.end(own)
        # A signer may give less than was asked, and nothing outlasts its CA. Neither may renew on every run.
        asked = timedelta(seconds=spec.settings.kubelet_certificate_renew_before)
        window = min(asked, (end - certificates.start(own)) / 2)
        if end < now or (end < max(map(certificates.end, trusted)) and end - window < now):
            return f"the {use} certificate {'expired' if end < now else 'expires'} on {end:%Y-%m-%d}"
    return None


def problems(node: Resolved) -> Iterator[str]:
    settings = node.spec.settings
    if len(node.spec.name) > _LONGEST_NAME:
        yield f"kube_node_name: an issued certificate holds a name of {_LONGEST_NAME} characters at most."
    if bool(settings.signing_ca_cert) != bool(settings.signing_ca_key):
        yield "Give both kube_signing_ca_cert and kube_signing_ca_key, or neither to have the cluster sign."
    elif authority(settings):
        if node.cluster.init_host:
            yield "kube_signing_ca_cert cannot be the CA of a cluster that is yet to be made. Unset it for now."
        elif node.cluster.live and not wanted_ca_hashes(node) & set(node.known.ca_hashes):
            yield f"kube_signing_ca_cert is not the CA of the cluster at {node.known.server}."
        needed = (endpoint.given(settings), settings.version, settings.pod_subnets, settings.service_subnets)
        if not node.known.configuration and not node.cluster.init_host and not all(needed):
            yield (
                "No control plane tells this host about the cluster. Give kube_api_kubeconfig, or all of "
                "kube_api_endpoint, kube_version, kube_pod_subnets and kube_service_subnets."
            )
    elif not node.cluster.has_admin and reissue_reason(node):
        yield (
            f"The kubelet needs certificates ({reissue_reason(node)}), and nothing can sign them. Make a control "
            "plane reachable, or give kube_api_kubeconfig, or kube_signing_ca_cert and kube_signing_ca_key."
        )
