import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.redact import redact
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import same
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import kubelet
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import INIT, JOIN, KUBELET, Credentials
from support import nodes, probes
from support.tables import rows

DISK = {"imagefs.available": "15%", "imagefs.inodesFree": "5%", "nodefs.available": "10%", "nodefs.inodesFree": "5%"}
NEWER = {"version": "1.99.0"}


def config(**fields):
    return {"kubelet_config": fields}


def patch(**fields):
    return {"kubeadm_patches": [{"kind": KUBELET, **fields}]}


def registration(**fields):
    return {"kubeadm_patches": [{"kind": JOIN, "nodeRegistration": fields}]}


def drop_in(**variables):
    return yaml.safe_load(kubelet.files(nodes.rendered(**variables))[0].content)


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
    "a field newer than the table": (config(somethingNew={"a": 1}) | NEWER, {"somethingNew": {"a": 1}}),
    "any key where the kubelet takes any": (
        config(reservedMemory=[{"numaNode": 0, "limits": {"hugepages-1Gi": "1Gi"}}]),
        {"reservedMemory": [{"numaNode": 0, "limits": {"hugepages-1Gi": "1Gi"}}]},
    ),
    "the health port as it must be": (config(healthzPort="10248"), {"healthzPort": 10248}),
    "the socket as it must be": (
        patch(containerRuntimeEndpoint="unix:///run/containerd/containerd.sock"),
        {"containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock"},
    ),
}
REFUSED = {
    "an owned field": (config(healthzPort=1), "healthzPort cannot be set to 1"),
    "another health port by flag": ({"kubelet_extra_args": "healthz-port=1"}, "cannot be given as '1'"),
    "a key too far left": (config(kubeReserved=None, cpu="100m"), "kube_kubelet_config: cpu .* under kubeReserved"),
    "the same for a kubelet newer than the table": (config(cpu="100m") | NEWER, "belongs under kubeReserved"),
    "a key too far right": (config(kubeReserved={"maxPods": 9}), "kubeReserved.maxPods .* at the top"),
    "a field of no kubelet": (patch(somethingNew=1), "kubeadm patch .*: somethingNew is not a setting of kubelet 1.34"),
    "a field of a later kubelet": (config(failCgroupV1=False) | {"version": "1.30.3"}, "until the node runs 1.31"),
    "a nested field": (config(authentication={"anonymous": {"enable": False}}), "anonymous.enable .* mean enabled"),
    "a field in a list": (config(logging={"vmodule": [{"file": "a"}]}), "logging.vmodule takes filePattern"),
    "an eviction signal": (config(evictionHard={"memory.free": "1Gi"}), "evictionHard takes memory.available"),
    "a secret that has no field": ({"kubelet_extra_args": {"storage-driver-password": "a"}}, "could read its secret"),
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
    rendered = nodes.rendered(
        **registration(kubeletExtraArgs={"v": 4, "node-labels": "rack=b"}, taints=[taint]),
        node_kubeadm_patches={"kind": KUBELET, "maxPods": 9},
        node_labels={"zone": "a"},
    )
    assert kubelet.extra_args(rendered) == {"v": "4"}
    assert kubelet.kubelet_labels(rendered) == {"zone": "a", "rack": "b"}
    assert yaml.safe_load(kubelet.registration_files(rendered)[0].content)["registerWithTaints"] == [taint]
    assert set(rendered.for_kubeadm(Credentials(), JOIN)[0]["nodeRegistration"]) == {"name", "criSocket"}
    assert "maxPods" not in str(rendered.for_kubeadm(Credentials(), INIT))


def test_an_owned_flag_may_repeat_the_value_that_it_has():
    flags = {"healthz-port": 10248, "node-ip": "10.0.0.5", "kubeconfig": "/etc/kubernetes/kubelet.conf", "v": 2}
    assert kubelet.extra_args(nodes.rendered(kubelet_extra_args=flags)) == {"v": "2"}


HEADERS = {"staticPodURLHeader": {"X-A": ["a hunter2", "b:c"]}}
SECRETS = {
    "a field": (config(**HEADERS), HEADERS),
    "a flag": ({"kubelet_extra_args": {"manifest-url-header": "X-A: a hunter2,X-A:b:c"}}, HEADERS),
    "a flag in a patch": (registration(kubeletExtraArgs={"manifest-url-header": "X-A:a hunter2,X-A:b:c"}), HEADERS),
    "a signed URL": (
        {"kubelet_extra_args": {"manifest-url": "https://a.test/p?sig=hunter2"}},
        {"staticPodURL": "https://a.test/p?sig=hunter2"},
    ),
}


@rows(("variables", "fields"), SECRETS)
def test_a_secret_is_only_in_a_private_drop_in(variables, fields):
    planned = probes.plan(**variables)
    file = kubelet.files(planned.documents)[0]
    assert (planned.problems, file.mode) == ([], 0o600)
    assert fields.items() <= yaml.safe_load(file.content).items()
    diffs = [redact(file.content), redact(planned.documents.stored(()).content)]
    assert "hunter2" not in str([planned.summary(), diffs])


@rows("value", {"no colon": "hunter2", "two lines": "X-A:a\nhunter2", "a comma in a list": ["X-A:a,hunter2"]})
def test_a_malformed_secret_is_not_quoted(value):
    (problem,) = probes.plan(kubelet_extra_args={"manifest-url-header": value}).problems
    assert ("--manifest-url-header" in problem, "hunter2" in problem) == (True, False)
