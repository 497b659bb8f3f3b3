"""A node's kubeadm configuration, before patches, in the API version that its kubeadm takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import names, paths
from ...module_utils.cluster import runtime_classes
from ...module_utils.errors import KubeError
from ...module_utils.redact import MASK
from ..spec import NodeSpec

Document = dict[str, Any]

CLUSTER, INIT, JOIN = "ClusterConfiguration", "InitConfiguration", "JoinConfiguration"
KUBELET, PROXY = "KubeletConfiguration", "KubeProxyConfiguration"
KUBELET_HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": KUBELET}
CONTROL_PLANE_TAINT = names.Taint("node-role.kubernetes.io/control-plane", "", "NoSchedule")


@dataclass(frozen=True)
class Credentials:
    """By default, those of a configuration that is only shown or stored."""

    token: str = field(default=MASK, repr=False)
    certificate_key: str | None = field(default=MASK, repr=False)
    ca_hashes: tuple[str, ...] = ()


def render(spec: NodeSpec, credentials: Credentials) -> list[Document]:
    documents = [_cluster(spec), _init(spec, credentials), _join(spec, credentials), _kubelet(spec)]
    return documents if spec.settings.proxy_mode == "none" else [*documents, _proxy(spec)]


def of_kind(documents: list[Document], kind: str) -> Document:
    return next((document for document in documents if document.get("kind") == kind), {})


def arguments_of(value: Any) -> dict[str, Any]:
    """Read extra arguments in either version's form."""
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        return {str(item["name"]): item.get("value") for item in value}
    if value is None or isinstance(value, dict):
        return dict(value or {})
    raise KubeError("Extra arguments are a mapping, or a list of mappings with name and value.")


def labels(spec: NodeSpec) -> dict[str, str]:
    handlers = {runtime_classes.label(handler): "true" for handler in spec.settings.containerd_runtimes}
    return {**handlers, **spec.settings.node_labels}


def _header(spec: NodeSpec, kind: str) -> Document:
    return {"apiVersion": f"kubeadm.k8s.io/{spec.row.kubeadm_api}", "kind": kind}


def _without_empty(document: Document) -> Document:
    return {key: value for key, value in document.items() if value not in (None, "", {}, [])}


def _arguments(spec: NodeSpec, arguments: Mapping[str, str | None]) -> Any:
    given = {name: value for name, value in sorted(arguments.items()) if value}
    return given if spec.row.kubeadm_api == "v1beta3" else [{"name": k, "value": v} for k, v in given.items()]


def _pairs(values: Mapping[str, object]) -> str:
    return ",".join(f"{k}={str(v).lower() if isinstance(v, bool) else v}" for k, v in sorted(values.items()))


def _gates(spec: NodeSpec) -> dict[str, bool]:
    rootless = {"KubeletInUserNamespace": True} if spec.settings.rootless else {}
    return dict(sorted({**spec.settings.feature_gates, **rootless}.items()))


def _cluster(spec: NodeSpec) -> Document:
    settings, ipv6_only = spec.settings, spec.families == [6]

    def component(arguments: Mapping[str, str | None]) -> Document:
        return _without_empty({"extraArgs": _arguments(spec, {"feature-gates": _pairs(_gates(spec)), **arguments})})

    outside = settings.api_endpoint[0] if settings.api_endpoint else None
    sans = ["localhost", spec.endpoint_host, *filter(None, [outside, settings.api_vip]), *settings.api_cert_sans]
    etcd = settings.etcd_external or {}
    external = {
        "endpoints": etcd.get("endpoints"),
        "caFile": etcd.get("ca_file"),
        "certFile": etcd.get("cert_file"),
        "keyFile": etcd.get("key_file"),
    }
    return {
        **_header(spec, CLUSTER),
        "kubernetesVersion": f"v{spec.version}",
        "clusterName": settings.cluster_name,
        "controlPlaneEndpoint": spec.endpoint,
        "imageRepository": settings.image_repository,
        "networking": {
            **({"podSubnet": ",".join(spec.pod_subnets)} if spec.allocates_pod_cidrs else {}),
            "serviceSubnet": ",".join(spec.service_subnets),
            "dnsDomain": settings.dns_domain,
        },
        "apiServer": {
            "certSANs": list(dict.fromkeys(sans)),
            **component({"runtime-config": _pairs(settings.runtime_config)}),
        },
        "controllerManager": component({"bind-address": "::" if ipv6_only else None}),
        "scheduler": component({"bind-address": "::1" if ipv6_only else None}),
        "etcd": {"external": _without_empty(external)} if etcd else {"local": {"dataDir": paths.ETCD_DIR}},
    }


def _registration(spec: NodeSpec) -> Document:
    settings = spec.settings
    arguments = {
        "node-ip": ",".join(spec.ips),
        "node-labels": _pairs({key: value for key, value in labels(spec).items() if names.kubelet_may_set(key)}),
        "provider-id": settings.node_provider_id,
    }
    taints = {(taint.key, taint.effect): taint for taint in settings.node_taints}
    if spec.control_plane and not spec.worker:
        taints.setdefault((CONTROL_PLANE_TAINT.key, CONTROL_PLANE_TAINT.effect), CONTROL_PLANE_TAINT)
    return {
        "name": spec.name,
        "criSocket": f"unix://{paths.CONTAINERD_SOCKET}",
        # An empty list matters: without it, kubeadm taints a control plane.
        "taints": [taint.as_api() for taint in taints.values()],
        "kubeletExtraArgs": _arguments(spec, arguments),
        **_without_empty({"ignorePreflightErrors": list(settings.kubeadm_ignore_preflight_errors)}),
    }


def _local_endpoint(spec: NodeSpec) -> Document:
    return {"localAPIEndpoint": {"advertiseAddress": spec.ips[0], "bindPort": spec.settings.api_port}}


def _timeouts(spec: NodeSpec) -> Document:
    """kubeadm's own add up to a quarter of an hour. v1beta3 has a field for discovery alone."""
    if spec.row.kubeadm_api == "v1beta3":
        return {}
    settings = spec.settings
    limits = {
        "controlPlaneComponentHealthCheck": settings.control_plane_timeout,
        "discovery": settings.join_timeout,
        "kubeletHealthCheck": settings.service_timeout,
        "tlsBootstrap": settings.join_timeout,
    }
    return {"timeouts": {name: f"{limit}s" for name, limit in limits.items()}}


def _init(spec: NodeSpec, credentials: Credentials) -> Document:
    return {
        **_header(spec, INIT),
        "bootstrapTokens": [{"token": credentials.token, "ttl": f"{spec.settings.join_token_ttl}s"}],
        **_local_endpoint(spec),
        "nodeRegistration": _registration(spec),
        **_timeouts(spec),
        **({"skipPhases": ["addon/kube-proxy"]} if spec.settings.proxy_mode == "none" else {}),
    }


def _join(spec: NodeSpec, credentials: Credentials) -> Document:
    token = {
        "apiServerEndpoint": spec.endpoint,
        "token": credentials.token,
        "caCertHashes": list(credentials.ca_hashes),
        "unsafeSkipCAVerification": spec.settings.join_unsafe_skip_ca_verification or None,
    }
    discovery: Document = {"bootstrapToken": _without_empty(token)}
    if spec.row.kubeadm_api == "v1beta3":
        discovery["timeout"] = f"{spec.settings.join_timeout}s"
    control_plane = _without_empty({**_local_endpoint(spec), "certificateKey": credentials.certificate_key})
    return {
        **_header(spec, JOIN),
        "discovery": discovery,
        **({"controlPlane": control_plane} if spec.control_plane else {}),
        "nodeRegistration": _registration(spec),
        **_timeouts(spec),
    }


def _kubelet(spec: NodeSpec) -> Document:
    addresses = {"address": "::", "healthzBindAddress": "::"} if spec.families == [6] else {}
    return _without_empty({**KUBELET_HEADER, "cgroupDriver": "systemd", **addresses, "featureGates": _gates(spec)})


def _proxy(spec: NodeSpec) -> Document:
    # In a user namespace, kube-proxy cannot set the kernel's conntrack values; zero leaves them be.
    rootless = {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"}
    return _without_empty(
        {
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": PROXY,
            "mode": spec.settings.proxy_mode,
            "featureGates": _gates(spec),
            "conntrack": rootless if spec.settings.rootless else None,
        }
    )
