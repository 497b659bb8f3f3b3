"""The real kubeadm judges what is rendered. It runs in an empty network namespace, so it can contact nothing."""

import json
import subprocess

import pytest
from ansible_collections.baremetal.kube.plugins.filter.kubeadm_config import kubeadm_config
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents import yaml_text
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.subnets import size_problems
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import (
    CLUSTER,
    INIT,
    JOIN,
    KUBELET,
    Credentials,
)
from labkit import programs
from support import nodes

PATCHES = f"""
kind: {CLUSTER}
metadata: {{name: config}}
apiServer:
  certSANs: [more.test]
  extraArgs: {{audit-log-maxage: 30, profiling: no}}
etcd: {{local: {{extraArgs: [{{name: quota-backend-bytes, value: 8589934592}}]}}}}
---
kind: {JOIN}
nodeRegistration: {{kubeletExtraArgs: {{v: 2}}}}
---
kind: {KUBELET}
maxPods: 200
"""
ETCD = {"endpoints": "https://etcd.test:2379", "ca_file": "/ca", "cert_file": "/crt", "key_file": "/key"}
# Each run of kubeadm takes a while, so every cluster differs from the others in several ways.
CLUSTERS = {
    "IPv4, iptables, patches": {
        "kubeadm_patches": PATCHES,
        "kubeadm_json_patches": {"kind": CLUSTER, "patch": [{"op": "add", "path": "/clusterName", "value": "no"}]},
    },
    "IPv6, ipvs, external etcd": {"ip_family": "ipv6", "proxy_mode": "ipvs", "etcd_external": ETCD},
    "IPv6 first, nftables, gates, rootless": {
        "service_subnets": "fd00:96::/112,10.96.0.0/16",
        "proxy_mode": "nftables",
        "feature_gates": "RotateKubeletServerCertificate=true",
        "runtime_config": "api/alpha=false",
        "rootless": True,
    },
    "IPv4 first, no proxy, labels and taints": {
        "ip_family": "dual",
        "proxy_mode": "none",
        "node_labels": "a=b",
        "node_taints": "a=b:NoSchedule,c:NoExecute",
        "kubeadm_ignore_preflight_errors": "NumCPU",
    },
}
CREDENTIALS = Credentials(nodes.TOKEN, "ab" * 32, (nodes.CA_HASH,))


@pytest.fixture(params=programs.KUBERNETES_VERSIONS)
def version(request):
    return request.param


def kubeadm(version, *arguments):
    argv = ["unshare", "--net", programs.kubernetes(version) / "kubeadm", *arguments]
    return subprocess.run(argv, capture_output=True, text=True, timeout=60)


@pytest.fixture
def objection(version, tmp_path):
    """Return what kubeadm has against a text, or against documents written as the node writes them."""

    def validate(given):
        path = tmp_path / "kubeadm.yaml"
        path.write_text(given if isinstance(given, str) else "".join(f"---\n{json.dumps(d)}\n" for d in given))
        done = kubeadm(version, "config", "validate", "--config", path)
        return done.stderr if done.returncode or "unmarshal" in done.stderr else None

    return validate


@pytest.mark.parametrize("variables", CLUSTERS.values(), ids=list(CLUSTERS))
def test_kubeadm_takes_every_form(version, objection, variables):
    control_plane, worker = (nodes.rendered(role, version=version, **variables) for role in (True, False))
    assert not objection(control_plane.for_validation())
    assert not objection(worker.for_validation())
    assert not objection(control_plane.for_kubeadm(CREDENTIALS, INIT))
    assert not objection(control_plane.for_kubeadm(CREDENTIALS, JOIN))
    assert not objection(worker.for_kubeadm(CREDENTIALS, JOIN))


def test_kubeadm_takes_the_filters_text_and_notices_a_wrong_field(version, objection):
    def rendered(patches):
        return kubeadm_config(nodes.definition(version=version, kubeadm_patches=patches), "cp1")

    assert not objection(rendered(PATCHES))
    assert "clusterNam" in objection(rendered({"kind": CLUSTER, "clusterNam": "a"}))


def test_containerd_gets_the_sandbox_image_that_kubeadm_lists(version):
    listed = kubeadm(version, "config", "images", "list", "--kubernetes-version", version)
    assert nodes.rendered(version=version).sandbox_image in listed.stdout.split(), listed


def masks(**arguments):
    return {"kubeadm_patches": {"kind": CLUSTER, "controllerManager": {"extraArgs": arguments}}}


# Both sides of each limit.
SUBNETS = [
    *({"pod_subnets": f"11.0.0.0/{size}"} for size in (8, 24, 25)),
    {"pod_subnets": "12.0.0.0/7"},
    *({"pod_subnets": f"fd00::/{size}"} for size in (47, 48, 64, 65)),
    *({"service_subnets": f"10.96.0.0/{size}"} for size in (11, 12, 28, 29)),
    *({"service_subnets": f"fd01::/{size}"} for size in (107, 108, 124, 125)),
    {"pod_subnets": "11.0.0.0/25", **masks(**{"node-cidr-mask-size": 26})},
    {"pod_subnets": "11.0.0.0/25", **masks(**{"node-cidr-mask-size-ipv4": 26})},
    {"pod_subnets": "11.0.0.0/16,fd00::/112", **masks(**{"node-cidr-mask-size-ipv6": 120})},
]


@pytest.mark.parametrize("version", ["1.30.3", "1.34.3"])
def test_our_limits_on_subnets_are_kubeadms(version, objection):
    disagreements = []
    for variables in SUBNETS:
        rendered = nodes.rendered(True, version=version, **variables)
        ours = list(size_problems(rendered.spec, rendered.cluster, 1))
        theirs = objection(yaml_text.dump_all(rendered.for_kubeadm(CREDENTIALS, INIT)))
        if bool(ours) != bool(theirs):
            disagreements.append((variables, ours, theirs))
    assert not disagreements
