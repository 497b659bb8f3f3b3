"""The kubelet's merged settings, for the steps that come before a node has a NodeSpec."""

from __future__ import annotations

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ..render import kubelet
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings.variables import STAND_IN_VERSION, Settings
from ..spec import NodeSpec
from . import subnets

_DETECTED = "(detected)"


def resolver_file(settings: Settings, first: bool) -> str | None:
    """The file that a variable, a patch or a flag names. `first` tells whether the node runs `kubeadm init`."""
    given: str | None = settings.kubelet_config.get("resolvConf", settings.resolv_conf)
    patches = (
        settings.kubeadm_patches,
        settings.kubeadm_json_patches,
        settings.node_kubeadm_patches,
        settings.node_kubeadm_json_patches,
    )
    if "resolv" not in repr([patches, settings.kubelet_extra_args]):
        return given
    pods, services = subnets.decide(settings, {}, Findings())
    spec = NodeSpec(
        settings=settings,
        name=settings.node_name or "node",
        control_plane=first,
        worker=not first,
        version=settings.version or STAND_IN_VERSION,
        ips=settings.node_ips or ["0.0.0.0"],
        pod_subnets=pods,
        service_subnets=services,
        endpoint=f"localhost:{settings.api_port}",
        first=first,
        resolv_conf=settings.resolv_conf or _DETECTED,
    )
    try:
        found: str | None = kubelet.config(KubeadmDocuments(spec, Findings())).get("resolvConf")
    except KubeError:
        # The node's plan reports that.
        return given
    return None if found == _DETECTED else found
