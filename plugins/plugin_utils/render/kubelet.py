"""The kubelet's unit, settings and flags."""

from __future__ import annotations

from typing import Any

from ...module_utils import names, paths
from ...module_utils.errors import KubeError
from ...module_utils.kubelet.flags import extra_flags
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ..documents import yaml_text
from ..documents.patch import merge
from ..settings import kubelet_fields
from . import issued
from .kubeadm import KUBELET_HEADER
from .stream import Stream

_UNIT = f"""{HEADER}\
[Unit]
Description=Kubernetes node agent
Documentation=https://kubernetes.io/docs/
Wants=network-online.target containerd.service
After=network-online.target containerd.service
StartLimitIntervalSec=0

[Service]
ExecStart={paths.KUBELET}
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
"""
# A drop-in, so that it also comes after the 10-kubeadm.conf of a kubeadm package. Our flags come last.
_UNIT_DROP_IN = f"""{HEADER}\
[Unit]
ConditionPathExists={paths.KUBELET_CONFIG}

[Service]
EnvironmentFile=-{paths.KUBELET_DIR}/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
EnvironmentFile=-/etc/sysconfig/kubelet
EnvironmentFile={paths.KUBELET_ENV_FILE}
ExecStart=
ExecStart={paths.KUBELET} \\
  --bootstrap-kubeconfig={paths.BOOTSTRAP_KUBECONFIG} --kubeconfig={paths.KUBELET_KUBECONFIG} \\
  --config={paths.KUBELET_CONFIG} --config-dir={paths.KUBELET_DROP_IN_DIR} \\
  $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS ${paths.KUBELET_ENV_VARIABLE}
"""
# Setting one threshold would otherwise turn the others off.
_EVICTION_DEFAULTS = {
    "imagefs.available": "15%",
    "imagefs.inodesFree": "5%",
    "memory.available": "100Mi",
    "nodefs.available": "10%",
    "nodefs.inodesFree": "5%",
}
_HARDENED = {**issued.CLOSED, "tlsMinVersion": "VersionTLS13", "kubeReserved": {"cpu": "200m", "memory": "300Mi"}}
_PROFILES: dict[str, dict[str, Any]] = {
    "default": {},
    "hardened": _HARDENED,
    # For a host that has neither iptables nor volume plugins.
    "appliance": {
        **_HARDENED,
        "hairpinMode": "none",
        "enableControllerAttachDetach": False,
        "makeIPTablesUtilChains": False,
        "failSwapOn": False,
        "volumePluginDir": f"{paths.KUBELET_DIR}/no-volume-plugins",
    },
}
FIELD_OF_FLAG = {
    "address": "address",
    "cgroup-driver": "cgroupDriver",
    "cpu-manager-policy": "cpuManagerPolicy",
    "memory-manager-policy": "memoryManagerPolicy",
    "provider-id": "providerID",
    "resolv-conf": "resolvConf",
}
OWNED_FLAGS = {
    "bootstrap-kubeconfig": "The collection sets it.",
    "config": "Use kube_kubelet_config.",
    "config-dir": "Use kube_kubelet_config.",
    "container-runtime-endpoint": "The collection runs containerd, at its usual socket.",
    "healthz-port": "The collection and kubeadm check the kubelet on port 10248.",
    "hostname-override": "Use kube_node_name.",
    "kubeconfig": "The collection sets it.",
    "node-ip": "Use kube_node_ips.",
    "node-labels": "Use kube_node_labels.",
    "register-with-taints": "Use kube_node_taints.",
}


def extra_args(stream: Stream) -> dict[str, str]:
    """The flags from kubeadm patches, then from kube_kubelet_extra_args."""
    version = stream.spec.version
    flags = extra_flags(stream.kubelet_arguments, version)
    flags.update(extra_flags(stream.spec.settings.kubelet_extra_args, version))
    owned = [f"--{name} cannot be given. {OWNED_FLAGS[name]}" for name in flags if name in OWNED_FLAGS]
    if owned:
        raise KubeError(" ".join(owned))
    if flags.get("eviction-hard"):
        given = dict(entry.partition("<")[::2] for entry in flags["eviction-hard"].split(","))
        flags["eviction-hard"] = ",".join(map("<".join, sorted({**_EVICTION_DEFAULTS, **given}.items())))
    return flags


def config(stream: Stream) -> dict[str, Any]:
    """Weakest first: the node's facts, the patched KubeletConfiguration, kube_kubelet_config, flags."""
    spec, settings = stream.spec, stream.spec.settings
    defaults: dict[str, Any] = {
        "address": spec.ips[0],
        "containerRuntimeEndpoint": f"unix://{paths.CONTAINERD_SOCKET}",
        "failSwapOn": False if settings.swap == "allow" else None,
        "providerID": settings.node_provider_id,
        "resolvConf": spec.resolv_conf,
    }
    if settings.kubelet_serving_csr and not spec.issued:
        defaults["serverTLSBootstrap"] = True
    layers = [
        defaults,
        _PROFILES[settings.kubelet_profile],
        kubelet_fields.parse(stream.kubelet),
        settings.kubelet_config,
    ]
    if any(layer.get("evictionHard") for layer in layers):
        layers.insert(0, {"evictionHard": _EVICTION_DEFAULTS})
    layers.append({FIELD_OF_FLAG[name]: text for name, text in extra_args(stream).items() if name in FIELD_OF_FLAG})
    result: dict[str, Any] = {}
    for layer in layers:
        result = merge(result, layer)
    # A drop-in merges over the kubelet's defaults, so a threshold that is left out would stay on.
    for signal in _EVICTION_DEFAULTS if "evictionHard" in result else ():
        result["evictionHard"].setdefault(signal, "0%")
    return dict(sorted(result.items()))


def kubelet_labels(stream: Stream) -> dict[str, str]:
    """The labels that the kubelet may register with. The others are set through the API."""
    return {key: value for key, value in stream.labels.items() if names.kubelet_may_set(key)}


def _drop_in(name: str, settings: dict[str, Any] | None) -> File:
    content = HEADER + yaml_text.dump_all([{**KUBELET_HEADER, **settings}]) if settings else None
    mode = 0o600 if "staticPodURLHeader" in (settings or {}) else 0o644
    return File(f"{paths.KUBELET_DROP_IN_DIR}/{name}.conf", content, mode)


def files(stream: Stream) -> list[File]:
    is_issued = stream.spec.issued
    return [
        *([issued.config_file(stream)] if is_issued else []),
        _drop_in("50-baremetal", config(stream)),
        File(
            paths.KUBELET_UNIT_DROP_IN,
            HEADER + issued.UNIT_DROP_IN if is_issued else _UNIT_DROP_IN,
        ),
        File(f"{paths.UNIT_DIR}/kubelet.service", _UNIT),
    ]


def registration_files(stream: Stream) -> list[File]:
    """What counts only when the Node is first registered, and so is no reason for a restart."""
    taints = [taint.as_api() for taint in stream.taints]
    return [_drop_in("51-baremetal-registration", {"registerWithTaints": taints} if taints else None)]


def manager_policies(settings: dict[str, Any]) -> dict[str, str | None]:
    """Without a setting of ours, the policy is the cluster's, which the node looks up."""
    return {manager: settings.get(f"{manager}ManagerPolicy") for manager in ("cpu", "memory")}
