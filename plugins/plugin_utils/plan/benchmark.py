"""Decides the checks of the CIS Kubernetes Benchmark that concern a node, and that need no person's judgement.

The numbers are those of its version 1.12. A check of something that the node does not have is left out.
"""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils import paths
from ...module_utils.kubeadm.ring import PLAIN
from ...module_utils.kubelet.flags import by_name
from ...module_utils.model.observed import Permissions
from ..documents.values import lookup
from ..render.kubeadm_documents import KubeadmDocuments
from . import kubelet_sources
from .resolve import Resolved

Results = Iterator[tuple[str, bool]]
Flags = Mapping[str, str]

TITLE = "CIS Kubernetes Benchmark 1.12"
_ROOT, _CONF, _PODS = "root:root", paths.KUBERNETES_DIR, paths.MANIFEST_DIR
# The numbers of the check of the mode and of the owner, the files, and the widest mode.
_CONTROL_PLANE_FILES = (
    ("1.1.1", "1.1.2", f"{_PODS}/kube-apiserver.yaml", 0o600),
    ("1.1.3", "1.1.4", f"{_PODS}/kube-controller-manager.yaml", 0o600),
    ("1.1.5", "1.1.6", f"{_PODS}/kube-scheduler.yaml", 0o600),
    ("1.1.7", "1.1.8", f"{_PODS}/etcd.yaml", 0o600),
    ("1.1.9", "1.1.10", f"{paths.CNI_CONF_DIR}/*", 0o600),
    ("1.1.11", "1.1.12", paths.ETCD_DIR, 0o700),
    ("1.1.13", "1.1.14", f"{_CONF}/*admin.conf", 0o600),
    ("1.1.15", "1.1.16", f"{_CONF}/scheduler.conf", 0o600),
    ("1.1.17", "1.1.18", f"{_CONF}/controller-manager.conf", 0o600),
    (None, "1.1.19", f"{paths.PKI_DIR}*", 0),
    ("1.1.20", None, f"{paths.PKI_DIR}/*.crt", 0o644),
    ("1.1.21", None, f"{paths.PKI_DIR}/*.key", 0o600),
)
_NODE_FILES = (
    ("4.1.1", "4.1.2", f"{paths.UNIT_DIR}/kubelet.service*", 0o600),
    ("4.1.5", "4.1.6", paths.KUBELET_KUBECONFIG, 0o600),
    ("4.1.7", "4.1.8", paths.CLUSTER_CA, 0o644),
    ("4.1.9", "4.1.10", paths.KUBELET_CONFIG, 0o600),
)


def results(node: Resolved, documents: KubeadmDocuments) -> dict[str, bool]:
    """By number, whether the node passes, as it runs now."""
    facts = node.host["static_pods"]
    running = {posixpath.basename(argv[0]): by_name(argv[1:]) for argv in facts.get("processes", ()) if argv}
    found = dict(_files(node.host["permissions"], node.spec.control_plane))
    if (server := running.get("kube-apiserver")) is not None:
        found.update(_api_server(server))
        if server.get("encryption-provider-config", paths.ENCRYPTION_CONFIG) == paths.ENCRYPTION_CONFIG:
            found["1.2.28"] = found["1.2.27"] and facts.get("ring", {}).get("names", [PLAIN])[0] != PLAIN
    if (manager := running.get("kube-controller-manager")) is not None:
        found.update(_controller_manager(manager))
    if (scheduler := running.get("kube-scheduler")) is not None:
        found |= {"1.4.1": scheduler.get("profiling") == "false", "1.4.2": _is_local(scheduler.get("bind-address"))}
    if (etcd := running.get("etcd")) is not None:
        found.update(_etcd(etcd, (server or {}).get("client-ca-file")))
    if node.enrolment.get("kubelet_command_line"):
        sources = kubelet_sources.before(node, documents)
        fields = {name: given.value for name, given in sources.fields().items()}
        found.update(_kubelet(fields, {name: str(given.value) for name, given in sources.flags.items()}))
    if text := node.cluster.live.get("proxy_configuration"):
        bound = re.search(r"""(?m)^metricsBindAddress: *["']?([^"'\s]+)""", text)
        found["4.3.1"] = not bound or bound[1].startswith(("127.", "[::1]", "::1"))
    return dict(sorted(found.items(), key=lambda item: list(map(int, item[0].split(".")))))


def _files(present: Mapping[str, Permissions], control_plane: bool) -> Results:
    for of_mode, of_owner, pattern, widest in (*(_CONTROL_PLANE_FILES if control_plane else ()), *_NODE_FILES):
        files, owner = (
            [present[path] for path in fnmatch.filter(present, pattern)],
            "etcd:etcd" if of_owner == "1.1.12" else _ROOT,
        )
        if files and of_mode:
            yield of_mode, not any(file["mode"] & ~widest for file in files)
        if files and of_owner:
            yield of_owner, all(file["owner"] == owner for file in files)


def _is_local(address: str | None) -> bool:
    return address in ("127.0.0.1", "::1")


def _has(flags: Flags, *names: str) -> bool:
    return all(map(flags.get, names))


def _at_least(flags: Flags, name: str, least: int) -> bool:
    return flags.get(name, "").isdecimal() and int(flags[name]) >= least


def _are_strong(suites: list[str], least_version: object) -> bool:
    """TLS 1.3 has no others."""
    is_strong = (("ECDHE" in name or "WITH" not in name) and ("GCM" in name or "CHACHA" in name) for name in suites)
    return least_version == "VersionTLS13" or (bool(suites) and all(is_strong))


def _api_server(flags: Flags) -> Results:
    on, off, modes, suites = (
        list(filter(None, flags.get(name, "").split(",")))
        for name in ("enable-admission-plugins", "disable-admission-plugins", "authorization-mode", "tls-cipher-suites")
    )
    # What a file of structured configuration says is not read.
    if "anonymous-auth" in flags or "authentication-config" not in flags:
        yield "1.2.1", flags.get("anonymous-auth") == "false"
    if "authorization-config" not in flags:
        yield from {
            "1.2.6": bool(modes) and "AlwaysAllow" not in modes,
            "1.2.7": "Node" in modes,
            "1.2.8": "RBAC" in modes,
        }.items()
    yield from {
        "1.2.2": "token-auth-file" not in flags,
        "1.2.3": "DenyServiceExternalIPs" in on,
        "1.2.4": _has(flags, "kubelet-client-certificate", "kubelet-client-key"),
        "1.2.5": _has(flags, "kubelet-certificate-authority"),
        "1.2.9": "EventRateLimit" in on,
        "1.2.10": "AlwaysAdmit" not in on,
        "1.2.11": "AlwaysPullImages" in on,
        "1.2.12": "ServiceAccount" not in off,
        "1.2.13": "NamespaceLifecycle" not in off,
        "1.2.14": "NodeRestriction" in on,
        "1.2.15": flags.get("profiling") == "false",
        "1.2.16": _has(flags, "audit-log-path"),
        "1.2.17": _at_least(flags, "audit-log-maxage", 30),
        "1.2.18": _at_least(flags, "audit-log-maxbackup", 10),
        "1.2.19": _at_least(flags, "audit-log-maxsize", 100),
        "1.2.21": flags.get("service-account-lookup") != "false",
        "1.2.22": _has(flags, "service-account-key-file"),
        "1.2.23": _has(flags, "etcd-certfile", "etcd-keyfile"),
        "1.2.24": _has(flags, "tls-cert-file", "tls-private-key-file"),
        "1.2.25": _has(flags, "client-ca-file"),
        "1.2.26": _has(flags, "etcd-cafile"),
        "1.2.27": _has(flags, "encryption-provider-config"),
        "1.2.29": _are_strong(suites, flags.get("tls-min-version")),
        "1.2.30": flags.get("service-account-extend-token-expiration") == "false",
        "3.2.1": _has(flags, "audit-policy-file"),
    }.items()


def _controller_manager(flags: Flags) -> Results:
    yield "1.3.1", _has(flags, "terminated-pod-gc-threshold")
    yield "1.3.2", flags.get("profiling") == "false"
    yield "1.3.3", flags.get("use-service-account-credentials") == "true"
    yield "1.3.4", _has(flags, "service-account-private-key-file")
    yield "1.3.5", _has(flags, "root-ca-file")
    yield "1.3.6", "RotateKubeletServerCertificate=false" not in flags.get("feature-gates", "")
    yield "1.3.7", _is_local(flags.get("bind-address"))


def _etcd(flags: Flags, cluster_ca: str | None) -> Results:
    yield "2.1", _has(flags, "cert-file", "key-file")
    yield "2.2", flags.get("client-cert-auth") == "true"
    yield "2.3", flags.get("auto-tls", "false") == "false"
    yield "2.4", _has(flags, "peer-cert-file", "peer-key-file")
    yield "2.5", flags.get("peer-client-cert-auth") == "true"
    yield "2.6", flags.get("peer-auto-tls", "false") == "false"
    yield "2.7", flags.get("trusted-ca-file", cluster_ca) != cluster_ca


def _kubelet(fields: Mapping[str, Any], flags: Flags) -> Results:
    """Each field that is unset has the default of a kubelet with a configuration file."""
    anonymous = flags.get("anonymous-auth", str(lookup(fields, "authentication", "anonymous", "enabled")))
    yield "4.2.1", anonymous.lower() not in ("true", "")
    yield "4.2.2", flags.get("authorization-mode", lookup(fields, "authorization", "mode")) != "AlwaysAllow"
    yield "4.2.3", bool(flags.get("client-ca-file") or lookup(fields, "authentication", "x509", "clientCAFile"))
    yield "4.2.4", not fields.get("readOnlyPort")
    # In the file, 0 stands for the default of four hours.
    yield "4.2.5", flags.get("streaming-connection-idle-timeout") not in ("0", "0s")
    yield "4.2.6", fields.get("makeIPTablesUtilChains") is not False
    yield "4.2.7", "hostname-override" not in flags
    yield "4.2.9", bool(fields.get("serverTLSBootstrap") or _has(fields, "tlsCertFile", "tlsPrivateKeyFile"))
    yield "4.2.10", bool(fields.get("rotateCertificates"))
    yield "4.2.11", lookup(fields, "featureGates", "RotateKubeletServerCertificate") is not False
    yield "4.2.12", _are_strong(fields.get("tlsCipherSuites") or [], fields.get("tlsMinVersion"))
    yield "4.2.13", isinstance(fields.get("podPidsLimit"), int) and fields["podPidsLimit"] > 0
    yield "4.2.14", bool(fields.get("seccompDefault"))
