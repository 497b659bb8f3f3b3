"""Every public variable with its parser and default. Field `x` is the variable `kube_x`.

The roles' argument specs describe them, and a test keeps the two in step.
"""

from __future__ import annotations

import copy
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils import names, paths
from ...module_utils.host.distribution import FAMILIES
from ...module_utils.versions import Version, parse_version
from . import addons, api_server, approved_plan, kubelet_fields, parsers, structures, turns
from .parsers import Parser, choice, integer, list_of, mapping_of, matching, seconds, switch

PREFIX = "kube_"
# For what is rendered before a version is known, or in a run that is refused for want of one.
STAND_IN_VERSION = Version(1, 34, 3)
PREFLIGHT_CHECKS = ("clock", "disk", "leftovers", "origin", "ports", "rehearsal", "resources", "routes", "versions")

BACKUP_SCHEDULE = "*-*-* 00/6:00"
TRIAL_CHECKS = ("container", "address", "peers", "dns", "outside")
_DAY = 86400
_GITHUB = "https://github.com/{}/releases/download"
_download_url = parsers.url("https", "http", "file")
_proxy_url = parsers.url("http", "https")
_word = matching(r"[A-Za-z0-9][\w.+:/-]*", "a name of letters, digits and . + : / _ -")


def _variable(parse: Parser, default: Any = None) -> Any:
    return field(default_factory=lambda: copy.copy(default), metadata={"parse": parse})


@dataclass(frozen=True)
class Settings:
    # The cluster
    version: Version | None = _variable(structures.kubernetes_version)
    cluster_name: str = _variable(_word, "kubernetes")
    dns_domain: str = _variable(parsers.host, "cluster.local")
    ip_family: str | None = _variable(choice("ipv4", "ipv6", "dual"))
    pod_subnets: list[str] = _variable(parsers.subnets, [])
    service_subnets: list[str] = _variable(parsers.subnets, [])
    proxy_mode: str = _variable(choice("iptables", "nftables", "ipvs", "none"), "iptables")
    feature_gates: dict[str, bool] = _variable(mapping_of(matching(r"[A-Za-z0-9]+", "a gate's name"), switch), {})
    runtime_config: dict[str, str] = _variable(mapping_of(_word, structures.argument_text), {})
    image_repository: str = _variable(_word, "registry.k8s.io")
    rootless: bool = _variable(switch, False)
    etcd_external: dict[str, Any] | None = _variable(structures.external_etcd)

    # The API server
    api_endpoint: tuple[str, int | None] | None = _variable(parsers.endpoint)
    api_port: int = _variable(integer(1, 65535), 6443)
    api_vip: str | None = _variable(parsers.address)
    api_vip_router_id: int | None = _variable(integer(1, 255))
    api_local_balancer: bool = _variable(switch, False)
    api_cert_sans: list[str] = _variable(list_of(structures.certificate_san), [])
    api_kubeconfig: str | None = _variable(parsers.controller_path)
    admin_kubeconfig_path: str | None = _variable(parsers.controller_path)

    # The control plane's files and protections
    control_plane_files: dict[str, dict[str, Any]] = _variable(api_server.files, {})
    static_pod_patches: dict[str, list[Any]] = _variable(api_server.static_pod_patches, {})
    encryption: str | None = _variable(api_server.encryption)
    audit_policy: dict[str, Any] | str | None = _variable(api_server.audit_policy)
    pod_security: dict[str, Any] | None = _variable(api_server.pod_security)
    authentication: dict[str, Any] | None = _variable(api_server.authentication)

    # Add-ons. Unset, `manifests` leaves the cluster's objects alone, and empty it removes them.
    manifests: list[Any] | None = _variable(addons.manifests)
    helm_releases: list[dict[str, Any]] = _variable(addons.releases, [])
    cilium_version: str | None = _variable(addons.chart_version)
    cilium_chart: str | None = _variable(addons.chart)
    cilium_values: dict[str, Any] | str = _variable(addons.values, {})

    # The node
    node_name: str | None = _variable(structures.node_name)
    node_ips: list[str] = _variable(lambda value: names.node_ips(parsers.items(value)), [])
    node_interface: str | None = _variable(lambda value: names.interface_name(parsers.text(value)))
    node_subnets: list[str] = _variable(list_of(parsers.cidr), [])
    node_labels: dict[str, str] = _variable(structures.labels, {})
    node_taints: list[names.Taint] = _variable(lambda value: names.taints(parsers.items(value)), [])
    node_provider_id: str | None = _variable(parsers.text)

    # The operating system
    os_family: str | None = _variable(choice(*FAMILIES))
    host_packages: list[str] = _variable(list_of(_word), [])
    host_kernel_modules: list[str] = _variable(list_of(_word), [])
    host_sysctls: dict[str, str] = _variable(structures.sysctls, {})
    swap: str = _variable(choice("disable", "allow", "refuse"), "disable")
    firewall: str = _variable(choice("open", "ignore"), "open")
    preflight_skip: list[str] = _variable(list_of(choice(*PREFLIGHT_CHECKS)), [])
    http_proxy: str | None = _variable(_proxy_url)
    https_proxy: str | None = _variable(_proxy_url)
    no_proxy: list[str] = _variable(list_of(matching(r"[\w.*:/\[\]-]+", "a domain, address or CIDR")), [])

    # Downloads. Where a version is unset, `plan/releases.py` decides it.
    containerd_version: Version = _variable(structures.containerd_version, Version(2, 1, 9))
    runc_version: Version = _variable(parse_version, Version(1, 3, 6))
    cni_plugins_version: Version = _variable(structures.cni_plugins_version, Version(1, 9, 1))
    containerd_static: bool = _variable(switch, False)
    kubernetes_url: str = _variable(_download_url, "https://dl.k8s.io/release")
    containerd_url: str = _variable(_download_url, _GITHUB.format("containerd/containerd"))
    runc_url: str = _variable(_download_url, _GITHUB.format("opencontainers/runc"))
    cni_plugins_url: str = _variable(_download_url, _GITHUB.format("containernetworking/plugins"))
    crictl_url: str = _variable(_download_url, _GITHUB.format("kubernetes-sigs/cri-tools"))
    checksums: dict[str, str] = _variable(structures.checksums, {})
    checksums_from: str = _variable(choice("catalogue", "site"), "catalogue")

    # Air gap
    bundle_path: str | None = _variable(parsers.controller_path)
    bundle_architectures: list[str] = _variable(list_of(choice("amd64", "arm64")), ["amd64"])
    bundle_extra_images: list[str] = _variable(list_of(matching(r"[\w.:/@\[\]-]+", "an image's name")), [])

    # containerd
    containerd_patches: list[Any] = _variable(structures.patches, [])
    containerd_json_patches: list[Any] = _variable(structures.patches, [])
    containerd_runtimes: dict[str, dict[str, Any]] = _variable(structures.runtimes, {})
    containerd_root_dir: str | None = _variable(structures.data_directory)
    registries: dict[str, dict[str, Any]] = _variable(structures.registries, {})

    # The kubelet
    kubelet_config: dict[str, Any] = _variable(kubelet_fields.parse, {})
    kubelet_extra_args: dict[str, Any] = _variable(parsers.mapping, {})
    kubelet_root_dir: str | None = _variable(structures.data_directory)
    resolv_conf: str | None = _variable(parsers.node_path)
    cloud_provider: str | None = _variable(choice("external"))
    kubelet_profile: str = _variable(choice("default", "hardened", "appliance"), "default")

    # The kubelet's certificates
    kubelet_identity: str = _variable(choice("kubeadm", "issued"), "kubeadm")
    kubelet_serving_csr: bool = _variable(switch, False)
    kubelet_certificate_ttl: int = _variable(integer(600, 3650 * _DAY), 365 * _DAY)
    kubelet_certificate_renew_before: int = _variable(integer(0, 3650 * _DAY), 90 * _DAY)
    kubelet_credentials_tmpfs: bool = _variable(switch, False)
    node_dns_names: list[str] = _variable(list_of(structures.node_name), [])
    signing_ca_cert: str | None = _variable(structures.ca_certificates)
    signing_ca_key: str | None = _variable(structures.private_key)

    # kubeadm
    join_token: str | None = _variable(structures.token)
    join_ca_hash: list[str] = _variable(list_of(lambda value: f"sha256:{structures.sha256(value)}"), [])
    join_unsafe_skip_ca_verification: bool = _variable(switch, False)
    join_token_ttl: int = _variable(integer(60, 86400), 1800)
    kubeadm_patches: list[Any] = _variable(structures.patches, [])
    kubeadm_json_patches: list[Any] = _variable(structures.patches, [])
    node_kubeadm_patches: list[Any] = _variable(structures.patches, [])
    node_kubeadm_json_patches: list[Any] = _variable(structures.patches, [])
    kubeadm_unmatched_patches: str = _variable(choice("fail", "warn"), "fail")
    kubeadm_ignore_preflight_errors: list[str] = _variable(list_of(_word), [])

    # The pod network
    cni: str = _variable(choice("bridge", "cilium", "external"), "bridge")
    cilium_node: dict[str, Any] = _variable(parsers.mapping, {})
    cni_mtu: int | None = _variable(integer(576, 65535))
    cni_masquerade: bool = _variable(switch, True)
    cni_move_conflicts: bool = _variable(switch, False)
    cni_multicall_binary: str | None = _variable(parsers.node_path)

    # Changes to live nodes
    rollout_batch: str = _variable(matching(r"[1-9][0-9]{0,4}|([1-9][0-9]?|100)%", "a count or a percentage"), "25%")
    rollout_max_failures: int = _variable(integer(0, 100_000), 0)
    rollout_gates: list[str] = _variable(structures.queries, [])
    rollout_domain: str | None = _variable(turns.label_key)
    cluster_gates: list[dict[str, Any]] = _variable(turns.gates, [])
    before_node_tasks: list[str] = _variable(list_of(parsers.controller_path), [])
    after_node_tasks: list[str] = _variable(list_of(parsers.controller_path), [])
    approved_plan: Any = _variable(approved_plan.parse)
    trial_skip: list[str] = _variable(list_of(choice(*TRIAL_CHECKS)), [])
    drain_force: bool = _variable(switch, False)
    drain_delete_emptydir: bool = _variable(switch, False)
    certificate_renew_days: int = _variable(integer(0, 3650), 30)
    rotate: list[str] = _variable(list_of(choice("certificates", "encryption_key")), [])

    # Maintenance
    maintenance_reboot: str = _variable(turns.reboot, "if_needed")
    maintenance_packages: bool = _variable(switch, False)
    maintenance_out: list[str] = _variable(list_of(parsers.text), [])
    maintenance_back: list[str] = _variable(list_of(parsers.text), [])
    diagnose_path: str | None = _variable(parsers.controller_path)
    diagnose_hours: int = _variable(integer(1, 24 * 30), 24)

    # A colleague's kubeconfig
    user_name: str | None = _variable(parsers.text)
    user_groups: list[str] = _variable(list_of(parsers.text), [])
    user_until: str | None = _variable(lambda value: parsers.text(str(value)))
    user_kubeconfig_path: str | None = _variable(parsers.controller_path)

    # Backups, and the way back
    backup_schedule: str = _variable(structures.calendar, BACKUP_SCHEDULE)
    backup_keep: int = _variable(integer(1, 10_000), 8)
    backup_directory: str = _variable(lambda value: posixpath.normpath(parsers.node_path(value)), paths.BACKUP_DIR)
    backup_passphrase: str | None = _variable(structures.passphrase)
    backup_path: str | None = _variable(parsers.controller_path)
    restore_path: str | None = _variable(parsers.text)
    restore_host: str | None = _variable(parsers.text)
    restore_confirm: bool = _variable(switch, False)
    recover_confirm: bool = _variable(switch, False)

    # AWX
    inventory_is_slice: bool | None = _variable(switch)

    # Reports, adoption and removal
    report_path: str | None = _variable(parsers.controller_path)
    audit_fail_on_drift: bool = _variable(switch, False)
    adopt: bool = _variable(switch, False)
    adoption_path: str | None = _variable(parsers.controller_path)
    reset_hosts: list[str] = _variable(list_of(parsers.text), [])
    reset_confirm: bool = _variable(switch, False)

    # Time limits, in seconds
    drain_timeout: int = _variable(seconds, 300)
    undo_timeout: int = _variable(seconds, 900)
    lock_timeout: int = _variable(seconds, 1200)
    package_lock_timeout: int = _variable(seconds, 300)
    download_timeout: int = _variable(seconds, 600)
    service_timeout: int = _variable(seconds, 60)
    join_timeout: int = _variable(seconds, 120)
    control_plane_timeout: int = _variable(seconds, 240)
    ready_timeout: int = _variable(seconds, 180)
    addon_timeout: int = _variable(seconds, 300)
    gate_timeout: int = _variable(seconds, 1800)
    reboot_timeout: int = _variable(seconds, 1200)
    package_timeout: int = _variable(seconds, 1800)

    # The fields that a variable was given for, even if with the default's value. It is no field itself.
    given = frozenset[str]()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Settings:
        settings = cls(**values)
        object.__setattr__(settings, "given", frozenset(values))
        return settings

    def with_defaults(self, values: Mapping[str, Any]) -> Settings:
        """These do not count as given."""
        settings = replace(self, **values)
        object.__setattr__(settings, "given", self.given)
        return settings

    @property
    def has_addons(self) -> bool:
        return bool(self.manifests is not None or self.helm_releases or self.cilium_version)

    @property
    def secrets(self) -> list[str]:
        passwords = [registry.get("password") for registry in self.registries.values()]
        return [
            secret for secret in (self.join_token, self.signing_ca_key, self.backup_passphrase, *passwords) if secret
        ]
