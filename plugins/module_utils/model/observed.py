"""What a probe asks of a host, and what it finds there and in the cluster.

The facts are typed dictionaries, since a part of them is stored as JSON and the rest is read by key.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict


class HostQuestions(TypedDict):
    ports: list[int]
    resolv_conf: str | None
    directories: list[str]
    modules: list[str]
    sysctls: dict[str, str]
    firewall: bool


class ContainerdQuestions(TypedDict):
    """The `imports` and `roots` that the patches name, and the `hosts_files` of kube_registries."""

    imports: list[str]
    roots: list[str]
    hosts_files: list[str]


class ControlPlaneQuestions(TypedDict):
    """`paths` has every absolute path in the inventory's kubeadm patches, as it cannot yet be said which count."""

    paths: list[str]
    patch_directories: list[str]
    # Those of kube_static_pod_patches, by name. They count as if they were in their directory already.
    own_patches: dict[str, str] | None
    renew_days: int
    # Unless it is known to be sound.
    backup_schedule: str | None


@dataclass(frozen=True)
class JoinToken:
    token: str
    ca_hashes: list[str]


@dataclass(frozen=True)
class Questions:
    host: HostQuestions
    containerd: ContainerdQuestions
    control_plane: ControlPlaneQuestions
    node_name: str | None
    # What a host that is not a node yet tries.
    endpoint: str | None
    join: JoinToken | None
    wants_admin_kubeconfig: bool = False
    is_audit: bool = False


class Address(TypedDict):
    interface: str
    mtu: int
    ip: str
    prefix: int
    stable: bool


class Route(TypedDict):
    family: int
    to: str
    via: str | None
    interface: str | None
    protocol: str | None


class Distribution(TypedDict):
    name: str
    family: str | None
    supported: bool


class FileSystem(TypedDict):
    device: int
    size: int
    free: int
    inodes: int
    free_inodes: int
    read_only: bool
    noexec: bool
    file_in_the_way: str | None


class SystemFacts(TypedDict):
    time: float
    root: bool
    systemd: bool
    distribution: Distribution
    hostname: str
    machine_id: str
    machine: str
    cpus: int
    memory: int
    cgroup_version: int
    addresses: list[Address]
    routes: list[Route]
    kernel_ra_interfaces: list[str]
    listeners: dict[str, str]
    disks: dict[str, FileSystem]
    binaries: list[str]
    swap: list[str]
    later_sysctls: list[dict[str, str]]
    kernel: dict[str, list[str]]
    firewall: str | None
    # As nft or iptables-save lists them.
    filter_tables: list[dict[str, Any]]
    leftovers: dict[str, list[str]]
    nameservers: dict[str, list[str]]
    resolved: bool
    cni_before_ours: list[str]
    has_our_conflist: bool


class ContainerdState(TypedDict):
    # The fields of a containerd.record.Record, and of each containerd.disks.Disk.
    record: dict[str, Any] | None
    disks: dict[str, dict[str, Any]]
    verified: str | None
    hosts_files: list[str]
    imports: dict[str, dict[str, str]]
    has_containers: bool
    answers: bool
    in_use: dict[str, object]


class ContainerdFacts(TypedDict):
    containerd_files: dict[str, str | None]
    containerd: ContainerdState


class FileFacts(TypedDict):
    digest: str
    mode: int


class RingFacts(TypedDict, total=False):
    """Encryption keys by their names: those of the API server's file, and all that this host has ever had."""

    names: list[str]
    known: list[str]
    # Whether the API server may not have read the file as it is now.
    is_pending: bool
    error: str


class StaticPods(TypedDict, total=False):
    patches: dict[str, dict[str, str] | None]
    existing: dict[str, str]
    manifests: dict[str, str]
    keys: list[str]
    schedule_error: str
    files: dict[str, FileFacts]
    ring: RingFacts
    # In the plan of a restore: whether the ring is the backup's.
    ring_is_restored: bool
    # Only on a control plane.
    in_force: dict[str, dict[str, str]]
    processes: list[list[str]]
    due: list[str]
    expired: list[str]
    keepalived: str
    copies: dict[str, str]
    rendered: dict[str, dict[str, str]]
    render_error: str


class Permissions(TypedDict):
    mode: int
    owner: str


class HostFacts(SystemFacts, ContainerdFacts):
    # Only an audit asks for these.
    permissions: dict[str, Permissions]
    static_pods: StaticPods
    kubelet_files: dict[str, str]
    # Seconds ahead of the controller.
    clock_offset: float


class NodeFacts(TypedDict):
    """Of a Node object."""

    machine_id: str
    version: str
    control_plane: bool
    ips: list[str]
    pod_cidrs: list[str]
    ready: bool
    unschedulable: bool
    # The mark of a run's cordon, which `kubectl uncordon` leaves behind.
    cordon: str | None
    # The annotation that tells its place in a round of maintenance.
    maintenance: str | None
    follows_routes: bool


class LiveCluster(TypedDict, total=False):
    """It is empty where no API server answers. Its documents are not redacted."""

    server: str
    version: str
    configuration: str
    ca_hashes: list[str]
    # Only an administrator sees these.
    nodes: Mapping[str, NodeFacts]
    shares_nodes: bool | None
    proxy_configuration: str
    published_endpoint: str | None
    # The context of kube_api_kubeconfig that leads there.
    context: str


class Place(TypedDict, total=False):
    """A node's name, and where its API server listens."""

    name: str
    address: str
    port: int


class Record(Place, total=False):
    """What state.json holds of a host's enrolment."""

    action: str
    phase: str
    host: str
    version: str
    untried: bool
    # Digests: of the settings of an enrolment that has begun, of those that a node was adopted with, and by part.
    inputs: str
    adopted: str | None
    parts: dict[str, str]
    patches: dict[str, str]
    manifests: dict[str, str]


class Rebuild(TypedDict):
    """Of a control plane whose files are set aside: who it was, and the playbook that did it."""

    name: str
    host: str
    flow: str


class Guard(TypedDict):
    owner: str
    restored: str | None
    maintenance: bool


class ApiServer(TypedDict):
    address: str
    port: int


class Running(TypedDict):
    """Of a node that something else set up."""

    kubelet: str | None
    containerd: str | None
    runc: str | None
    cni_plugins: str | None
    api: ApiServer | None
    command_line: list[str]
    config: str


class AnyHost(TypedDict):
    record: Record | None
    rebuild: Rebuild | None
    machine_id: str
    hostname: str
    last_host: str | None
    lost_its_state: bool
    installed: dict[str, str | None]
    guard: Guard | None
    traces: list[str]
    etcd_data: bool
    ca_hashes: list[str]
    stored_configuration: str


class Contact(TypedDict, total=False):
    """What the host's own credential or a join token shows of the cluster, or why it shows nothing."""

    cluster: LiveCluster
    name: str
    node: NodeFacts | None
    node_metadata: dict[str, Any] | None
    may_list_nodes: bool
    token_works: bool
    endpoint_answers: bool
    expired: str
    error: str


class Member(TypedDict, total=False):
    """Only a node has these."""

    administered: LiveCluster
    admin_error: str
    api_is_down: bool
    # The names and the addresses of etcd's members, as a control plane that works knows them.
    etcd_members: list[str]
    was_moved: bool
    serving_names: list[str]
    certificates: dict[str, str]
    credentials: dict[str, str]
    systemd_cgroup: bool | None
    kubelet_command_line: list[str]
    edited_since_start: list[str]
    operator_flags: dict[str, list[str]]
    running: Running
    conflist_cidrs: list[str]
    keeps_routes: bool
    route_gaps: list[str]


class Enrolment(AnyHost, Contact, Member):
    """Whether a host is a node, and of which cluster."""


@dataclass(frozen=True)
class Observed:
    host: HostFacts
    enrolment: Enrolment
    admin_kubeconfig: str | None = None
