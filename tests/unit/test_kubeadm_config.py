import datetime
import json

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.baremetal.kube.plugins.filter.kubeadm_config import kubeadm_config
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import lookup
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import (
    CLUSTER,
    INIT,
    JOIN,
    KUBELET,
    PROXY,
    Credentials,
)
from hypothesis import given
from hypothesis import strategies as st
from support import nodes
from support.generated import json_values, seeded
from support.nodes import CA_HASH, TOKEN


def listed(*pairs):
    return [dict(zip(("name", "value"), pair.split("=", 1), strict=True)) for pair in pairs]


def api_server(**fields):
    return {"kind": CLUSTER, "apiServer": fields}


def merging(*patches, **variables):
    return {"kubeadm_patches": list(patches), **variables}


def adding(path, value, **target):
    return {"kind": CLUSTER, **target, "patch": [{"op": "add", "path": path, "value": value}]}


OLD = {"version": "1.30.3"}
GATES = {"feature_gates": {"B": False, "A": True}}
ARGUMENTS, SANS = f"{CLUSTER}.apiServer.extraArgs", f"{CLUSTER}.apiServer.certSANs"
FLAGS = "nodeRegistration.kubeletExtraArgs"

# The variables, and what the documents have at some paths. None is for a field that is absent.
RENDERED = {
    "defaults": (
        {},
        {
            f"{CLUSTER}.kubernetesVersion": "v1.34.3",
            f"{CLUSTER}.clusterName": "kubernetes",
            f"{CLUSTER}.controlPlaneEndpoint": "10.0.0.11:6443",
            f"{CLUSTER}.networking.podSubnet": "10.244.0.0/16",
            f"{CLUSTER}.networking.serviceSubnet": "10.96.0.0/16",
            SANS: ["localhost", "10.0.0.11"],
            f"{PROXY}.apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            f"{PROXY}.mode": "iptables",
        },
    ),
    "no settings meant for containers": (
        {},
        {
            KUBELET: {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": KUBELET, "cgroupDriver": "systemd"},
            f"{CLUSTER}.controllerManager": {},
            f"{PROXY}.conntrack": None,
            f"{INIT}.skipPhases": None,
            f"{INIT}.nodeRegistration.ignorePreflightErrors": None,
            f"{INIT}.{FLAGS}": listed("node-ip=10.0.0.11"),
        },
    ),
    "v1beta3 before 1.31": (
        OLD,
        {
            f"{INIT}.apiVersion": "kubeadm.k8s.io/v1beta3",
            f"{JOIN}.{FLAGS}": {"node-ip": "10.0.0.11"},
            f"{JOIN}.discovery.timeout": "120s",
        },
    ),
    "v1beta4 from 1.31": (
        {"version": "v1.31.0"},
        {f"{JOIN}.apiVersion": "kubeadm.k8s.io/v1beta4", f"{JOIN}.timeouts.discovery": "120s"},
    ),
    "IPv6": (
        {"ip_family": "ipv6"},
        {
            f"{CLUSTER}.controlPlaneEndpoint": "[fd00::11]:6443",
            f"{CLUSTER}.networking.podSubnet": "fd00:10:244::/56",
            f"{CLUSTER}.networking.serviceSubnet": "fd00:10:96::/112",
            SANS: ["localhost", "fd00::11"],
            f"{CLUSTER}.controllerManager.extraArgs": listed("bind-address=::"),
            f"{CLUSTER}.scheduler.extraArgs": listed("bind-address=::1"),
            f"{KUBELET}.address": "::",
            f"{KUBELET}.healthzBindAddress": "::",
            f"{INIT}.{FLAGS}": listed("node-ip=fd00::11"),
        },
    ),
    "dual stack has IPv4 first": (
        {"ip_family": "dual"},
        {
            f"{CLUSTER}.networking.podSubnet": "10.244.0.0/16,fd00:10:244::/56",
            f"{CLUSTER}.networking.serviceSubnet": "10.96.0.0/16,fd00:10:96::/112",
            f"{INIT}.{FLAGS}": listed("node-ip=10.0.0.11,fd00::11"),
        },
    ),
    "the first Service subnet leads": (
        {"service_subnets": "fd00:1::/112,10.96.0.0/16"},
        {
            f"{JOIN}.{FLAGS}": listed("node-ip=fd00::11,10.0.0.11"),
            f"{INIT}.localAPIEndpoint.advertiseAddress": "fd00::11",
        },
    ),
    "an endpoint and a port": (
        {"api_endpoint": "lb.test:443", "api_port": 8443, "api_cert_sans": "lb.test,*.a.test"},
        {
            SANS: ["localhost", "lb.test", "*.a.test"],
            f"{INIT}.localAPIEndpoint": {"advertiseAddress": "10.0.0.11", "bindPort": 8443},
            f"{JOIN}.controlPlane": {"localAPIEndpoint": {"advertiseAddress": "10.0.0.11", "bindPort": 8443}},
            f"{JOIN}.discovery.bootstrapToken.apiServerEndpoint": "lb.test:443",
        },
    ),
    "gates reach every component": (
        GATES,
        {
            **{
                f"{CLUSTER}.{part}.extraArgs": listed("feature-gates=A=true,B=false")
                for part in ("apiServer", "controllerManager", "scheduler")
            },
            **{f"{kind}.featureGates": {"A": True, "B": False} for kind in (KUBELET, PROXY)},
        },
    ),
    "runtime config is sorted": (
        {"runtime_config": {"b/v1": True, "api/alpha": "false"}},
        {ARGUMENTS: listed("runtime-config=api/alpha=false,b/v1=true")},
    ),
    "rootless": (
        {"rootless": "yes"},
        {f"{KUBELET}.featureGates": {"KubeletInUserNamespace": True}, f"{PROXY}.conntrack.maxPerCore": 0},
    ),
    "a worker's registration": (
        {
            "node": "w1",
            "node_labels": {"z": 1, "a": "b", "node-role.kubernetes.io/x": ""},
            "node_provider_id": "metal://1",
        },
        {
            f"{JOIN}.controlPlane": None,
            **{
                f"{kind}.nodeRegistration": {
                    "name": "w1",
                    "criSocket": "unix:///run/containerd/containerd.sock",
                    "taints": [],
                    "kubeletExtraArgs": listed("node-ip=10.0.0.21", "node-labels=a=b,z=1", "provider-id=metal://1"),
                }
                for kind in (INIT, JOIN)
            },
        },
    ),
    "a control plane is tainted": (
        {},
        {f"{INIT}.nodeRegistration.taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]},
    ),
    "unless it is a worker too": ({"workers": {"cp1": None}}, {f"{INIT}.nodeRegistration.taints": []}),
    "a node's variable wins": (
        {"node": "w1", "workers": {"w1": {"kube_node_ips": "10.0.0.2", "kube_version": "1.33.4", "other": 1}}},
        {f"{CLUSTER}.kubernetesVersion": "v1.33.4"},
    ),
    "the token and the pinned CA": (
        {},
        {
            f"{INIT}.bootstrapTokens": [{"token": TOKEN, "ttl": "1800s"}],
            f"{JOIN}.discovery.bootstrapToken": {
                "apiServerEndpoint": "10.0.0.11:6443",
                "token": TOKEN,
                "caCertHashes": [CA_HASH],
            },
        },
    ),
    "no CA check, on request": (
        {"join_ca_hash": None, "join_unsafe_skip_ca_verification": True},
        {f"{JOIN}.discovery.bootstrapToken.unsafeSkipCAVerification": True},
    ),
    "no proxy": ({"proxy_mode": "none"}, {PROXY: None, f"{INIT}.skipPhases": ["addon/kube-proxy"]}),
    "external etcd": (
        {"etcd_external": {"endpoints": "https://e.test:2379", "ca_file": "/ca"}},
        {f"{CLUSTER}.etcd": {"external": {"endpoints": ["https://e.test:2379"], "caFile": "/ca"}}},
    ),
    "the order of patches": (
        {
            "node_kubeadm_json_patches": [adding("/apiServer/certSANs/-", "f")],
            "node_kubeadm_patches": [api_server(certSANs=["e"])],
            "kubeadm_json_patches": [adding("/apiServer/certSANs/-", name) for name in "cd"],
            "kubeadm_patches": [api_server(certSANs=[name, "localhost"]) for name in "ab"],
        },
        {SANS: ["localhost", "10.0.0.11", *"abcdef"]},
    ),
    "several documents in a patch": (
        merging(f"kind: {KUBELET}\nmaxPods: 9\n---\nkind: {PROXY}\nmode: null"),
        {f"{KUBELET}.maxPods": 9, f"{PROXY}.mode": None},
    ),
    "a survey's list of texts": (
        {"kubeadm_patches": json.dumps([f"kind: {KUBELET}\nmaxPods: 9"])},
        {f"{KUBELET}.maxPods": 9},
    ),
    "lists are replaced": (
        merging({"kind": INIT, "skipPhases": ["a"]}, proxy_mode="none"),
        {f"{INIT}.skipPhases": ["a"]},
    ),
    "a matching version, and a name": (
        merging(
            {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": CLUSTER, "metadata": {"name": "x"}, "clusterName": "c"}
        ),
        {f"{CLUSTER}.clusterName": "c", f"{CLUSTER}.metadata": None},
    ),
    "a JSON patch as text": (
        {
            "kubeadm_json_patches": {
                "group": "kubeadm.k8s.io",
                "version": "v1beta4",
                "kind": CLUSTER,
                "patch": "- {op: add, path: /clusterName, value: c}",
            }
        },
        {f"{CLUSTER}.clusterName": "c"},
    ),
    "arguments merge by name": (
        merging(
            api_server(extraArgs=listed("a=1", "b=1")), api_server(extraArgs={"--a": 2, "b": None, "c": True}), **GATES
        ),
        {ARGUMENTS: listed("feature-gates=A=true,B=false", "a=2", "c=true")},
    ),
    "a null value in a list deletes": (
        merging(api_server(extraArgs=[{"name": "feature-gates", "value": None}]), **GATES),
        {ARGUMENTS: []},
    ),
    "an argument may repeat": (merging(api_server(extraArgs=listed("a=1", "a=2"))), {ARGUMENTS: listed("a=1", "a=2")}),
    "a list serves for v1beta3": (merging(api_server(extraArgs=listed("a=1")), **OLD), {ARGUMENTS: {"a": "1"}}),
    "a date is written for Go": (
        merging({"kind": INIT, "x": datetime.datetime(2027, 1, 2, tzinfo=datetime.UTC)}),
        {f"{INIT}.x": "2027-01-02T00:00:00+00:00"},
    ),
    "an unmatched patch, tolerated": (merging("kind: Other", kubeadm_unmatched_patches="warn"), {"Other": None}),
}

REFUSED = {
    "an absent node": ({"node": "1"}, "'1' is not a node of the definition, which has cp1, w1"),
    "a list of nodes": ({"workers": ["w1"]}, "workers is a mapping"),
    "an old version": ({"version": "1.29.0"}, "kube_version: 1.29.0 is not supported"),
    "an unknown version": ({"version": "latest"}, "not a version"),
    "all that is missing": (
        {"version": None, "join_token": "", "join_ca_hash": None},
        "(?s)kube_version is missing.*kube_join_token is missing.*kube_join_ca_hash is missing",
    ),
    "the public token": ({"join_token": "abcdef.0123456789abcdef"}, "everyone knows"),
    "no address": ({"node": "w1", "workers": {"w1": None}}, "kube_node_ips is missing"),
    "no IPv6 address": ({"ip_family": "dual", "control_planes": {"cp1": {"kube_node_ips": "10.0.0.1"}}}, "uses IPv6"),
    "no IPv4 address": ({"control_planes": {"cp1": {"kube_node_ips": "fd00::1"}}}, "uses IPv4"),
    "no endpoint": ({"node": "w1", "control_planes": {}}, "Give kube_api_endpoint"),
    "an unparsable subnet": ({"service_subnets": "nonsense,fd00::/112"}, "not a CIDR"),
    "overlapping subnets": ({"pod_subnets": "10.96.0.0/12"}, "overlaps"),
    "no room for the nodes": ({"pod_subnets": "10.244.0.0/24"}, "room for 1 nodes"),
    "an unknown kind": (merging(api_server(), "kind: Other"), r"kube_kubeadm_patches\[1\]: The patch for Other"),
    "another version": (merging({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": CLUSTER}), "matches none"),
    "a version without its group": (merging({"apiVersion": "v1beta4", "kind": CLUSTER}), "matches none"),
    "another group": ({"kubeadm_json_patches": [adding("/a", 1, group="other")]}, "matches none"),
    "a patch for the absent proxy": (merging({"kind": PROXY}, proxy_mode="none"), "matches none"),
    "no kind": (merging({"apiServer": {}}), "mapping with a kind"),
    "a file's name as patch": (merging("patch.yaml"), "mapping with a kind"),
    "broken YAML": (merging("kind: [\n"), "not valid YAML"),
    "a failed operation": (
        {"node_kubeadm_json_patches": [adding("/a/b", 1)]},
        r"kube_node_kubeadm_json_patches\[0\]: Operation 1 \(add /a/b\)",
    ),
    "operations without a target": ({"kubeadm_json_patches": [{"kind": CLUSTER, "op": "add"}]}, "kind and patch"),
    "a new kind": ({"kubeadm_json_patches": [adding("/kind", "Other")]}, "cannot change"),
    "an owned field": (merging({"kind": CLUSTER, "kubernetesVersion": "v1.33.0"}), "Set kube_version instead"),
    "a version as a number": (merging(api_server(extraArgs={"emulated-version": 1.30})), "in quotes"),
    "a misspelt value": (merging(api_server(extraArgs=[{"name": "a", "vaule": "1"}])), "name and value"),
    "a repeat in v1beta3": (merging(api_server(extraArgs=listed("a=1", "a=2")), **OLD), "given twice"),
    "one name for a list": (merging(api_server(certSANs="a.test")), "certSANs is a list"),
    "a list for a section": (merging({"kind": CLUSTER, "apiServer": ["a"]}), "must be a mapping"),
    "text for arguments": ({"kubeadm_json_patches": [adding("/controllerManager/extraArgs", "a")]}, "Extra arguments"),
}


@pytest.mark.parametrize(("variables", "expected"), RENDERED.values(), ids=list(RENDERED))
def test_rendered(variables, expected):
    documents = nodes.documents(**variables)
    assert {path: lookup(documents, *path.split(".")) for path in expected} == expected


@pytest.mark.parametrize(("variables", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(variables, message):
    with pytest.raises(AnsibleFilterError, match=message):
        nodes.documents(**variables)


@pytest.mark.parametrize("node", ["cp1", "w1"])
def test_every_node_gets_all_documents(node):
    assert list(nodes.documents(node)) == [CLUSTER, INIT, JOIN, KUBELET, PROXY]


def test_an_error_shows_no_secret():
    registries = {"r.test": {"username": "u", "password": "hunter2"}}
    with pytest.raises(AnsibleFilterError) as caught:
        kubeadm_config(nodes.definition(api_port="hunter2", dns_domain=f"_{TOKEN}", registries=registries), "w1")
    assert "hunter2" not in str(caught.value)
    assert TOKEN not in str(caught.value)


def test_the_stored_copy_is_private_and_holds_no_token():
    stored = nodes.rendered(control_plane=True, join_token=TOKEN).stored((CA_HASH,))
    assert stored.mode == 0o600
    assert TOKEN not in stored.content
    assert TOKEN not in repr(Credentials(TOKEN))


PLACES = [
    (CLUSTER, "/apiServer"),
    (CLUSTER, "/apiServer/certSANs"),
    (CLUSTER, "/controllerManager/extraArgs"),
    (CLUSTER, "/etcd"),
    (JOIN, "/nodeRegistration/kubeletExtraArgs"),
    (JOIN, "/nodeRegistration/taints"),
]


@seeded
@given(st.sampled_from(PLACES), json_values, st.sampled_from(["1.30.3", "1.34.3"]))
def test_a_patch_of_any_shape_is_applied_or_refused(place, value, version):
    try:
        rendered = nodes.rendered(
            version=version,
            kubeadm_json_patches=[adding(place[1], value, kind=place[0])],
            node_kubeadm_patches=[api_server(certSANs=["a"], extraArgs={"a": 1})],
        )
        found = [rendered.parts, rendered.labels, rendered.taints, rendered.for_kubeadm(Credentials(), JOIN)]
    except KubeError:
        return
    json.dumps(found)
