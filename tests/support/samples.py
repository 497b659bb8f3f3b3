"""A value other than the default for every variable, and the ways in which people spell one."""

import dataclasses
import json

import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet.flags import extra_flags
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import containerd_patches, kubeadm_patches
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.parsers import switch
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.variables import Settings
from support import nodes, pki

AUTHORITY = pki.Authority()
_PATCHED = ("kubeadm_p", "kubeadm_j", "node_kubeadm", "containerd")
_URLS = ("kubernetes_url", "containerd_url", "runc_url", "cni_plugins_url", "crictl_url", "http_proxy", "https_proxy")
_PATHS = ("api_kubeconfig", "admin_kubeconfig_path", "bundle_path", "report_path", "adoption_path", "resolv_conf")
_MERGE = [{"kind": "ClusterConfiguration", "apiServer": {"extraArgs": {"audit-policy-file": "/a b", "v": 2}}}]
_OPERATIONS = [{"op": "add", "path": "/root", "value": "/srv/a,b"}]
_KUBEADM_OPERATIONS = [{"kind": "ClusterConfiguration", "patch": _OPERATIONS}]

_ISSUER = {"issuer": {"url": "https://id.test", "audiences": ["k"]}, "claimMappings": {"username": {"claim": "email"}}}

VALUES = {
    # A switch or a number that has a default needs no row.
    **{name: not value for name, value in vars(Settings()).items() if PARSERS[f"kube_{name}"] is switch},
    **{name: value + 1 for name, value in vars(Settings()).items() if type(value) is int},
    **dict.fromkeys(_URLS, "http://me:p%23w@mirror.test:3128"),
    **dict.fromkeys(
        (*_PATHS, "cni_multicall_binary", "backup_directory", "backup_path", "restore_path"), "/srv/my files/x"
    ),
    **dict.fromkeys(("kubeadm_patches", "node_kubeadm_patches"), _MERGE),
    **dict.fromkeys(("kubeadm_json_patches", "node_kubeadm_json_patches"), _KUBEADM_OPERATIONS),
    "version": "v1.33.4",
    "cluster_name": "2026",
    "dns_domain": "k8s.test",
    "ip_family": "dual",
    "pod_subnets": ["10.1.0.0/16", "fd00:1::/56"],
    "service_subnets": ["10.2.0.0/16"],
    "proxy_mode": "none",
    "feature_gates": {"A": True, "B": False},
    "runtime_config": {"api/alpha": True, "batch/v1": False},
    "image_repository": "r.test:5000/k8s",
    "etcd_external": {"endpoints": ["https://e1.test:2379", "https://[fd00::2]:2379"], "ca_file": "/ca.crt"},
    "api_endpoint": "[fd00::1]:8443",
    "api_vip": "10.0.0.9",
    "api_vip_router_id": 7,
    "api_cert_sans": ["*.k8s.test", "fd00::1"],
    "node_name": "101",
    "node_ips": ["fd00::5", "10.0.0.5"],
    "node_interface": "bond0.100",
    "node_subnets": ["10.0.0.0/24", "10.0.1.0/24"],
    "node_labels": {"example.com/rack": 7, "tier": "1.30", "plain": ""},
    "node_taints": ["a=b:NoSchedule", "c:NoExecute"],
    "node_provider_id": "metal://rack-7/3",
    "host_packages": ["jq", "libstdc++6"],
    "host_kernel_modules": ["8021q"],
    "host_sysctls": {"vm.max_map_count": 262144, "net.ipv4.tcp_rmem": "4096 87380 6291456"},
    "os_family": "debian",
    "swap": "allow",
    "firewall": "ignore",
    "trial_skip": ["dns", "outside"],
    "preflight_skip": ["clock", "disk"],
    "no_proxy": [".corp.test", "10.0.0.0/8"],
    "containerd_version": "1.7.24",
    "runc_version": "v1.2.0",
    "cni_plugins_version": "1.6.0",
    "checksums": {"kubelet/amd64": "ab" * 32},
    "bundle_architectures": ["arm64", "amd64"],
    "bundle_extra_images": ["nginx:1.27", "r.test:5000/a/b"],
    "containerd_patches": [{"debug": {"level": "debug"}}],
    "containerd_json_patches": _OPERATIONS,
    "containerd_runtimes": {"kata": {"runtime_type": "io.containerd.kata.v2"}},
    "registries": {
        "r.test:5000": {
            "mirrors": ["https://m.test"],
            "ca": AUTHORITY.certificate,
            "username": "me",
            "password": "a, b #1: 'c'",
            "skip_verify": True,
        }
    },
    "kubelet_config": {"maxPods": 200, "failSwapOn": False, "syncFrequency": "2m", "memoryThrottlingFactor": 0.8},
    "kubelet_extra_args": {"v": 2, "root-dir": "/srv/kubelet"},
    "cloud_provider": "external",
    "kubelet_profile": "hardened",
    "kubelet_identity": "issued",
    "node_dns_names": ["w1.test", "w1"],
    "signing_ca_cert": AUTHORITY.certificate,
    "signing_ca_key": AUTHORITY.key,
    "join_token": nodes.TOKEN,
    "join_ca_hash": [nodes.CA_HASH],
    "kubeadm_unmatched_patches": "warn",
    "kubeadm_ignore_preflight_errors": ["NumCPU", "Port-6443"],
    "cni": "cilium",
    "cilium_node": {"ipam_mode": "kubernetes"},
    "cni_mtu": 1450,
    "rollout_batch": 3,
    "rollout_gates": ["contains(keys(metadata.labels), 'a')", "status.phase != 'x'"],
    "rollout_domain": "topology.kubernetes.io/zone",
    "cluster_gates": [
        {"api_version": "apps/v1", "kind": "Deployment", "namespace": "a", "name": "b", "that": "status.phase != 'x'"}
    ],
    "before_node_tasks": ["/srv/before.yml", "/srv/more.yml"],
    "after_node_tasks": ["/srv/after.yml"],
    "approved_plan": "/srv/the plan.json",
    "maintenance_reboot": "always",
    "maintenance_out": ["w1", "w2"],
    "maintenance_back": ["w3"],
    "diagnose_path": "/srv/our diagnoses",
    "diagnose_hours": 6,
    "user_name": "auditor",
    "user_groups": ["readers", "shop"],
    "user_until": "2030-06-30",
    "user_kubeconfig_path": "/srv/an auditor.conf",
    "reset_hosts": ["w1", "w2"],
    "rotate": ["certificates", "encryption_key"],
    "checksums_from": "site",
    "kubelet_root_dir": "/srv/kubelet",
    "containerd_root_dir": "/srv/containerd",
    "control_plane_files": {"/etc/hook.yaml": {"src": "/srv/hook.yaml", "mode": "0640"}},
    "static_pod_patches": {"etcd": {"metadata": {"labels": {"a": "b"}}}},
    "encryption": "secretbox",
    "audit_policy": "default",
    "pod_security": {"level": "baseline", "exempt_namespaces": ["storage"]},
    "authentication": {"jwt": [_ISSUER]},
    "manifests": ["/srv/a.yaml", "/srv/b"],
    "helm_releases": [{"name": "web", "chart": "/srv/web"}],
    "cilium_version": "1.18.2",
    "cilium_chart": "oci://r.test/cilium",
    "cilium_values": {"hubble": {"tls": {"secret": "a"}}},
    "backup_schedule": "daily",
    "backup_passphrase": "correct-horse",
    "restore_host": "cp2",
}


def _is_flat(value):
    return not any(isinstance(item, (dict, list)) for item in (value.values() if isinstance(value, dict) else value))


def _word(value):
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


def _joined(value, between):
    """Entries or pairs with something between them, where the value can be written so."""
    if not isinstance(value, (dict, list)):
        return _word(value)
    entries = [f"{key}={_word(item)}" for key, item in value.items()] if isinstance(value, dict) else value
    if not _is_flat(value) or ("," in between and any("," in entry for entry in entries)):
        return json.dumps(value)
    return between.join(entries)


def _dumped(value, dump):
    return dump(value) if isinstance(value, (dict, list)) else str(value)


SPELLINGS = {
    "commas": lambda value: _joined(value, ","),
    "spaces": lambda value: f"  {_joined(value, ' , ')} ",
    "lines": lambda value: _joined(value, "\n") + "\n",
    "windows": lambda value: "\ufeff" + (_joined(value, "\n\n") + "\n").replace("\n", "\r\n"),
    "json": lambda value: _dumped(value, lambda data: json.dumps(data, indent="\t")),
    "yaml": lambda value: _dumped(value, lambda data: "# ours\n" + yaml.safe_dump(data).rstrip()),
    "python": lambda value: _dumped(value, repr),
}


def meaning(settings):
    """Patches and flags stay as they were given until they are applied, so they are compared by their effect."""
    found, findings = dataclasses.asdict(settings), Findings()
    stream = [{"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration"}]
    for name in [name for name in found if name.endswith("patches") and name.startswith(_PATCHED)]:
        is_json = "json" in name
        if "kubeadm" in name:
            apply_one = kubeadm_patches.json_patch if is_json else kubeadm_patches.merge_patch
            found[name] = kubeadm_patches.apply(stream, name, found[name], apply_one, findings)
        else:
            patches = ([], found[name]) if is_json else (found[name], [])
            found[name] = containerd_patches.apply_patches({"version": 3}, *patches, findings)
    found["kubelet_extra_args"] = extra_flags(settings.kubelet_extra_args, None)
    return {**found, "problems": findings.problems}
