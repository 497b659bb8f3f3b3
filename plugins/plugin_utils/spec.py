"""The NodeSpec: all that is decided about one node. Renderers read it and guess nothing."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..module_utils import versions
from ..module_utils.identity.credentials import DISK_DIR, TMPFS_DIR
from ..module_utils.names import family_of
from ..module_utils.versions import Version
from .settings.variables import Settings


@dataclass(frozen=True)
class Standing:
    """What a cluster has that no variable states."""

    is_new: bool = False
    # Whether it was made with the secure defaults. One that was not gets only what the inventory asks for.
    has_defaults: bool = False
    # Whether its API servers read the collection's encryption keys. They then always do.
    has_keys: bool = False
    # The text of the patches for each static pod.
    patches: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class NodeSpec:
    settings: Settings
    name: str
    control_plane: bool
    worker: bool
    version: Version
    ips: list[str]
    pod_subnets: list[str]
    service_subnets: list[str]
    # host:port
    endpoint: str
    # Whether this node runs, or ran, `kubeadm init`.
    first: bool = False
    # The live cluster's, for a node that is not told.
    dns_domain: str | None = None
    # False in a live cluster with no podSubnet, whose CNI has its own addresses.
    allocates_pod_cidrs: bool = True
    architecture: str = "amd64"
    interface: str = ""
    # The subnets of `ips` on that interface.
    networks: list[str] = field(default_factory=list)
    resolv_conf: str = "/etc/resolv.conf"
    kernel_ra_interfaces: list[str] = field(default_factory=list)
    standing: Standing = field(default_factory=Standing)

    @property
    def row(self) -> versions.Kubernetes:
        return versions.kubernetes(self.version)

    @property
    def families(self) -> list[int]:
        """The cluster's IP families, the primary one first."""
        return [family_of(subnet) for subnet in self.service_subnets]

    @property
    def issued(self) -> bool:
        """Whether the kubelet's certificates are issued by a run. A control plane's never are."""
        return self.settings.kubelet_identity == "issued" and not self.control_plane

    @property
    def credentials_directory(self) -> str:
        return TMPFS_DIR if self.settings.kubelet_credentials_tmpfs else DISK_DIR

    @property
    def dns_names(self) -> list[str]:
        return list(dict.fromkeys([self.name, *self.settings.node_dns_names]))

    @property
    def serving_names(self) -> list[str]:
        """What the kubelet's serving certificate may name."""
        return [f"DNS:{name}" for name in self.dns_names] + [f"IP:{ip}" for ip in self.ips]

    @property
    def endpoint_host(self) -> str:
        return self.endpoint.rpartition(":")[0].strip("[]")
