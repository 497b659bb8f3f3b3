"""Kubespray's variables that an operator would wrongly count on here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...module_utils import paths
from ...module_utils.errors import KubeError
from . import parsers

# Refused whatever their value.
NAMES = {
    "kube_apiserver_port": "kube_api_port",
    "kube_image_repo": "kube_image_repository",
    "kube_network_plugin": "kube_cni",
    "kube_override_hostname": "kube_node_name",
    "kube_pods_subnet": "kube_pod_subnets",
    "kube_pods_subnet_ipv6": "kube_pod_subnets",
    "kube_service_addresses": "kube_service_subnets",
    "kube_service_addresses_ipv6": "kube_service_subnets",
    "kube_vip_address": "kube_api_vip",
}


def _is_on(value: Any) -> bool:
    """What cannot be read as off counts as on."""
    try:
        return parsers.switch(value)
    except KubeError:
        return True


def _is_not(usual: str) -> Callable[[Any], bool]:
    return lambda value: str(value).strip().rstrip("/") != usual


@dataclass(frozen=True)
class Protection:
    """A variable that protects data, or says where data lies. It is refused if it asks for anything."""

    loss: str
    remedy: str
    asks: Callable[[Any], bool] = _is_on


def _flag(name: str) -> str:
    return f"give the API server {name} in kube_kubeadm_patches"


def _file(name: str) -> str:
    return f"give the file in kube_control_plane_files, and {_flag(name)}"


_CNI = "turn it on where you install that CNI, with kube_cni set to cilium or external"
_UNUSED = "the API server would not use it"
PROTECTIONS = {
    "kube_encrypt_secret_data": Protection("Secrets would not be encrypted", "set kube_encryption: secretbox"),
    "kubernetes_audit": Protection("there would be no audit log", "set kube_audit_policy"),
    "kubernetes_audit_webhook": Protection("no audit event would be sent", _file("audit-webhook-config-file")),
    **dict.fromkeys(
        ("kube_pod_security_use_default", "podsecuritypolicy_enabled"),
        Protection("pods would not be restricted", "set kube_pod_security"),
    ),
    "kube_apiserver_admission_control_config_file": Protection(_UNUSED, _file("admission-control-config-file")),
    "kube_apiserver_enable_admission_plugins": Protection(
        "those plugins would be off", _flag("enable-admission-plugins"), lambda value: bool(parsers.items(value))
    ),
    "kube_oidc_auth": Protection(_UNUSED, "set kube_authentication"),
    "kube_apiserver_use_authentication_config_file": Protection(_UNUSED, "set kube_authentication"),
    "kube_apiserver_use_authorization_config_file": Protection(_UNUSED, _file("authorization-config")),
    "kube_webhook_token_auth": Protection(_UNUSED, _file("authentication-token-webhook-config-file")),
    "kube_webhook_authorization": Protection(_UNUSED, _file("authorization-webhook-config-file")),
    "kube_api_anonymous_auth": Protection(
        "anonymous requests would be served",
        "give kube_authentication an `anonymous` that leaves only the health checks and cluster-info open",
        lambda value: not parsers.switch(value),
    ),
    "remove_anonymous_access": Protection(
        "anyone could read cluster-info",
        "delete the RoleBinding kubeadm:bootstrap-signer-clusterinfo in kube-public, which a join by token needs",
    ),
    "kubelet_seccomp_default": Protection(
        "pods would run without seccomp", "set seccompDefault: true in kube_kubelet_config"
    ),
    "kubelet_protect_kernel_defaults": Protection(
        "the kubelet could change kernel settings", "set protectKernelDefaults: true in kube_kubelet_config"
    ),
    "kubelet_rotate_server_certificates": Protection(
        "the kubelet's certificate would be self-signed", "set kube_kubelet_serving_csr"
    ),
    "kubelet_systemd_hardening": Protection(
        "any address could reach the kubelet", "give kubelet.service a drop-in with IPAddressAllow and IPAddressDeny"
    ),
    "containerd_enable_selinux": Protection(
        "containers would have no SELinux labels", "set enable_selinux in kube_containerd_patches"
    ),
    **dict.fromkeys(
        ("calico_wireguard_enabled", "cilium_encryption_enabled"),
        Protection("pod traffic would not be encrypted", _CNI),
    ),
    "containerd_storage_dir": Protection(
        "images and containers would lie in /var/lib/containerd",
        "set kube_containerd_root_dir before the node joins",
        _is_not("/var/lib/containerd"),
    ),
    "containerd_state_dir": Protection(
        "containerd's state would lie in /run/containerd",
        "set state in kube_containerd_patches before the node joins",
        _is_not("/run/containerd"),
    ),
    "etcd_data_dir": Protection(
        f"etcd's data would lie in {paths.ETCD_DIR}", f"mount its disk at {paths.ETCD_DIR}", _is_not(paths.ETCD_DIR)
    ),
}


def problem(name: str, value: Any) -> str | None:
    protection = PROTECTIONS[name.lower()]
    if parsers.is_blank(value) or not protection.asks(value):
        return None
    shown = "set" if isinstance(value, (dict, list)) else parsers.shown(value)
    return (
        f"{name} is {shown}, but it is Kubespray's name and has no effect here: {protection.loss}. "
        f"Remove it, and {protection.remedy}."
    )
