"""Describes a node that plain kubeadm made, and tells whether it already runs as the inventory asks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ...module_utils import paths
from ...module_utils.findings import Findings
from ...module_utils.kubelet import effective
from ...module_utils.kubelet.flags import by_name, is_secret
from ...module_utils.redact import MASK, names_a_secret, redact
from ...module_utils.system.state import digest
from ...module_utils.versions import Version
from ..documents import toml_text, yaml_text
from ..documents.values import lookup, same
from ..render import containerd_patches, kubelet
from ..render.host import proxy_environment
from ..render.kubeadm import CLUSTER, PROXY, arguments_of, of_kind
from ..render.kubeadm_documents import KubeadmDocuments
from .resolve import Resolved

# The parts of a ClusterConfiguration that no variable stands for.
_SECTIONS = ("apiServer", "controllerManager", "scheduler", "etcd", "dns", "featureGates")
_PKI_FIELDS = ("certificatesDir", "encryptionAlgorithm", "certificateValidityPeriod", "caCertificateValidityPeriod")
# What kubeadm or our own files pass to every kubelet.
_STANDARD_FLAGS = (*kubelet.OWNED_FLAGS, "pod-infra-container-image")
_MAY_HOLD_SECRETS = ("kube_kubelet_config", "kube_kubelet_extra_args", "kube_kubeadm_patches", "kube_etcd_external")
# What stands for an unset version in a stored digest.
_UNSET = {
    "containerd_version": Version(2, 1, 9),
    "runc_version": Version(1, 5, 1),
    "cni_plugins_version": Version(1, 9, 1),
}
_KUBELET_DEFAULTS = {
    "address": "0.0.0.0",
    "resolvConf": "/etc/resolv.conf",
    "cgroupDriver": "cgroupfs",
    "failSwapOn": True,
    "healthzBindAddress": "127.0.0.1",
}


def is_foreign(node: Resolved) -> bool:
    return node.is_member and not node.enrolment["record"]


def is_wanted(node: Resolved) -> bool:
    """A node of ours that has lost its state.json gets its record back in the same way."""
    return bool(node.spec.settings.adopt or node.enrolment["lost_its_state"])


def _flags(node: Resolved) -> dict[str, str]:
    return by_name(node.enrolment["running"]["command_line"])


def _kubelet_config(node: Resolved) -> dict[str, Any]:
    by_flag: dict[str, Any] = {
        kubelet.FIELD_OF_FLAG[name]: text for name, text in _flags(node).items() if name in kubelet.FIELD_OF_FLAG
    }
    if "fail-swap-on" in _flags(node):
        by_flag["failSwapOn"] = _flags(node)["fail-swap-on"].lower() in ("true", "t", "1")
    return {**_KUBELET_DEFAULTS, **(yaml_text.load(node.enrolment["running"]["config"]) or {}), **by_flag}


def _pruned(value: Any) -> Any:
    """Without the empty values, which kubeadm writes or leaves out as it likes."""
    if not isinstance(value, dict):
        return value
    return {key: kept for key, item in value.items() if (kept := _pruned(item)) not in (None, "", {}, [], "0s")}


def _live_proxy(node: Resolved) -> dict[str, Any]:
    return dict(_pruned(yaml_text.load(node.cluster.live.get("proxy_configuration") or "") or {}))


def variables(node: Resolved) -> dict[str, Any]:
    """The inventory variables under which a run leaves this node as it is."""
    running, live, config = node.enrolment["running"], node.known.configuration, _kubelet_config(node)
    # On IPv6 alone, we set addresses that kubeadm does not.
    ipv6_only = node.spec.families == [6]
    fields = ["address", "resolvConf", "cgroupDriver"]
    if ipv6_only:
        fields.append("healthzBindAddress")
    found = {
        "kube_adopt": True,
        "kube_version": running["kubelet"],
        "kube_containerd_version": running["containerd"],
        "kube_runc_version": running["runc"],
        "kube_node_name": node.spec.name,
        "kube_node_ips": _registered_ips(node),
        "kube_pod_subnets": lookup(live, "networking", "podSubnet"),
        "kube_service_subnets": lookup(live, "networking", "serviceSubnet"),
        "kube_image_repository": live.get("imageRepository"),
        "kube_cni": "bridge" if node.host["has_our_conflist"] else "external",
        "kube_swap": None if config["failSwapOn"] else "allow",
        "kube_kubelet_config": {key: config[key] for key in fields},
        "kube_kubelet_extra_args": {name: text for name, text in _flags(node).items() if name not in _STANDARD_FLAGS},
    }
    if node.spec.control_plane:
        proxy = _live_proxy(node)
        patches = [{"kind": CLUSTER, **_pruned({key: live.get(key) for key in (*_SECTIONS, *_PKI_FIELDS)})}]
        for key in ("controllerManager", "scheduler") if ipv6_only else ():
            if "bind-address" not in arguments_of(lookup(live, key, "extraArgs")):
                patches.append({"kind": CLUSTER, key: {"extraArgs": {"bind-address": None}}})
        found |= {
            "kube_cluster_name": live.get("clusterName"),
            "kube_dns_domain": lookup(live, "networking", "dnsDomain"),
            "kube_api_endpoint": live.get("controlPlaneEndpoint"),
            "kube_api_port": lookup(running, "api", "port"),
            "kube_proxy_mode": proxy.get("mode", "iptables") if proxy else "none",
            "kube_kubeadm_patches": [*patches, proxy] if proxy else patches,
        }
        if lookup(live, "etcd", "external"):
            found["kube_etcd_external"] = {"endpoints": lookup(live, "etcd", "external", "endpoints")}
    return _masked({name: value for name, value in found.items() if value not in (None, {}, [])})


def _masked(variables: dict[str, Any]) -> dict[str, Any]:
    """The variables go into a report."""
    return variables | {name: _without_secrets(variables[name]) for name in _MAY_HOLD_SECRETS if name in variables}


def _without_secrets(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_without_secrets(item, key) for item in value]
    if isinstance(value, dict):
        # An extra argument is known by its name.
        keys = {"value": str(value["name"])} if "name" in value else {}
        return {name: _without_secrets(item, str(keys.get(name, name))) for name, item in value.items()}
    # A host's name may have the shape of a token.
    if not isinstance(value, str) or not value or key == "certSANs":
        return value
    return MASK if names_a_secret(key) or is_secret(key, value) else redact(value)


def problems(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    """What stands against adopting the node at all."""
    running = node.enrolment.get("running")
    if not running or not node.enrolment.get("node"):
        yield f"kube_adopt: this host is not a working node: {node.enrolment.get('error', 'it has no Node')}"
    elif not running["containerd"] or node.enrolment["systemd_cgroup"] is None:
        yield f"kube_adopt: this node does not run on containerd at {paths.CONTAINERD_SOCKET}."
    elif node.spec.control_plane != bool(api := running.get("api")):
        yield f"kube_adopt: this node runs as a {'control plane' if api else 'worker'}, and its groups say otherwise."
    elif api and (api["address"], api["port"]) != (node.spec.ips[0], node.spec.settings.api_port):
        yield (
            f"kube_adopt: this control plane serves on {api['address']} port {api['port']}. Make kube_node_ips and "
            "kube_api_port say so."
        )
    elif MASK in repr([documents.cluster, node.spec.settings.kubelet_extra_args]):
        yield f"kube_adopt: the variables hold {MASK} where the audit masked a secret. Put the secret back."
    elif node.spec.control_plane:
        live, wanted = (_sections(found) for found in (node.known.configuration, documents.cluster))
        for found in (live, wanted):
            # The certificate is renewed with the first change to its names.
            found["apiServer"] = {k: v for k, v in (found["apiServer"] or {}).items() if k != "certSANs"}
        differing = [key for key in _SECTIONS if _unordered(live[key]) != _unordered(wanted[key])]
        proxy, live_proxy = _pruned(of_kind(documents.all, PROXY)), _live_proxy(node)
        if bool(proxy) != bool(live_proxy) or list(effective.differences(proxy, {"mode": "iptables", **live_proxy})):
            differing.append("kube-proxy")
        if differing and node.enrolment["lost_its_state"]:
            yield (
                "This control plane has lost its state.json, and the inventory and the live cluster differ in "
                f"{', '.join(differing)}. Run once with the settings that the cluster has, and change them afterwards."
            )
        elif differing:
            yield (
                f"kube_adopt: the inventory and the live cluster differ in {', '.join(differing)}. Adopt with the "
                "variables that the audit writes, and change them afterwards."
            )


def _sections(configuration: Mapping[str, Any]) -> dict[str, Any]:
    pruned = _pruned(dict(configuration))
    return {key: pruned.get(key) for key in _SECTIONS}


def _unordered(value: Any) -> Any:
    if isinstance(value, dict):
        # kubeadm stores a volume without `readOnly: false`.
        return {key: _unordered(item) for key, item in value.items() if (key, item) != ("readOnly", False)}
    return sorted(digest(_unordered(item)) for item in value) if isinstance(value, list) else value


def runs_as_wanted(node: Resolved, documents: KubeadmDocuments) -> bool:
    spec, settings, running = node.spec, node.spec.settings, node.enrolment["running"]
    wanted_versions = (spec.version, settings.containerd_version, settings.runc_version)
    original = toml_text.load(node.containerd_files.get(paths.CONTAINERD_CONFIG, ""))
    patched = containerd_patches.apply_patches(
        original, settings.containerd_patches, settings.containerd_json_patches, Findings()
    )
    config = kubelet.without_empty_structures(kubelet.config(documents))
    config.pop("containerRuntimeEndpoint")
    return (
        (running["kubelet"], running["containerd"], running["runc"]) == tuple(map(str, wanted_versions))
        and same(original, patched)
        and not (settings.registries or settings.containerd_runtimes or proxy_environment(spec))
        and not (settings.containerd_root_dir or settings.kubelet_root_dir)
        and node.enrolment["systemd_cgroup"] == (config["cgroupDriver"] == "systemd")
        and not list(effective.differences(config, _kubelet_config(node)))
        and kubelet.extra_args(documents).items() <= _flags(node).items()
        and _registered_ips(node) == spec.ips
        and not node.enrolment["edited_since_start"]
    )


def settings_digest(node: Resolved, documents: KubeadmDocuments, as_if_given: Collection[str] = ()) -> str:
    """Changes with any setting that needs our units and drop-in."""
    spec, settings = node.spec, node.spec.settings
    given = {*settings.given, *as_if_given}
    versions = [spec.version, *(getattr(settings, name) if name in given else _UNSET[name] for name in _UNSET)]
    runtime: list[object] = [
        settings.containerd_patches,
        settings.containerd_json_patches,
        settings.containerd_runtimes,
    ]
    runtime += filter(None, [settings.containerd_root_dir, settings.kubelet_root_dir])
    own = [kubelet.config(documents), kubelet.extra_args(documents), spec.ips, settings.cloud_provider]
    return digest([versions, repr(runtime), sorted(settings.registries), proxy_environment(spec), own])


def is_as_adopted(node: Resolved, documents: KubeadmDocuments) -> bool:
    """Whether the node still runs on its own units and files, and may go on so."""
    record: Mapping[str, Any] | None = node.enrolment["record"]
    if node.enrolment["lost_its_state"]:
        return False
    if is_foreign(node):
        return bool(
            node.spec.settings.adopt and not list(problems(node, documents)) and runs_as_wanted(node, documents)
        )
    if not (record and "running" in node.enrolment):
        return False
    # To unset a version is to keep it.
    earlier = ((), ("containerd_version",), ("runc_version",), ("containerd_version", "runc_version"))
    return any(record.get("adopted") == settings_digest(node, documents, names) for names in earlier)


def _registered_ips(node: Resolved) -> list[str] | None:
    live = node.enrolment.get("node")
    return live["ips"] if live else None
