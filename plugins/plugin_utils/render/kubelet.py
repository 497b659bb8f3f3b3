"""The kubelet's unit, settings and flags."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils import names, paths
from ...module_utils.errors import KubeError
from ...module_utils.kubelet.flags import extra_flags, is_secret
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ...module_utils.system.systemd import awaiting_mounts
from ..documents import yaml_text
from ..documents.patch import merge
from ..settings import kubelet_fields, kubelet_schema
from . import issued
from .kubeadm import KUBELET_HEADER
from .kubeadm_documents import KubeadmDocuments

DROP_IN = f"{paths.KUBELET_DROP_IN_DIR}/50-baremetal.conf"
_REGISTRATION_DROP_IN = f"{paths.KUBELET_DROP_IN_DIR}/51-baremetal-registration.conf"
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
# Ubuntu's unattended-upgrades lets nothing delay a shutdown for longer, and the kubelet would then not delay it at all.
_SHUTDOWN = {"shutdownGracePeriod": "30s", "shutdownGracePeriodCriticalPods": "10s"}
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
_FIELD_OF_SECRET = {"manifest-url": "staticPodURL", "manifest-url-header": "staticPodURLHeader"}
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


def _own_values(documents: KubeadmDocuments) -> dict[str, tuple[str, ...]]:
    """An owned flag may repeat what the kubelet gets anyway."""
    return {
        "bootstrap-kubeconfig": () if documents.spec.issued else (paths.BOOTSTRAP_KUBECONFIG,),
        "config": (paths.KUBELET_CONFIG,),
        "config-dir": (paths.KUBELET_DROP_IN_DIR,),
        "container-runtime-endpoint": kubelet_fields.RUNTIME_ENDPOINTS,
        "healthz-port": (str(kubelet_fields.HEALTHZ_PORT),),
        "hostname-override": (documents.spec.name,),
        "kubeconfig": (paths.KUBELET_KUBECONFIG,),
        "node-ip": (",".join(documents.spec.ips),),
    }


def _given_flags(documents: KubeadmDocuments) -> dict[str, str]:
    """The flags from kubeadm patches, then from kube_kubelet_extra_args."""
    version, own = documents.spec.version, _own_values(documents)
    flags = extra_flags(documents.kubelet_arguments, version)
    flags.update(extra_flags(documents.spec.settings.kubelet_extra_args, version))
    refused = [
        f"The kubelet's --{name} cannot be given as {text!r}. {OWNED_FLAGS[name]}"
        for name, text in flags.items()
        if name in OWNED_FLAGS and text not in own.get(name, ())
    ]
    refused += [
        f"--{name} cannot be given: any user could read its secret on the kubelet's command line. Remove it."
        for name, text in flags.items()
        if is_secret(name, text) and name not in _FIELD_OF_SECRET
    ]
    if (root := documents.spec.settings.kubelet_root_dir) and flags.setdefault("root-dir", root) != root:
        refused.append(
            f"kube_kubelet_root_dir is {root}, and the flag --root-dir {flags['root-dir']}. Remove the flag."
        )
    if refused:
        raise KubeError(" ".join(refused))
    return {name: text for name, text in flags.items() if name not in OWNED_FLAGS}


def _headers(text: str) -> dict[str, list[str]]:
    headers: dict[str, list[str]] = {}
    for name, colon, value in (pair.partition(":") for pair in text.split(",") if pair):
        if not colon:
            raise KubeError("The kubelet's --manifest-url-header takes Name:value, with commas between headers.")
        headers.setdefault(name.strip(), []).append(value.strip())
    return headers


def secret_fields(settings: Mapping[str, Any]) -> list[str]:
    return [field for flag, field in _FIELD_OF_SECRET.items() if field in settings and is_secret(flag, settings[field])]


def extra_args(documents: KubeadmDocuments) -> dict[str, str]:
    """The flags for the command line. One that may hold a secret becomes a field of the drop-in instead."""
    flags = {name: text for name, text in _given_flags(documents).items() if not is_secret(name, text)}
    if flags.get("eviction-hard"):
        given = dict(entry.partition("<")[::2] for entry in flags["eviction-hard"].split(","))
        flags["eviction-hard"] = ",".join(map("<".join, sorted({**_EVICTION_DEFAULTS, **given}.items())))
    return flags


def config(documents: KubeadmDocuments) -> dict[str, Any]:
    """Weakest first: the node's facts, the patched KubeletConfiguration, kube_kubelet_config, flags."""
    spec, settings = documents.spec, documents.spec.settings
    defaults: dict[str, Any] = {
        "address": spec.ips[0],
        "containerRuntimeEndpoint": kubelet_fields.RUNTIME_ENDPOINT,
        "failSwapOn": False if settings.swap == "allow" else None,
        "providerID": settings.node_provider_id,
        "resolvConf": spec.resolv_conf,
    }
    if settings.kubelet_serving_csr and not spec.issued:
        defaults["serverTLSBootstrap"] = True
    given = {
        "A kubeadm patch of KubeletConfiguration": kubelet_fields.parse(documents.kubelet),
        "kube_kubelet_config": settings.kubelet_config,
    }
    unknown = [f"{source}: {text}" for source in given for text in kubelet_schema.problems(given[source], spec.version)]
    if unknown:
        raise KubeError(" ".join(unknown))
    layers = [defaults, _PROFILES[settings.kubelet_profile], *given.values()]
    is_told = any(name.startswith("shutdownGracePeriod") for layer in layers for name in layer)
    # An issued node may learn only after its first run what kind of cluster it is in.
    if spec.standing.has_defaults and not (is_told or spec.issued):
        layers.insert(0, _SHUTDOWN)
    if any(layer.get("evictionHard") for layer in layers):
        layers.insert(0, {"evictionHard": _EVICTION_DEFAULTS})
    flags = _given_flags(documents)
    layers.append({FIELD_OF_FLAG[name]: text for name, text in flags.items() if name in FIELD_OF_FLAG})
    result: dict[str, Any] = {}
    for layer in layers:
        result = merge(result, layer)
    for name, text in flags.items():
        if is_secret(name, text):
            result[_FIELD_OF_SECRET[name]] = _headers(text) if name == "manifest-url-header" else text
    # A drop-in merges over the kubelet's defaults, so a threshold that is left out would stay on.
    for signal in _EVICTION_DEFAULTS if "evictionHard" in result else ():
        result["evictionHard"].setdefault(signal, "0%")
    return dict(sorted(result.items()))


def switch(documents: KubeadmDocuments, field: str) -> bool | None:
    """What the kubelet is told of failCgroupV1 or failSwapOn, whichever way. None if nothing."""
    flag = extra_args(documents).get({"failCgroupV1": "fail-cgroupv1", "failSwapOn": "fail-swap-on"}[field])
    return config(documents).get(field) if flag is None else flag.lower() in ("true", "t", "1")


def verifiable(documents: KubeadmDocuments) -> dict[str, Any]:
    """The settings that the running kubelet is asked about. Tasks see them."""
    settings = config(documents)
    # The kubelet may spell these in another way.
    left_out = ("containerRuntimeEndpoint", "reservedMemory", *secret_fields(settings))
    return without_empty_structures({key: value for key, value in settings.items() if key not in left_out})


def without_empty_structures(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`logging: {}` sets nothing, and the kubelet fills it with defaults. An empty `kubeReserved` is a value."""
    kept = {}
    for key, value in settings.items():
        if not (isinstance(value, dict) and prefix + key in kubelet_schema.STRUCTURES):
            kept[key] = value
        elif inner := without_empty_structures(value, f"{prefix}{key}."):
            kept[key] = inner
    return kept


def kubelet_labels(documents: KubeadmDocuments) -> dict[str, str]:
    """The labels that the kubelet may register with. The others are set through the API."""
    return {key: value for key, value in documents.labels.items() if names.kubelet_may_set(key)}


def _drop_in(path: str, settings: dict[str, Any] | None) -> File:
    content = HEADER + yaml_text.dump_all([{**KUBELET_HEADER, **settings}]) if settings else None
    mode = 0o600 if secret_fields(settings or {}) else 0o644
    return File(path, content, mode)


def files(documents: KubeadmDocuments) -> list[File]:
    is_issued = documents.spec.issued
    return [
        *([issued.config_file(documents)] if is_issued else []),
        _drop_in(DROP_IN, config(documents)),
        File(
            paths.KUBELET_UNIT_DROP_IN,
            (HEADER + issued.UNIT_DROP_IN if is_issued else _UNIT_DROP_IN)
            + awaiting_mounts(documents.spec.settings.kubelet_root_dir),
        ),
        File(f"{paths.UNIT_DIR}/kubelet.service", _UNIT),
    ]


def registration_files(documents: KubeadmDocuments) -> list[File]:
    """What counts only when the Node is first registered, and so is no reason for a restart."""
    taints = [taint.as_api() for taint in documents.taints]
    return [_drop_in(_REGISTRATION_DROP_IN, {"registerWithTaints": taints} if taints else None)]


def manager_policies(settings: dict[str, Any]) -> dict[str, str | None]:
    """Without a setting of ours, the policy is the cluster's, which the node looks up."""
    return {manager: settings.get(f"{manager}ManagerPolicy") for manager in ("cpu", "memory")}
