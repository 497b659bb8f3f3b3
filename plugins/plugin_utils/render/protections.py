"""What the collection adds to a patched ClusterConfiguration: encryption, the audit log, admission and authentication.

It comes after the patches, which may replace the list of volumes, and it leaves alone what they have set up.
"""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import Any

from ...module_utils import paths
from ...module_utils.findings import Findings
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ..documents import yaml_text
from ..settings.api_server import NONE
from ..spec import NodeSpec
from . import audit_policy
from .components import API_SERVER, Component
from .kubeadm import Document

ENCRYPTION = "encryption-provider-config"
# The name of the volume is how a cluster says, in its kubeadm-config, that it was made with the secure defaults.
WITH_DEFAULTS, _WITHOUT = "baremetal-kube-defaults", "baremetal-kube"
_AUDIT = {"audit-policy-file": paths.AUDIT_POLICY, "audit-log-path": paths.AUDIT_LOG}
_AUDIT_LIMITS = {"audit-log-maxage": "30", "audit-log-maxbackup": "10", "audit-log-maxsize": "100"}
_ADMISSION = {"admission-control-config-file": paths.ADMISSION_CONFIG}
_AUTHENTICATION = {"authentication-config": paths.AUTHENTICATION_CONFIG}


def add(spec: NodeSpec, cluster: Document, findings: Findings) -> list[File]:
    """Change the document, and return the files that its new flags name. The encryption keys are not among them."""
    settings, server, files = spec.settings, Component(API_SERVER, spec, cluster), {}
    is_secure, policy = spec.standing.has_defaults, settings.audit_policy

    def claim(variable: str, flags: Mapping[str, str | None]) -> None:
        if theirs := server.has_other(flags):
            findings.problem(f"{variable} is set, and a patch gives the API server --{theirs}. Give one of the two.")
        server.offer({name: value for name, value in flags.items() if value})

    if spec.control_plane:
        if settings.encryption == "secretbox":
            claim("kube_encryption", {ENCRYPTION: paths.ENCRYPTION_CONFIG})
        elif spec.standing.has_keys or (spec.standing.is_new and not settings.encryption):
            server.offer({ENCRYPTION: paths.ENCRYPTION_CONFIG})
        if policy not in (None, NONE) or (is_secure and not policy and not server.has_other(_AUDIT)):
            claim("kube_audit_policy", {"audit-policy-file": paths.AUDIT_POLICY})
            files[paths.AUDIT_POLICY] = _audit(server, policy)
        if settings.pod_security:
            claim("kube_pod_security", _ADMISSION)
            files[paths.ADMISSION_CONFIG] = _admission(settings.pod_security)
        if settings.authentication:
            claim("kube_authentication", {**_AUTHENTICATION, "oidc-issuer-url": None})
            version = "v1" if spec.version.series >= (1, 34) else "v1beta1"
            files[paths.AUTHENTICATION_CONFIG] = {
                "apiVersion": f"apiserver.config.k8s.io/{version}",
                **settings.authentication,
            }
        for name in (API_SERVER, "kube-controller-manager", "kube-scheduler") if is_secure else ():
            Component(name, spec, cluster).offer({"profiling": "false"})
    if is_secure or files or is_encrypted(spec, cluster):
        server.mount(WITH_DEFAULTS if is_secure else _WITHOUT, paths.API_DIR, "DirectoryOrCreate")
    return [File(path, HEADER + yaml_text.dump_all([document]), 0o600) for path, document in files.items()]


def is_encrypted(spec: NodeSpec, cluster: Document) -> bool:
    """Whether the API server is told to read the collection's keys."""
    return Component(API_SERVER, spec, cluster).flags.get(ENCRYPTION) == paths.ENCRYPTION_CONFIG


def _audit(server: Component, policy: dict[str, Any] | str | None) -> Document:
    """With a policy from the variable, a patch may still say where the log goes."""
    server.offer({**_AUDIT, **_AUDIT_LIMITS})
    if server.flags["audit-log-path"] == paths.AUDIT_LOG:
        server.mount(
            "baremetal-kube-audit-log", posixpath.dirname(paths.AUDIT_LOG), "DirectoryOrCreate", read_only=False
        )
    return audit_policy.without_secrets(policy) if isinstance(policy, dict) else audit_policy.DEFAULT


def _admission(given: dict[str, Any]) -> Document:
    """kube-system is always exempt: kubeadm's own pods need the host's network and files."""
    levels = {"enforce": given["level"], **{mode: given.get(mode, given["level"]) for mode in ("audit", "warn")}}
    configuration = {
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {**levels, **{f"{mode}-version": given.get("version", "latest") for mode in levels}},
        "exemptions": {
            "namespaces": list(dict.fromkeys(["kube-system", *given.get("exempt_namespaces", ())])),
            "usernames": list(dict.fromkeys(given.get("exempt_users", ()))),
            "runtimeClasses": list(dict.fromkeys(given.get("exempt_runtime_classes", ()))),
        },
    }
    return {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "PodSecurity", "configuration": configuration}],
    }
