import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import same
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import kubelet
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import INIT, JOIN, KUBELET, Credentials
from support import nodes

DISK = {"imagefs.available": "15%", "imagefs.inodesFree": "5%", "nodefs.available": "10%", "nodefs.inodesFree": "5%"}


def config(**fields):
    return {"kubelet_config": fields}


def patch(**fields):
    return {"kubeadm_patches": [{"kind": KUBELET, **fields}]}


def registration(**fields):
    return {"kubeadm_patches": [{"kind": JOIN, "nodeRegistration": fields}]}


def drop_in(**variables):
    return yaml.safe_load(kubelet.files(nodes.stream(**variables))[0].content)


WRITTEN = {
    "defaults": ({}, {"kind": KUBELET, "address": "10.0.0.5", "cgroupDriver": "systemd", "evictionHard": None}),
    "one threshold keeps the others": (
        config(evictionHard={"memory.available": "1Gi"}),
        {"evictionHard": {**DISK, "memory.available": "1Gi"}},
    ),
    "so does one from a patch": (
        patch(evictionHard={"memory.available": "1Gi"}),
        {"evictionHard": {**DISK, "memory.available": "1Gi"}},
    ),
    "null turns a threshold off": (
        config(evictionHard={"memory.available": None}),
        {"evictionHard": DISK | {"memory.available": "0%"}},
    ),
    "the variable wins over a patch": (
        patch(maxPods=1, podsPerCore=2) | config(maxPods=3),
        {"maxPods": 3, "podsPerCore": 2},
    ),
    "a flag wins over both": (
        config(cgroupDriver="systemd") | {"kubelet_extra_args": "cgroup-driver=cgroupfs"},
        {"cgroupDriver": "cgroupfs"},
    ),
    "swap": ({"swap": "allow"}, {"failSwapOn": False}),
    "pairs from a survey": (
        {"kubelet_config": "maxPods=200, failSwapOn=no, clusterDNS=10.96.0.10"},
        {"maxPods": 200, "failSwapOn": False, "clusterDNS": ["10.96.0.10"]},
    ),
    "YAML from a survey": (
        {"kubelet_config": "maxPods: '200'\r\nmemoryThrottlingFactor: '0.8'\r\n"},
        {"maxPods": 200, "memoryThrottlingFactor": 0.8},
    ),
    "quantities are text": (
        config(kubeReserved={"cpu": 0.5, "pid": 100}),
        {"kubeReserved": {"cpu": "0.5", "pid": "100"}},
    ),
    "text inside a structure": (
        config(authentication={"anonymous": {"enabled": "no"}}, logging='{"verbosity": "2"}'),
        {"authentication": {"anonymous": {"enabled": False}}, "logging": {"verbosity": 2}},
    ),
    "a field newer than the table": (config(somethingNew={"a": 1}), {"somethingNew": {"a": 1}}),
}
REFUSED = {
    "an owned field": (config(healthzPort=1), "healthzPort cannot be set"),
    "an owned field in a patch": (patch(registerWithTaints=[]), "Use kube_node_taints"),
    "an owned flag": ({"kubelet_extra_args": {"--node_ip": "10.0.0.9"}}, "Use kube_node_ips"),
    "an owned flag in a patch": (registration(kubeletExtraArgs={"config-dir": "/a"}), "--config-dir cannot be given"),
    "a removed flag": ({"kubelet_extra_args": {"container-runtime": "remote"}}, "removed in Kubernetes 1.27"),
    "a flag's spelling": (config(max_pods=1), "Did you mean maxPods"),
    "a word for a number": (config(maxPods="many"), "In maxPods: 'many' is not a whole number"),
    "a duration without a unit": (config(syncFrequency=30), "not a duration"),
    "no finite number": (config(memoryThrottlingFactor="nan"), "not a number"),
    "text for a structure": (config(memorySwap="LimitedSwap"), "not a mapping or list"),
}


@pytest.mark.parametrize(("variables", "expected"), WRITTEN.values(), ids=list(WRITTEN))
def test_written(variables, expected):
    found = drop_in(**variables)
    assert same({name: found.get(name) for name in expected}, expected), found


@pytest.mark.parametrize(("variables", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(variables, message):
    with pytest.raises(KubeError, match=message):
        drop_in(**variables)


def test_patches_reach_the_kubelet_through_our_files_and_not_through_kubeadm():
    taint = {"key": "a", "effect": "NoSchedule"}
    stream = nodes.stream(
        **registration(kubeletExtraArgs={"v": 4, "node-labels": "rack=b"}, taints=[taint]),
        node_kubeadm_patches={"kind": KUBELET, "maxPods": 9},
        node_labels={"zone": "a"},
    )
    assert kubelet.extra_args(stream) == {"v": "4"}
    assert kubelet.kubelet_labels(stream) == {"zone": "a", "rack": "b"}
    assert yaml.safe_load(kubelet.registration_files(stream)[0].content)["registerWithTaints"] == [taint]
    assert set(stream.for_kubeadm(Credentials(), JOIN)[0]["nodeRegistration"]) == {"name", "criSocket"}
    assert "maxPods" not in str(stream.for_kubeadm(Credentials(), INIT))


def test_a_drop_in_with_headers_is_private():
    assert kubelet.files(nodes.stream(**config(staticPodURLHeader={"X-Key": ["k"]})))[0].mode == 0o600
